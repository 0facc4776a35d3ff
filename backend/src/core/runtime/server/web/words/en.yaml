# Every language has the same keys. "one|many" goes by {n}.

app:
  skip: Skip to the content
  sections: Sections
  scenarios: Scenarios
  runs: Runs
  other_language: 中文
  tenant: Tenant
  sign_out: Sign out
  close: Close
  cancel: Cancel
  details: Details
  "yes": "Yes"
  "no": "No"
  none: None
  home: Back to the scenarios
  needs_script: This page needs JavaScript.
  search: Search
  studio: Studio
  inbox: Inbox
  conversations: Conversations

sign_in:
  title: Sign in
  lead: Your key opens your team's documents and runs.
  key: Access key
  wrong: That key is not valid. It may be mistyped, or have been revoked.
  help: "Whoever runs this server can make one with:"

home:
  lead: Each is a crew set up for one kind of work, with its own instructions, tools and documents.
  crew: Your crew
  crew_lead: The crew that this server was started with, outside any scenario.
  crew_chat: Chat with it
  empty: There is no scenario to show. Add a YAML file to the scenario folder, and reload.
  errors: "{n} scenario file could not be loaded|{n} scenario files could not be loaded"
  folder: The scenario folder could not be loaded
  warnings: "{n} warning about scenarios that still load|{n} warnings about scenarios that still load"
  line: line {line}
  unread_folder: The folder ./configs was made after this server started, so it is not in use. Restart the server to use it.
  crew_errors: The crew's own files have errors, so no chat will work until they are mended

problems:
  folder: The folder is missing, cannot be read, or has too many files.
  syntax: The file is not valid YAML.
  unreadable: The file cannot be read.
  duplicate: Another scenario has this id. The first is kept.
  missing: A required field is missing.
  unknown: This field is not known.
  tool: This tool does not exist, so runs record an error for it.
  value: This value cannot be used.

scenario:
  chat: Chat
  documents: Documents
  overview: Overview
  start: Start a chat
  questions: Good for
  rag_on: Retrieval on
  rag_off: Retrieval off
  tool_count: "{n} tool|{n} tools"
  agent: Agent
  role: Role
  goal: Goal
  instructions: Instructions
  system_prompt: System prompt
  system_prompt_used: The model gets this in place of the role, goal and instructions.
  settings: Settings
  id: Id
  rag: Retrieval
  collection: Collection
  top_k: Passages per search
  tools: Tools
  output: Output
  audit: Audit

chat:
  conversations: Conversations
  new: New conversation
  no_conversations: Your conversations will be listed here.
  log: Messages
  welcome: How can the crew help?
  examples: Examples to start from
  message: Message
  placeholder: Write a message
  hint: Enter sends. Shift+Enter starts a new line. Esc stops an answer.
  send: Send
  stop: Stop
  you: "You:"
  crew: "The crew:"
  steps: Steps
  tools: Tools
  sources: Sources
  relevance: Relevance {percent}%
  next: Next steps
  approval: "{tool} needs your approval"
  changed: The tool has changed since this call was made, so it needs a new approval.
  interrupted: "{tool} was interrupted, and may have taken effect. Run it again?"
  question: The crew has a question
  answer: Your answer, if any
  approve: Approve
  refuse: Refuse
  reason: Reason, if you refuse
  retry: Try again
  running: This run has not ended yet.
  view_run: View the run
  queued: This run is waiting for a worker.
  operators_approval: '{tool} is waiting for an operator''s approval'
  rate_good: Good answer
  rate_bad: Bad answer
  comment: Thank you. What was good, or wrong?
  send_comment: Save the comment
  edit: Edit
  refused_because: '{tool} was refused: {reason}'
  table: Table {n}
  the_table: The table
  copy: Copy
  copy_answer: Copy the answer
  download_answer: Download the answer
  earlier: Earlier messages
  latest: Back to the latest messages
  attach: Attach files
  reconnecting: The connection is lost. The answer will appear here when it is back.
  show_all: Show all
  show_less: Show less
  rename: Rename
  delete: Delete
  save: Save
  delete_title: Delete this conversation?
  delete_detail: Its messages, files and runs are erased for good. What its tools did is not undone.
  find_more: Search all conversations

documents:
  lead: The crew searches these and cites them. A file with the same name replaces the old one.
  rag_off: Retrieval is off for this scenario, so it has no documents.
  choose: Choose files, or drop them here
  kinds: "{kinds}, up to {size} MB each"
  count: "{n} file|{n} files"
  file: File
  passages: Passages
  actions: Actions
  remove: Remove
  confirm_detail: The crew will no longer find it. Past answers keep their citations.
  empty: No documents yet.
  sample: Sample
  sample_hint: This is a sample that came with the scenario, and not one of your own documents.
  remove_samples: Remove the samples
  added: Added
  as_indexed: This is the text as the crew reads it. The file itself is not kept.
  read_on: Read on
  confirm: Remove this?

runs:
  lead: What the crews did, and what it cost.
  period: Last {n} days
  calls: Model calls
  input: Input tokens
  output: Output tokens
  tokens: Tokens
  cost: Cost
  chart: Tokens per day
  chart_alt: A bar chart of tokens per day. The same figures follow as a table.
  as_table: Show as a table
  day: Day (UTC)
  model: Model
  unknown: "The sums lack {n} call that was aborted, reported no usage or has no known price.|The sums lack {n} calls that were aborted, reported no usage or have no known price."
  message: Message
  no_message: (no message)
  scenario: Scenario
  status: Status
  started: Started
  any_scenario: All scenarios
  any_status: All statuses
  filter: Filter
  empty: No runs to show.
  run: Run
  open_chat: Open the conversation
  time: Time
  timeline: Timeline
  share: Share of the run's time
  answer: Answer
  reply: Reply
  arguments: Arguments
  result: Result
  error: Error
  tools_offered: Tools offered
  files: Files
  edited: As edited by the approver
  token_count: "{tokens} tokens"
  open_shortlist: Open the shortlist
  rating: Rating
  any_rating: Rated or not
  version: Version
  in_terminal: 'This kind of run goes on only in a terminal:'
  dismiss: Dismiss
  dismiss_hint: Ends the run for good
  user: User {id}
  on_files: 'No version: it ran on the files'
  doubts: In doubt
  not_borne_out: 'None of these bears it out:'
  decided_by: Decided by

search:
  lead: Say what you need, and get a ranked shortlist with a reason for each article.
  demand: What do you need?
  example: Ten in-depth articles on heat pumps in cold regions, from the last year, no advertising
  hint: Name a number, a period, and what to leave out, if you wish.
  start: Search
  shortlist: Shortlist
  found: "{found} of {n} article|{found} of {n} articles"
  since: From {day}
  until: Until {day}
  download: Download
  missing: What is missing
  warnings: Notes
  by_model: Judged by the model
  by_rules: Matched by words
  queries: "{n} query|{n} queries"
  accounts: Accounts
  all_accounts: Who keeps publishing the articles that searches shortlist. They rank a little higher.
  own_accounts: Who published these, with their totals up to this search.
  no_accounts: Accounts appear here as searches shortlist their articles.
  account: Account
  articles: Articles
  searches: Searches
  relevance: Relevance
  last_seen: Last seen
  score: score {score}
  recent: Past searches
  only_new: Only what has not been shown
  choices: Muted, favoured and rejected

# Of runs other than a crew's.
kinds:
  exec: CrewAI project
  search: Search
  coding: Coding

thought:
  task_type: Task type
  slots: Details found
  hypotheses: Hypotheses
  gaps: Missing
  search: Search
  next_step: Next step
  weak: low confidence

steps:
  answer_check: Source check
  input_guardrails: Input check
  output_guardrails: Output check
  before the crew: Preparation
  intent: Intent
  execution: Execution
  organization: Organization
  demand_analysis: Demand analysis
  query_expansion: Query expansion
  content_search: Search
  search_completeness: Enough candidates
  content_filter: Filter
  filter_sufficiency: Enough articles
  account_precipitate: Accounts
  output_persist: Output
  output_schema: Output check

calls:
  model: Model call
  tool: Tool
  thought: Thought
  history: Earlier messages
  search: Search
  fetch: Page
  clock: Clock
  accounts: Accounts
  hook: Hook
  input: Question
  inputs: Inputs
  memory: Memory
  state: Flow state
  summary: Summary of earlier messages
  preferences: The user's preferences
  guardrail: Guardrail
  intent: Intent by examples

roles:
  system: System
  user: User
  assistant: Assistant
  tool: Tool result

# Of runs, steps and calls.
status:
  running: Running
  started: Running
  begun: Begun
  new: Not started
  completed: Completed
  done: Completed
  needs_clarification: Asked back
  awaiting_approval: Awaiting approval
  awaiting_input: Awaiting an answer
  approved: Approved
  paused: Paused
  skipped: Skipped
  refused: Refused
  interrupted: Interrupted
  failed: Failed
  cancelled: Stopped
  queued: Queued
  parked: Parked
  passed: Passed
  retry: Sent back
  degraded: Fell short

grounding:
  supported: No figure in doubt. The wording may still be wrong.
  quoted: Quoted from the documents
  unconfirmed: Partly in doubt
  not_found: Not found in the documents

outputs:
  general_answer: General answer
  action_items: Action items
  document_review: Document review
  ticket_triage: Ticket triage
  risk_report: Risk report

# Headings for structured answers and tools' arguments, in the order shown. Other fields follow,
# under their own names.
fields:
  title: Title
  summary: Summary
  description: Description
  items: Action items
  task: Task
  owner: Owner
  due: Due
  verdict: Verdict
  findings: Findings
  severity: Severity
  issue: Issue
  suggestion: Suggestion
  category: Category
  priority: Priority
  team: Team
  level: Level
  risks: Risks
  risk: Risk
  mitigation: Mitigation

values:
  low: Low
  medium: Medium
  high: High
  approve: Approve
  revise: Revise
  reject: Reject

ratings:
  good: Rated good
  bad: Rated bad

studio:
  edit: Edit
  versions: Versions
  crew: Crew
  open: Open
  from_files: You are editing a draft of the deployed files. It stays in this browser until you publish it.
  from_version: You are editing a draft of version {n}. It stays in this browser until you publish it.
  not_the_latest: The latest version is {n}. What you publish from here will lack its changes.
  diagram: The crew's steps, in order
  only_for: 'Only for: {intents}'
  undo: Undo
  no_texts: This step has no text of its own to edit.
  of_agents: 'Agent: {name}'
  of_tasks: 'Task: {name}'
  of_intents: 'Intent: {name}'
  of_scenarios: 'Scenario: {name}'
  try_title: Try a message
  show_prompts: Show the prompts
  try: Try it
  try_hint: A try calls the model. Tools that could change something are not run.
  replay_title: Replay real runs
  how_many: The latest
  judge: Have the model judge which is better
  estimate: Estimate the cost
  replay: Replay
  plan: Replaying {n} run takes up to {calls} model calls, at about {cost}.|Replaying {n} runs takes up to {calls} model calls, at about {cost}.
  changed: '{changed} of {n} run changed, at a cost of {cost}.|{changed} of {n} runs changed, at a cost of {cost}.'
  tally: 'Wins: {wins}. Losses: {losses}. Ties: {ties}.'
  interval: Ties aside, it wins between {low}% and {high}% of the time (95% interval).
  old: Old
  new: New
  blocked: 'Not run, as the old run never made this call:'
  publish: Publish
  publish_hint: Publishing stores a numbered version. Nobody gets your edits until you roll it out.
  edited: 'Edited:'
  note: What it changes, and why
  conflict: 'This text has changed since you began to edit it:'
  theirs: As it is now
  mine: Your edit
  keep_theirs: Drop my edit
  keep_mine: Use my edit

texts:
  role: Role
  goal: Goal
  backstory: Backstory
  system_prompt: System prompt
  description: Description
  expected_output: Expected output
  instructions: Instruction

findings:
  empty: This cannot be empty.
  new_placeholder: No run fills {placeholder}. For plain braces, write {escaped}.
  lost_placeholder: '{placeholder} is gone, so its value no longer reaches this text.'
  invalid: The crew cannot run like this. {detail}

verdicts:
  better: The draft is better.
  worse: The draft is worse.
  too_few: Too few runs to tell.
  no_difference: Neither is clearly better.
  win: Better
  loss: Worse
  tie: A tie
  not_judged: Not judged
  changed: Changed
  same: The same

compared:
  Answer: Answer
  Status: Status
  Intent: Intent
  Tools: Tools
  Data: Data
  Sources: Sources
  Next: Next
  Tokens: Tokens
  Cost: Cost

versions:
  lead: A rollout gives a version to a share of new conversations, in every tenant. A conversation keeps its version until that is rolled back.
  not_followed: 'This server does not follow rollouts, so its answers will not change. To follow them, start it with:'
  compare: Your tenant's runs in the last {n} days
  runs: Runs
  failed: Failed
  rated: Rated
  score: Mean score
  cost: Cost a run
  median: Median time
  p95: 95th percentile
  number: Version {n}
  live: Live, for {percent}%
  candidate: On trial, for {percent}%
  superseded: Superseded
  rolled_back: Rolled back
  published: Not rolled out
  download: Download the files
  published_by: Published by {author}
  rolled_out_by: Rolled out to {percent}% by {author}
  rolled_back_by: Rolled back by {author}
  changes: Changes from version {n}
  share: '% of new conversations'
  roll_out: Roll out
  roll_back: Roll back
  empty: Nothing has been published yet.

footer:
  sources: 'Sources:'
  doubts: 'In doubt:'
  sample: sample
  decide: Reply **approve** or **refuse**.
  answer: Your next message is the answer. To leave it empty, reply **approve**.
  again: 'The answer was interrupted, and starts again:'

lists:
  words: Search for words or an id
  since: From
  until: To
  pages: Pages
  newest: Newest
  older: Older
  runs: '{count} run|{count} runs'
  conversations: '{count} conversation|{count} conversations'
  searches: '{count} search|{count} searches'
  waiting: '{count} run waits for a person.|{count} runs wait for a person.'

places:
  conversation: the conversation
  configuration: the crew's configuration

choices:
  muted: Mute
  favoured: Favour
  rejected: Reject

script:
  uploading: Uploading
  indexing: Indexing
  indexed: Indexed
  partly_indexed: Indexed, with parts left out
  removed: Removed
  waiting: Waiting
  rated: Your rating is saved.
  copied: Copied
  bad_json: This is not valid JSON. Put text in double quotes.

# By the error's code.
errors:
  error: Something went wrong.
  internal: Something went wrong on the server. Its log says more.
  network: The server could not be reached. Check the connection, and try again.
  usage: That request cannot be carried out.
  config: The configuration has errors. Run "crewyard check" to see them.
  missing_extra: A part of Crewyard that this needs is not installed.
  missing_key: The model provider's key is not set on the server.
  interrupted: The process that was running this has stopped. What it had finished is kept.
  run_not_found: There is no such run.
  run_conflict: This run has moved on, perhaps in another window.
  scenario_not_found: There is no such scenario, or its file is invalid.
  model_not_found: There is no scenario of that name.
  storage: The database cannot be used right now.
  model: The model gave no usable answer.
  model_auth: The model provider refused the server's key.
  model_output: The model's answer was cut short, or had the wrong shape.
  timeout: The run took too long, and was stopped.
  cancelled: Stopped.
  budget_exceeded: The budget is used up.
  guardrail: The answer broke one of this crew's rules.
  project: The crew's own code failed. The server's log says why.
  tool_server: A tool server could not be reached.
  unauthorized: You are no longer signed in. Reload the page to sign in again.
  forbidden_host: The server does not answer to this address.
  forbidden_origin: The server refused a request that seemed to come from another site.
  not_found: There is no such page.
  method_not_allowed: That cannot be done at this address.
  too_large: That is over the size limit.
  rate_limited: Too many requests. Wait a moment, and try again.
  unsupported_type: This type of file cannot be read.
  unreadable_document: No text could be read from this file.
  document_not_found: There is no such document.
  documents_disabled: This scenario does not use documents.
  parked: This run was set aside, because workers kept dying on it.
  forbidden_role: Your key's role does not allow that.
  changed_meanwhile: Somebody else has changed this meanwhile. Reload the page to see how. Your edits are kept.
  address: This address has a value that cannot be used.
  forbidden_tenant: This browser is now signed in as another tenant, so nothing was done. Reload the page.
  cannot_copy: The browser did not allow copying. Download it instead.
  file: The file could not be read. Attach it again.
