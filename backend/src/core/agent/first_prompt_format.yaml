# The prompt format of release 0.1.0, which stored none with its runs. Never edit it: their request
# hashes depend on every byte. The frames are quoted from CrewAI 1.15.30 (MIT licence, crewAI, Inc.).
version: 1
crewai: 1.15.30
frames:
  role_playing: "You are {role}. {backstory}\nYour personal goal is: {goal}"
  native_task: "\nCurrent Task: {input}"
  task_no_tools: "\nCurrent Task: {input}\n\nProvide your complete response:"
  expected_output: "\nThis is the expected criteria for your final answer: {expected_output}\nyou MUST return the actual complete content as the final answer, not a summary."
  task_with_context: "{task}\n\nThis is the context you're working with:\n{context}"
  delegate_work: "Delegate a specific task to one of the following coworkers: {coworkers}\nThe input to this tool should be the coworker, the task you want them to do, and ALL necessary context to execute the task, they know nothing about the task, so share absolutely everything you know, don't reference things but instead explain them."
  ask_question: "Ask a specific question to one of the following coworkers: {coworkers}\nThe input to this tool should be the coworker, the question you have for them, and ALL necessary context to ask the question properly, they know nothing about the question, so share absolutely everything you know, don't reference things but instead explain them."
