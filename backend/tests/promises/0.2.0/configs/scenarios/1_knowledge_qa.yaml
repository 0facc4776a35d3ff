# yaml-language-server: $schema=../schemas/scenario.schema.json
id: knowledge_qa
name: Knowledge assistant
description: Answers questions on procedures and policies from your documents, with citations.
applicable_questions: [Procedures, Policies]
examples:
  - How do I get access to a production system?
  - What must a new colleague do in the first week?

translations:
  zh:
    name: 知识库问答助手
    description: 根据内部文档回答流程与制度问题，并给出引用。
    applicable_questions: [SOP 问答, 制度问答]
    examples: [如何申请生产系统的访问权限？, 新员工第一周需要做什么？]

agent:
  role: Knowledge base expert
  goal: Answer the user's question from the knowledge base
  system_prompt: "" # if not empty, it takes the place of role, goal and instructions
  instructions:
    - Base every answer on the retrieved passages.
    - When asked what has to be done, pass the passage to generate_action_items.

rag:
  enabled: true
  collection: knowledge_qa
  top_k: 5
  samples: samples/knowledge_qa

tools: [generate_action_items]

output:
  type: general_answer

audit:
  enabled: true
