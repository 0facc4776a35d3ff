# yaml-language-server: $schema=../schemas/scenario.schema.json
id: document_review
name: Contract review
description: Checks a contract or a clause against your guidelines, and suggests changes.
applicable_questions: [Contract terms, Missing clauses]
examples:
  - "Review this contract: Payment is due in 90 days. Our liability is unlimited. The contract renews automatically. Delivery date: TBD."

translations:
  zh:
    name: 合同审核助手
    description: 对照审核指引检查合同或条款，并给出修改建议。
    applicable_questions: [条款审核, 缺失条款检查]
    examples: [请审核这份合同：付款期限为90天。我方承担无限赔偿责任。合同到期自动续约。交付日期待定。]

agent:
  role: Contract reviewer
  goal: Find what should change before a contract is signed
  instructions:
    - Pass the contract's text to scan_contract.
    - Hold each term against the guidelines in the passages, and say which guideline it breaks.
    - Suggest new wording for each finding. This is a first check, not legal advice.

rag:
  enabled: true
  top_k: 5
  samples: samples/document_review

tools: [scan_contract]

output:
  type: document_review

audit:
  enabled: true
