# What each agent is asked to do. A task goes to the agent of the same name, unless it has "agent".

intent:
  description: Name the intent of the user's message
  expected_output: The intent, and how sure you are of it

billing:
  description: Settle the user's billing matter
  expected_output: A reply to the user

technical:
  description: Solve the user's technical problem
  expected_output: A reply to the user

execution:
  description: Help the user with their message
  expected_output: A reply to the user
