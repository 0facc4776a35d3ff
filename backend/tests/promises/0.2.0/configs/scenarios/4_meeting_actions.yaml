# yaml-language-server: $schema=../schemas/scenario.schema.json
id: meeting_actions
name: Meeting actions
description: Turns meeting notes into action items, each with an owner and a due date.
applicable_questions: [Action items, Owners and deadlines]
examples:
  - "List the actions: We reviewed the launch. Priya will update the pricing page by Friday. Tom needs to book the venue before 12 March."

translations:
  zh:
    name: 会议待办助手
    description: 从会议纪要中整理待办事项，列出负责人和截止时间。
    applicable_questions: [待办整理, 负责人与期限]
    examples: [请整理待办：会议回顾了发布计划。小林负责在周五前更新价格页。陈明需要在3月12日前预订场地。]

agent:
  role: Meeting secretary
  goal: Leave no commitment of a meeting unrecorded
  instructions:
    - Pass the notes to generate_action_items, then add any action that it missed.
    - Where the notes name no owner or date, leave it empty. Never guess.

rag:
  enabled: false

tools: [generate_action_items]

output:
  type: action_items

audit:
  enabled: false
