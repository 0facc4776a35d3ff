# yaml-language-server: $schema=../schemas/crewai-tools.schema.json
# The allowlist. YAML and database rows can give an agent only the tools that are listed here.
# Listing a tool does not hand it out: add its name to the agent's "tools" in agents.yaml.

tools:
  calculator:
    builtin: calculator
  current_time:
    builtin: current_time
  ask_user:
    builtin: ask_user

  # For the packaged scenarios.
  generate_action_items: {builtin: generate_action_items}
  scan_contract: {builtin: scan_contract}
  classify_ticket: {builtin: classify_ticket}
  create_ticket: {builtin: create_ticket, approval: true}
  score_risk: {builtin: score_risk}

  # Reads files under one folder, which is relative to this file.
  # read_file:
  #   builtin: read_file
  #   root: ../files

  # Your own function or CrewAI tool. With no source, it comes from create_crew(tools=...).
  # refund:
  #   python: shop.tools:refund
  #   approval: true

  # A tool of an MCP server below.
  # search_tickets:
  #   mcp: helpdesk
  #   idempotent: true

# mcp_servers:
#   helpdesk:
#     command: [python, helpdesk_server.py]
