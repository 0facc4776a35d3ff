# yaml-language-server: $schema=../schemas/database-user_agent_catalog.schema.json
# Personas for the crew, chosen with run(user_agent="support") or --user-agent.
# The runtime reads the database: after an edit, run `crewyard init-data`.
#
# agents:
#   - name: support
#     agent: execution       # which agent of agents.yaml to override; this is the default
#     role: Support specialist
#     goal: Settle the customer's problem in one reply
#     backstory: You are brief, and you never promise a refund.
#     model: openai/gpt-5.6-luna   # for every agent of the crew
#     tools: []              # names from tools.yaml; [] takes every tool away
#   - name: support
#     tenant_id: acme        # this tenant gets this entry instead of the one above;
#                            # with user_id as well, only that user does
#     role: Acme's support specialist
agents: []
