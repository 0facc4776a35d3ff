# yaml-language-server: $schema=../schemas/crewai-tasks.schema.json
# What each agent is asked to do. A task goes to the agent of the same name, unless it has "agent".
# Every task is given the user's message and the outputs of the tasks before it.

intent:
  description: Identify user intent and required capabilities
  expected_output: >
    Structured intent classification with intent type, confidence score,
    and recommended action plan

execution:
  description: Execute intent with tools and model calls
  expected_output: >
    Verified execution results with tool outputs, status, and any errors

organization:
  description: Format final response and references
  expected_output: >
    User-friendly response with structured output, citations, and
    clear next steps if applicable
