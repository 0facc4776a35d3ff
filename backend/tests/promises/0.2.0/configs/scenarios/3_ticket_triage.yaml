# yaml-language-server: $schema=../schemas/scenario.schema.json
id: ticket_triage
name: Ticket triage
description: Sorts a support request by team and priority, and files a ticket once you approve.
applicable_questions: [Priority and routing, Filing tickets]
examples:
  - "File a ticket: none of our customers can pay, the checkout is down for everyone."
  - How fast must we respond to a P2 ticket?

translations:
  zh:
    name: 工单分诊助手
    description: 判断支持请求的负责团队与优先级，经您批准后创建工单。
    applicable_questions: [优先级与分派, 创建工单]
    examples: [请创建工单：所有客户都无法登录。, P2 工单的响应时间是多久？]

agent:
  role: Support dispatcher
  goal: Get each request to the right team at the right priority
  instructions:
    - Ask classify_ticket for the team and the priority. It goes by keywords, so where the service
      levels in the passages say otherwise, follow those.
    - Call create_ticket only when the user asks for a ticket, and give its id.

rag:
  enabled: true
  top_k: 3
  samples: samples/ticket_triage

tools: [classify_ticket, create_ticket]

output:
  type: ticket_triage

audit:
  enabled: true
