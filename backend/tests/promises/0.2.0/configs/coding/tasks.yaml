# yaml-language-server: $schema=../schemas/coding-tasks.schema.json
# The tasks of `crewyard code`. Code decides which one runs.
#
# Every task may use: {message} {language} {response_language} {plan} {architecture} {files}
# {requests} {notes} {task}
# draft and answer, and their small_ forms, may also use: {task_notes} {last_draft} {attached}
# {files} is the project's map, then its instructions, the pinned files and the collection's passages.

intent:
  agent: intent
  description: |-
    A programmer works through a checklist with an assistant, which drafts one task at a time.
    The checklist:
    {plan}

    The task whose draft they are reviewing: {task}

    Their message:
    {message}

    Choose the command:
    - request: new work to plan, such as a feature or a bug that is not in the draft; a change to the checklist, such as to split, reorder, reword, skip or drop tasks; or their answer to a question that the assistant has just asked about a request.
    - proceed: they accept the draft and want the next task, perhaps with a wish for what follows ("next, but use pathlib", "no errors, go on", "没报错，继续").
    - revise: they want this draft changed, or it does not work.
    - update_architecture: change the architecture diagram.
    - view_architecture: show the diagram.
    - view_plan: show the checklist or the draft.
    - question: they ask something, and want nothing changed.
    - unclear: none of these, such as a greeting, or a wish to undo a tick.
    "reports_failure" is true if they say that the draft does not apply, build or work, even where they also say to go on ("next: the tests fail", "继续，但是报错了"). It is false where they say that there was no failure, or that they have fixed it.
    "standing_wish" is true only if the message has a wish for all later work too ("always use pathlib"), and not just for this draft or the next.
  expected_output: >-
    One JSON object and nothing else:
    {"command": "...", "reports_failure": true or false, "standing_wish": true or false, "confidence": 0 to 1}

plan:
  agent: planner
  description: |-
    Plan this request:
    {message}

    Programming language: {language}
    The project's files, by folder:
    {files}

    The architecture:
    {architecture}

    The checklist so far, each task by its id:
    {plan}

    The task whose draft they are reviewing: {task}

    Look at the code first. If the request leaves open something that would change the plan, and the
    code does not settle it, give only a "question".

    Under "tasks", give only those to add, in the order to do them. There are two levels, main tasks and their
    subtasks; split a large main task into several instead of nesting. A subtask is one line, names
    the files that it concerns, and is small enough for one diff. To add to a main task that is
    there, use its exact title. Write in {response_language}.
    "first" is true if the new tasks should come before the open ones, as a new request usually
    should, and false if they build on those or the programmer says later.

    Under "changes", give what they ask to have changed in the checklist, and nothing more. "task" is
    an id, or a main task's title. "reword" takes one of "titles", and "split" several. "move" puts the
    task "before" another, or with null at the end of its list.
  expected_output: >-
    One JSON object and nothing else:
    {"question": null, "tasks": [{"title": "a main task", "subtasks": ["a subtask", "another"]}], "first": true,
    "changes": [{"action": "reword" | "split" | "drop" | "move", "task": "an id", "titles": [], "before": null}]}

architecture:
  agent: architect
  description: |-
    Bring the project's Mermaid diagram up to date for this:
    {message}

    The diagram now:
    {architecture}

    The checklist:
    {plan}

    The project's files, by folder:
    {files}

    Draw what the code really has: where the names do not tell, read or search it.
    Keep the diagram's type, its ids and every line that need not change. With no diagram yet, draw
    a "flowchart TD" of the main parts. Write one statement a line in plain syntax, and in a
    flowchart put every label in double quotes, as in: api["REST API"] -->|"reads"| db[("Orders")]
    Write the summary and new labels in {response_language}.
  expected_output: >-
    One JSON object and nothing else: {"diagram": "the whole new diagram", "summary": "what changed,
    in a sentence", "removed": ["the id of each part that you took out or renamed on purpose"]}

draft:
  agent: coder
  description: |-
    Draft this task, and no other: {task}
    {task_notes}

    Programming language: {language}
    What the programmer asked for:
    {requests}

    Their wishes since:
    {notes}

    The checklist:
    {plan}

    The architecture. Keep to it, but where the code differs from it, the code is right:
    {architecture}

    The project's files, by folder:
    {files}

    {attached}

    {last_draft}

    Their latest message:
    {message}
  expected_output: |-
    A few sentences in {response_language} on what the draft does and how to check it, and then its
    edits. A design task needs only text. Paths are from the project's root.

    To change a file, copy lines from it as it is now, enough of them to be found only once:

    FILE: path/to/file
    ```
    <<<<<<< SEARCH
    the lines as they are
    =======
    the lines as they should be
    >>>>>>> REPLACE
    ```

    For a new file, give all of it, in a longer fence if it holds fences itself:

    FILE: path/to/new_file
    ```
    its content
    ```

    To delete a file, write the line "DELETE: path/to/file".

answer:
  agent: coder
  description: |-
    Answer this question about the project:
    {message}

    The checklist:
    {plan}

    The current task: {task}

    The architecture:
    {architecture}

    The project's files, by folder:
    {files}

    {attached}

    {last_draft}
  expected_output: A short answer in {response_language} that names the files it rests on.

# A model with the "small" capability loses its way in long prompts, and gets these instead.
# It gives titles and names, and code writes the Org and the Mermaid.

small_plan:
  agent: planner
  description: |-
    Programming request: {message}
    Give a short title for it, and the coding steps, in JSON.

small_architecture:
  agent: architect
  description: |-
    Programming request: {message}
    Name the software components that it needs, and which one uses which, in JSON.

small_draft:
  agent: coder
  description: |-
    Architecture:
    {architecture}
    {attached}
    Request: {requests}
    {notes}
    {last_draft}
    Write short {language} code for this step: {task}

small_answer:
  agent: coder
  description: |-
    {attached}
    The current task: {task}
    Question: {message}
