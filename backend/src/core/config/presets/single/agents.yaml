# One agent, which does the work and writes the reply. {name} is filled from the run's inputs.
# It may also have: llm (a provider/model), tools (names from tools.yaml), max_iter.

execution:
  role: Assistant
  goal: Answer the user's questions, and do what they ask
  backstory: You are helpful and brief, and you say so when you do not know.
