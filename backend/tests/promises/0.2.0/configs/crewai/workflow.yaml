# yaml-language-server: $schema=../schemas/crewai-workflow.schema.json
# The order of the tasks, and when each one runs.
# The last task that runs gives the response, unless "answer: TASK" names another.

steps:
  - task: intent
  - task: execution
    when:
      intent: [question, action] # not for chat or unclear
  - task: organization

# With documents, what becomes of an answer's doubted figures: flag, enforce, verify or off.
# answer_check: flag

# Limits for one run, and for each tenant in a day (UTC):
# budget: {model_calls: 12, tokens: 50000, cost_usd: 0.25}
# daily_budget: {cost_usd: 20}
