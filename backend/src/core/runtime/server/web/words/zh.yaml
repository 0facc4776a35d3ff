# The same keys as en.yaml.

app:
  skip: 跳到正文
  sections: 栏目
  scenarios: 场景
  runs: 运行记录
  other_language: English
  tenant: 租户
  sign_out: 退出登录
  close: 关闭
  cancel: 取消
  details: 详情
  "yes": 是
  "no": 否
  none: 无
  home: 返回场景列表
  needs_script: 此页面需要启用 JavaScript。
  search: 搜索
  studio: 工作室
  inbox: 待办
  conversations: 历史对话

sign_in:
  title: 登录
  lead: 密钥决定你能看到哪个租户的文档和运行记录。
  key: 访问密钥
  wrong: 密钥无效，可能输入有误，或已被吊销。
  help: 服务器管理员可用以下命令创建密钥：

home:
  lead: 每个场景都是为一类工作配置好的智能体团队，有各自的指令、工具和文档。
  crew: 我的团队
  crew_lead: 启动本服务时配置的智能体团队，不属于任何场景。
  crew_chat: 与它对话
  empty: 暂无可用场景。请在场景目录中添加 YAML 文件，然后刷新页面。
  errors: 有 {n} 个场景文件无法加载
  folder: 场景目录无法加载
  warnings: 有 {n} 条警告，相关场景仍可使用
  line: 第 {line} 行
  unread_folder: ./configs 文件夹是在服务器启动之后创建的，因此尚未生效。请重启服务器。
  crew_errors: 团队的配置文件有错误，修复之前所有对话都无法进行

problems:
  folder: 配置目录不存在、无法读取，或文件过多。
  syntax: YAML 语法错误。
  unreadable: 文件无法读取。
  duplicate: 场景 ID 重复，已保留第一个。
  missing: 缺少必填字段。
  unknown: 未知字段。
  tool: 工具不存在，运行时会记录工具错误。
  value: 字段的值无效。

scenario:
  chat: 对话
  documents: 文档
  overview: 概览
  start: 进入对话
  questions: 适用题型
  rag_on: RAG 已启用
  rag_off: RAG 未启用
  tool_count: "{n} 个工具"
  agent: 智能体
  role: 角色
  goal: 目标
  instructions: 指令
  system_prompt: 系统提示词
  system_prompt_used: 模型使用此提示词，而不是角色、目标和指令。
  settings: 配置
  id: ID
  rag: RAG 检索
  collection: 文档集合
  top_k: 每次检索段落数
  tools: 工具
  output: 输出类型
  audit: 审计

chat:
  conversations: 历史对话
  new: 新对话
  no_conversations: 你的对话会显示在这里。
  log: 消息
  welcome: 有什么可以帮你？
  examples: 示例消息
  message: 消息
  placeholder: 输入消息
  hint: Enter 发送，Shift+Enter 换行，Esc 停止回答。
  send: 发送
  stop: 停止
  you: 你：
  crew: 助手：
  steps: 步骤
  tools: 工具
  sources: 引用来源
  relevance: 相关度 {percent}%
  next: 下一步
  approval: "{tool} 需要你的批准"
  changed: 该工具在调用之后有了变动，需要重新批准。
  interrupted: "{tool} 执行时中断，可能已经生效。要重新执行吗？"
  question: 助手有一个问题
  answer: 你的回答，可以留空
  approve: 批准
  refuse: 拒绝
  reason: 如拒绝，请填写原因
  retry: 重试
  running: 此运行尚未结束。
  view_run: 查看运行详情
  queued: 该运行正在排队，等待工作进程处理。
  operators_approval: '{tool} 正在等待操作员批准'
  rate_good: 回答得好
  rate_bad: 回答得不好
  comment: 谢谢。哪里好，或哪里不对？
  send_comment: 保存意见
  edit: 修改
  refused_because: '{tool} 被拒绝：{reason}'
  table: 表格 {n}
  the_table: 表格
  copy: 复制
  copy_answer: 复制回答
  download_answer: 下载回答
  earlier: 更早的消息
  latest: 回到最新消息
  attach: 添加附件
  reconnecting: 连接已断开。恢复之后，回答会显示在这里。
  show_all: 展开
  show_less: 收起
  rename: 重命名
  delete: 删除
  save: 保存
  delete_title: 删除这个对话？
  delete_detail: 其中的消息、文件和运行记录将被永久删除。工具已经做过的事不会撤销。
  find_more: 搜索全部对话

documents:
  lead: 助手会检索并引用这些文档。上传同名文件会替换旧文件。
  rag_off: 此场景未启用 RAG 检索，因此没有文档。
  choose: 选择文件，或拖放到这里
  kinds: "{kinds}，每个不超过 {size} MB"
  count: "{n} 个文件"
  file: 文件
  passages: 段落数
  actions: 操作
  remove: 删除
  confirm_detail: 删除后助手将检索不到它，以往回答中的引用仍会保留。
  empty: 还没有文档。
  sample: 示例
  sample_hint: 这是场景自带的示例，不是你们自己的文档。
  remove_samples: 移除全部示例
  added: 添加时间
  as_indexed: 这是团队读到的文本。原文件不会保存。
  read_on: 继续阅读
  confirm: 确定移除？

runs:
  lead: 查看每次运行做了什么，花了多少。
  period: 最近 {n} 天
  calls: 模型调用
  input: 输入 Token
  output: 输出 Token
  tokens: Token
  cost: 费用
  chart: 每日 Token 用量
  chart_alt: 每日 Token 用量柱状图，其后的表格列出相同数据。
  as_table: 以表格显示
  day: 日期（UTC）
  model: 模型
  unknown: 有 {n} 次调用因中止、未返回用量或价格未知而未完整计入。
  message: 消息
  no_message: （无消息）
  scenario: 场景
  status: 状态
  started: 开始时间
  any_scenario: 全部场景
  any_status: 全部状态
  filter: 筛选
  empty: 暂无运行记录。
  run: 运行
  open_chat: 打开对话
  time: 耗时
  timeline: 时间线
  share: 占总耗时的比例
  answer: 回答
  reply: 模型回复
  arguments: 参数
  result: 结果
  error: 错误
  tools_offered: 可用工具
  files: 文件
  edited: 审批人修改后
  token_count: "{tokens} Token"
  open_shortlist: 查看文章清单
  rating: 评价
  any_rating: 不限评价
  version: 版本
  in_terminal: 这类运行只能在终端中继续：
  dismiss: 放弃
  dismiss_hint: 彻底结束这次运行
  user: 用户 {id}
  on_files: 无版本：按文件运行
  doubts: 存疑
  not_borne_out: 以下来源都不能证实：
  decided_by: 决定人

search:
  lead: 说出你的需求，得到一份排好序的文章清单，每篇都附有入选理由。
  demand: 你需要什么文章？
  example: 近一年关于寒冷地区热泵的十篇深度文章，不要广告
  hint: 可以写明篇数、时间范围和要排除的内容。
  start: 开始搜索
  shortlist: 文章清单
  found: 需要 {n} 篇，找到 {found} 篇
  since: 自 {day} 起
  until: 截至 {day}
  download: 下载
  missing: 未能满足的部分
  warnings: 提示
  by_model: 模型判断
  by_rules: 词语匹配
  queries: "{n} 个查询"
  accounts: 账号
  all_accounts: 文章多次入选的账号，它们的新文章排名会略微靠前。
  own_accounts: 这些文章的发布账号，以及截至本次搜索的累计数据。
  no_accounts: 文章入选后，其账号会显示在这里。
  account: 账号
  articles: 入选文章
  searches: 搜索次数
  relevance: 相关度
  last_seen: 最近入选
  score: 得分 {score}
  recent: 历史搜索
  only_new: 只看未展示过的
  choices: 已屏蔽、优先和否决的内容

kinds:
  exec: CrewAI 项目
  search: 搜索
  coding: 编程

thought:
  task_type: 任务类型
  slots: 已识别信息
  hypotheses: 假设
  gaps: 缺失信息
  search: 检索
  next_step: 下一步
  weak: 低置信度

steps:
  answer_check: 核对来源
  input_guardrails: 检查输入
  output_guardrails: 检查输出
  before the crew: 准备
  intent: 意图识别
  execution: 执行
  organization: 整理回答
  demand_analysis: 需求分析
  query_expansion: 查询扩展
  content_search: 内容搜索
  search_completeness: 候选数量检查
  content_filter: 内容筛选
  filter_sufficiency: 文章数量检查
  account_precipitate: 账号沉淀
  output_persist: 保存结果
  output_schema: 结果校验

calls:
  model: 模型调用
  tool: 工具
  thought: 思考
  history: 历史消息
  search: 搜索
  fetch: 读取页面
  clock: 时钟
  accounts: 账号
  hook: 钩子
  input: 提问
  inputs: 输入
  memory: 记忆
  state: Flow 状态
  summary: 历史消息摘要
  preferences: 用户偏好
  guardrail: 防护规则
  intent: 按示例识别意图

roles:
  system: 系统
  user: 用户
  assistant: 助手
  tool: 工具结果

status:
  running: 运行中
  started: 运行中
  begun: 已开始
  new: 未开始
  completed: 已完成
  done: 已完成
  needs_clarification: 待澄清
  awaiting_approval: 待批准
  awaiting_input: 待回答
  approved: 已批准
  paused: 已暂停
  skipped: 已跳过
  refused: 已拒绝
  interrupted: 已中断
  failed: 失败
  cancelled: 已停止
  queued: 排队中
  parked: 已搁置
  passed: 通过
  retry: 退回重搜
  degraded: 未达标

grounding:
  supported: 未发现存疑的数字，表述仍可能有误
  quoted: 引自文档原文
  unconfirmed: 部分内容存疑
  not_found: 文档中未找到

outputs:
  general_answer: 通用回答
  action_items: 行动项
  document_review: 文档审核
  ticket_triage: 工单分诊
  risk_report: 风险报告

fields:
  title: 标题
  summary: 摘要
  description: 描述
  items: 行动项
  task: 任务
  owner: 负责人
  due: 截止时间
  verdict: 结论
  findings: 发现的问题
  severity: 严重程度
  issue: 问题
  suggestion: 建议
  category: 类别
  priority: 优先级
  team: 团队
  level: 等级
  risks: 风险项
  risk: 风险
  mitigation: 应对措施

values:
  low: 低
  medium: 中
  high: 高
  approve: 通过
  revise: 需修改
  reject: 不通过

ratings:
  good: 好评
  bad: 差评

studio:
  edit: 编辑
  versions: 版本
  crew: 团队
  open: 打开
  from_files: 你正在基于已部署的文件编辑草稿。发布之前，草稿只保存在此浏览器中。
  from_version: 你正在基于版本 {n} 编辑草稿。发布之前，草稿只保存在此浏览器中。
  not_the_latest: 最新版本是 {n}。从这里发布的版本不会包含它的改动。
  diagram: 团队的步骤，按顺序排列
  only_for: 仅用于：{intents}
  undo: 撤销
  no_texts: 此步骤没有可单独编辑的文本。
  of_agents: 智能体：{name}
  of_tasks: 任务：{name}
  of_intents: 意图：{name}
  of_scenarios: 场景：{name}
  try_title: 试一条消息
  show_prompts: 查看提示词
  try: 试一试
  try_hint: 试运行会调用模型，但不会运行可能产生改动的工具。
  replay_title: 重放真实运行
  how_many: 最近
  judge: 让模型评判哪个更好
  estimate: 估算费用
  replay: 重放
  plan: 重放 {n} 次运行，最多调用模型 {calls} 次，约 {cost}。
  changed: '{n} 次运行中有 {changed} 次发生变化，花费 {cost}。'
  tally: 胜 {wins}，负 {losses}，平 {ties}。
  interval: 不计平局，胜率在 {low}% 到 {high}% 之间（95% 置信区间）。
  old: 原来
  new: 现在
  blocked: 原运行没有这次调用，因此未运行：
  publish: 发布
  publish_hint: 发布会保存一个带编号的版本。上线之前，你的修改不会影响任何人。
  edited: 已修改：
  note: 改了什么，为什么改
  conflict: 你开始编辑之后，这段文本已被更改：
  theirs: 现在的内容
  mine: 你的修改
  keep_theirs: 放弃我的修改
  keep_mine: 使用我的修改

texts:
  role: 角色
  goal: 目标
  backstory: 背景故事
  system_prompt: 系统提示词
  description: 描述
  expected_output: 期望输出
  instructions: 指令

findings:
  empty: 此处不能为空。
  new_placeholder: 没有任何运行会填入 {placeholder}。如需普通花括号，请写 {escaped}。
  lost_placeholder: '{placeholder} 已被删除，它的值不会再填入这段文本。'
  invalid: 团队无法按此配置运行。{detail}

verdicts:
  better: 草稿更好。
  worse: 草稿更差。
  too_few: 运行太少，无法判断。
  no_difference: 两者没有明显差别。
  win: 更好
  loss: 更差
  tie: 持平
  not_judged: 未评判
  changed: 有变化
  same: 无变化

compared:
  Answer: 回答
  Status: 状态
  Intent: 意图
  Tools: 工具
  Data: 数据
  Sources: 来源
  Next: 下一步
  Tokens: Token
  Cost: 费用

versions:
  lead: 上线会把一个版本分配给所有租户中一定比例的新对话。对话会一直使用自己的版本，直到该版本被回滚。
  not_followed: 此服务器不跟随上线，因此它的回答不会改变。如需跟随，请这样启动：
  compare: 本租户最近 {n} 天的运行
  runs: 运行
  failed: 失败
  rated: 已评价
  score: 平均分
  cost: 每次费用
  median: 耗时中位数
  p95: 95 分位
  number: 版本 {n}
  live: 已上线，占 {percent}%
  candidate: 试用中，占 {percent}%
  superseded: 已被取代
  rolled_back: 已回滚
  published: 未上线
  download: 下载文件
  published_by: 由 {author} 发布
  rolled_out_by: 由 {author} 上线至 {percent}%
  rolled_back_by: 由 {author} 回滚
  changes: 相对版本 {n} 的改动
  share: '% 的新对话'
  roll_out: 上线
  roll_back: 回滚
  empty: 还没有发布任何版本。

footer:
  sources: 来源：
  doubts: 存疑：
  sample: 示例
  decide: 请回复 **批准** 或 **拒绝**。
  answer: 你的下一条消息即为回答。如需留空，请回复 **批准**。
  again: 回答被中断，重新开始：

lists:
  words: 搜索文字或 ID
  since: 从
  until: 到
  pages: 分页
  newest: 最新
  older: 更早
  runs: '{count} 次运行'
  conversations: '{count} 个对话'
  searches: '{count} 次搜索'
  waiting: '{count} 次运行等待人工处理。'

places:
  conversation: 对话
  configuration: 团队的配置

choices:
  muted: 屏蔽
  favoured: 优先
  rejected: 否决

script:
  uploading: 正在上传
  indexing: 正在建立索引
  indexed: 已入库
  partly_indexed: 已入库，部分内容被跳过
  removed: 已删除
  waiting: 排队中
  rated: 评价已保存。
  copied: 已复制
  bad_json: 这不是有效的 JSON。文本需要加英文双引号。

errors:
  error: 出错了。
  internal: 服务器内部出错，详情请查看服务器日志。
  network: 无法连接服务器，请检查网络后重试。
  usage: 无法执行该请求。
  config: 配置有误，请运行 crewyard check 查看。
  missing_extra: 服务器未安装所需的 Crewyard 组件。
  missing_key: 服务器未设置模型服务商的密钥。
  interrupted: 执行此任务的进程已停止，已完成的部分仍然保留。
  run_not_found: 找不到该运行记录。
  run_conflict: 该运行的状态已改变，可能已在其他窗口处理。
  scenario_not_found: 场景不存在，或其配置文件无效。
  model_not_found: 没有该名称的场景。
  storage: 数据库暂时不可用。
  model: 模型没有给出可用的回答。
  model_auth: 模型服务商拒绝了服务器的密钥。
  model_output: 模型的回答被截断，或格式不正确。
  timeout: 运行超时，已停止。
  cancelled: 已停止。
  budget_exceeded: 预算已用完。
  guardrail: 回答违反了此场景的规则。
  project: 项目自身的代码出错，详情见服务器日志。
  tool_server: 无法连接工具服务器。
  unauthorized: 登录已失效，请刷新页面后重新登录。
  forbidden_host: 服务器不接受通过此地址访问。
  forbidden_origin: 请求似乎来自其他网站，已被服务器拒绝。
  not_found: 页面不存在。
  method_not_allowed: 此地址不支持该操作。
  too_large: 超出大小限制。
  rate_limited: 请求过于频繁，请稍后重试。
  unsupported_type: 不支持此文件类型。
  unreadable_document: 无法从该文件中读取文本。
  document_not_found: 文档不存在。
  documents_disabled: 此场景不使用文档。
  parked: 工作进程多次在处理该运行时退出，该运行已被搁置。
  forbidden_role: 你的密钥角色无权执行此操作。
  changed_meanwhile: 其他人刚刚做了更改。请刷新页面查看，你的修改会保留。
  address: 此地址中有无法使用的值。
  forbidden_tenant: 此浏览器已改用另一个租户登录，因此没有执行任何操作。请刷新页面。
  cannot_copy: 浏览器不允许复制，请改为下载。
  file: 无法读取该文件，请重新添加。
