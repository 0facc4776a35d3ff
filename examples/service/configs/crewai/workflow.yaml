intents:
  refund: {description: Wants a payment returned, examples: [I want my money back, 我要退款]}
  shipping: {description: Asks about a delivery, examples: ["Where is my parcel?"]}
  billing: {description: Asks about a charge or an invoice, examples: ["Why was I charged this?"]}

# The specialist that does the work also writes the reply.
steps:
  - task: intent
  - {task: refunds, kind: execution, when: {intent: [refund]}}
  - {task: shipping, kind: execution, when: {intent: [shipping]}}
  - {task: billing, kind: execution, when: {intent: [billing]}}
  - {task: reception, kind: execution, when: {intent: [chat, question, action, unclear]}}

budget: {model_calls: 12}
daily_budget: {tokens: 2000000}
