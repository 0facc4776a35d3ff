# What the agent is asked to do. It is also given the user's message and the conversation.

execution:
  description: Help the user with their message
  expected_output: A reply to the user
