# yaml-language-server: $schema=../schemas/database-user_agent_catalog.schema.json
# Named overrides of an agent, chosen with create_crew(user_agent="support").
# The runtime reads the database: after an edit, run `crewyard init-data`.
#
# agents:
#   - name: support
#     agent: execution       # which agent of agents.yaml to override; this is the default
#     role: Support specialist
#     goal: Settle the customer's problem in one reply
#     backstory: You are brief, and you never promise a refund.
#     model: openai/gpt-5.6-luna
#     tools: []              # names from tools.yaml; [] takes every tool away
#   - name: support
#     tenant_id: acme        # this tenant gets this entry instead of the one above
#     role: Acme's support specialist
agents: []
