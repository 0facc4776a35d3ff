# An execution step that no other step follows writes the reply, and streams it.

steps:
  - task: execution

# Limits for one run, and for each tenant in a day (UTC):
# budget: {model_calls: 12, tokens: 50000, cost_usd: 0.25}
# daily_budget: {cost_usd: 20}
