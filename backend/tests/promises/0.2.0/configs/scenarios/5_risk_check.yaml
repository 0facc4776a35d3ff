# yaml-language-server: $schema=../schemas/scenario.schema.json
id: risk_check
name: Risk check
description: Rates the risks of a planned change against your policy, and proposes mitigations.
applicable_questions: [Change risk, Supplier risk]
examples:
  - "Assess the risk: we plan a database migration on Friday evening, with no rollback plan."

translations:
  zh:
    name: 风险检查助手
    description: 依据风险制度评估计划中的变更，并提出缓解措施。
    applicable_questions: [变更风险, 供应商风险]
    examples: [请评估风险：我们计划周五晚上迁移数据库，没有回滚方案。]

agent:
  role: Risk officer
  goal: Show what could go wrong with a plan, and how to prevent it
  instructions:
    - Judge each risk's likelihood and impact from 1 to 5, and take its level from score_risk.
    - Name the rule in the passages that applies, and give one mitigation for each risk.

rag:
  enabled: true
  top_k: 4
  samples: samples/risk_check

tools: [score_risk]

output:
  type: risk_report

audit:
  enabled: true
