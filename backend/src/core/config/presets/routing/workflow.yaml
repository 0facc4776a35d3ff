# Your own intents, beside the built-in chat, question, action and unclear.

intents:
  billing:
    description: Asks about an invoice, a charge or a payment
    examples: [I was charged twice, Send me last month's invoice, 我想开发票]
  technical:
    description: Reports that something does not work
    examples: [I cannot log in, The app crashes when I open it, 页面打不开]

# An execution step that no other step follows writes the reply, and streams it.
steps:
  - task: intent
  - {task: billing, kind: execution, when: {intent: [billing]}}
  - {task: technical, kind: execution, when: {intent: [technical]}}
  - {task: execution, when: {intent: [chat, question, action, unclear]}}

# With about ten examples an intent, the Intent call can be left out where they leave no doubt:
# skip_intent_above: 0.9

# Limits for one run, and for each tenant in a day (UTC):
# budget: {model_calls: 12, tokens: 50000, cost_usd: 0.25}
# daily_budget: {cost_usd: 20}
