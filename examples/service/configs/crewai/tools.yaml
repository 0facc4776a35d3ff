# Their code comes from create_crew(tools=...).
tools:
  list_orders: {idempotent: true}
  refund: {approval: true, idempotent: true}
