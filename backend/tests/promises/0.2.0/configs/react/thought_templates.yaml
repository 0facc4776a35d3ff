# yaml-language-server: $schema=../schemas/react-thought_templates.schema.json
# What is worked out about a request before any chat model sees it.

version: "1" # audit records hold this, with a hash of the file's contents
extend: false # leave this out of a file that only adds to the packaged slots and task types
# embeddings: local # tell task types by meaning too: more accurate, but it loads a model
min_confidence: 0.35 # below this, the task type is "general"

# A request is "low" unless its caller says otherwise. These can only tighten routing.yaml.
risk_profiles:
  low: {}
  medium: {threshold: 0.7}
  high: {threshold: 0.8, require_slots: true} # a missing slot stops the run, and is asked for

# The same keys, by tenant. Whichever of the tenant and the risk profile is stricter holds.
tenants: {}
#  acme:
#    threshold: 0.7
#    required_slots:
#      refund: [record_id, amount]

# Sent only where CREWYARD_TEAMS_WEBHOOK_URL or CREWYARD_PAGERDUTY_ROUTING_KEY is set.
alerts:
  window_minutes: 15
  min_sample: 20
  cooldown_minutes: 30
  thought_failure_rate: 0.01
  search_timeout_rate: 0.05
  low_confidence_rate: 0.3

# A slot's value is the first group that matched, or else the whole match. "(?a)" makes \b see a
# boundary between Chinese and a code.
slots:
  record_id:
    ask:
      en: What is the number of the order, ticket or other record?
      zh: 请问订单、工单或相关记录的编号是多少？
    patterns:
      - '(?a)\b[A-Za-z]{1,8}[-_]?\d[\w-]{0,40}'
      - '(?ai)(?:\b(?:order|ticket|invoice|case|booking|account|number|id|no\.)|#|单号?|编号|号码)(?: is |[是为:# ]{0,3})(\d[\w-]{1,40})'
      - '(?a)(?<![\w$¥€£.,-])\d{5,40}\b(?![.,]\d| ?(?:元|块|dollars|yuan|euros))'
      - '^\s*(\d{2,40})\W?\s*$'
  amount:
    ask: {en: "What is the amount, and in which currency?", zh: 请问金额是多少，用哪种货币？}
    patterns:
      - '(?a)(?:[$¥￥€£]|\b(?:USD|CNY|RMB|EUR|GBP)) ?\d(?:[\d,.]{0,20}\d)?'
      - '(?ai)\b\d[\d,.]{0,20} ?(?:(?:dollars?|euros?|pounds?|yuan|bucks|USD|CNY|RMB|EUR|GBP)\b|[万千]?(?:[美欧日港]?元|块|英镑))'
      - '[一二两三四五六七八九十百千万]{1,12}(?:[美欧日港]?元|块钱?)'
  time:
    ask: {en: "For which day and time?", zh: 请问是哪一天、几点？}
    patterns:
      - '(?ai)\b(?:today|tonight|tomorrow|(?:(?:next|this) )?(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:next|this) (?:week|month|morning|afternoon|evening)|(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?|oct(?:ober)?|nov|dec|(?:sept|nov|dec)ember)\.? \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?|oct(?:ober)?|nov|dec|(?:sept|nov|dec)ember)|\d{4}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{2,4})?)\b(?: (?:at )?\d\d?(?::\d\d)? ?(?:[ap]m)?\b)?'
      - '(?:[今明后後][天晚早]|[本这這下]?(?:周|週|星期|礼拜)[一二三四五六日天]|下(?:周|週|个月)|(?:\d\d?月)?\d\d?[日号號](?!会议))(?:[上中下]午|早上|晚上)?(?:[\d一二两三四五六七八九十]{1,3}[点點]半?)?'
      - '(?ai)\b(?:\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d|noon|in (?:an?|\d{1,3}) (?:minute|hour|day|week)s?)\b|(?:[上中下]午|早上|晚上)[\d一二两三四五六七八九十]{1,3}[点點]半?|\d\d?[点點]半?|[\d一两三半]{1,3}个?(?:分钟|小时|天)后'
  recipient:
    ask:
      en: Who should it go to? Give an e-mail address, or write "to" and a name.
      zh: 请问要发给谁？请提供邮箱，或回复“给”加上姓名。
    patterns:
      - '(?a)(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,4}'
      - '\b(?i:to|pay|tell|notify|e-?mail|message|text|ping|send|let) (?:(?i:the|my|our) ((?:\w{1,20} )?(?i:team|manager|customer|client|supplier|vendor|landlord|department|boss))|(?!USD|CNY|RMB|EUR|GBP)([A-Z][a-zA-Z]{1,20}(?: [A-Z][a-z]{1,20})?))\b'
      - '(?:给|給|通知|告诉|告訴)(?![我他她])([\u4e00-\u9fff]{1,6}?)(?=发|發|转|轉|打|付|汇|写|寫|说|明天|今天|[^\u4e00-\u9fff]|$)'
  target_language:
    ask: {en: "Into which language?", zh: 请问要翻译成哪种语言？}
    patterns:
      - '(?i)(?:\b(?:into|to|in) |^\s*)(English|(?:Simplified |Traditional )?Chinese|Mandarin|Japanese|Korean|French|German|Spanish|Portuguese|Italian|Russian|Arabic|Dutch|Hindi|Thai|Vietnamese)\b'
      - '(?:[成为為用]|^\s*)((?:简体|繁体|繁體)?(?:[中英日韩韓法德俄泰汉]|西班牙|葡萄牙|意大利|阿拉伯|越南)[文语語])'

# next_step is "reply" (small talk), "answer" (from the documents, where there are any) or "act".
task_types:
  general:
    hypotheses:
      - {en: The request is like none of the known task types., zh: 该请求不属于任何已知的任务类型。}

  chat:
    next_step: reply
    hypotheses:
      - {en: This is small talk that needs no documents or tools., zh: 这是寒暄，不需要文档或工具。}
    examples: [
      hi, hello, hello there, "hey, how are you?", good morning, good evening everyone, thanks,
      thank you very much, "great, thanks for your help", "ok, got it", bye, "goodbye, see you later",
      nice to meet you, "who are you?", have a nice day, "perfect, that's all",
      你好, 您好, 嗨, 早上好, 晚上好呀, 在吗？, 谢谢, 非常感谢你的帮助, 好的，明白了, 再见, 你是谁？,
      很高兴认识你, 辛苦了, 没别的事了，拜拜]

  question:
    hypotheses:
      - {en: The user wants a fact or a rule., zh: 用户想了解某个事实或规定。}
    examples: [
      "How many days of annual leave do I get?", "What is the limit for hotel expenses?",
      "Who approves overtime?", "When does the office open?", "Am I allowed to work from home?",
      "What is the refund policy?", "How long does the warranty last?", "Does the plan include support?",
      "How much is the meal allowance?", "What does this term mean?", "Where is the head office?",
      "Which documents are required for a claim?", "Is there a fee for late payment?",
      "Can contractors use the gym?", "Tell me about the pension scheme", "Why do we keep records?",
      "What are the rules on cancelling orders?", "When are salaries paid?",
      "Do I need a receipt for a taxi?", "How often must passwords be changed?",
      年假有几天？, 住宿费的报销上限是多少？, 加班由谁审批？, 公司几点上班？, 可以在家办公吗？,
      退款政策是什么？, 保修期有多长？, 这个套餐包含技术支持吗？, 餐补标准是多少？, 这个术语是什么意思？,
      总部在哪里？, 申请需要哪些材料？, 逾期付款有没有手续费？, 介绍一下养老金制度, 工资什么时候发？,
      取消订单有什么规定？, 密码多久要换一次？, 打车需要发票吗？]

  how_to:
    hypotheses:
      - {en: The user wants the steps of a procedure., zh: 用户想了解操作步骤或办理流程。}
    examples: [
      "How do I reset my password?", "How can I apply for leave?", "How to set up the VPN",
      "What are the steps to submit an expense claim?", "Walk me through installing the app",
      "What is the process for ordering a laptop?", "Show me how to export my data",
      "How do I request a refund?", "How should I report an incident?", "How do we book a room?",
      "Give me instructions for configuring the printer", "What should I do to change my address?",
      怎么重置密码？, 如何申请休假？, 怎样配置 VPN, 报销的步骤是什么？, 教我安装这个应用,
      申领电脑的流程是怎样的？, 数据怎么导出？, 如何申请退款？, 发生事故应该怎么上报？, 会议室要怎么预订？,
      有没有配置打印机的操作指南？, 我该如何办理地址变更？]

  troubleshooting:
    hypotheses:
      - {en: Something is not working as the user expects., zh: 某项功能没有按用户的预期工作。}
      - {en: It may be a known fault with a known fix., zh: 这可能是已有解决办法的已知故障。}
    examples: [
      I can't log in, The app keeps crashing, My printer is not working, I get an error 500 when I save,
      "Why does the upload fail?", The page won't load, The VPN disconnects every few minutes,
      Something is wrong with my laptop, The server is down and requests time out,
      "The screen is frozen, help me fix it", My payment failed with an error, The sync is broken and very slow,
      我登录不了, 应用一直闪退, 打印机坏了不能用, 保存的时候报错 500, 为什么上传总是失败？, 页面打不开,
      VPN 连不上，老是断开, 我的电脑出问题了, 服务器挂了，请求超时, 屏幕卡住了怎么办？, 支付失败，提示错误,
      同步异常，无法使用]

  comparison:
    hypotheses:
      - {en: The answer needs facts about each of the options., zh: 回答需要每个选项各自的信息。}
    examples: [
      "What is the difference between the basic and the pro plan?", Compare these two suppliers,
      "Which is better, the train or the plane?", "How does sick leave differ from personal leave?",
      Leasing versus buying, "Which of the two is cheaper?", Pros and cons of each option,
      "Should I choose the monthly or the yearly contract?", "Is the new model faster than the old one?",
      Postgres vs SQLite,
      基础版和专业版有什么区别？, 比较一下这两家供应商, 坐火车和坐飞机哪个更好？, 病假与事假有何不同？,
      租赁和购买的对比, 两个里面哪个更便宜？, 各个方案的优缺点, 我该选月付还是年付？, 新型号比旧型号快吗？,
      两者的差异在哪]

  lookup:
    next_step: act
    slots: [record_id]
    hypotheses:
      - {en: "The user wants the state of one record, which a tool may have.", zh: 用户想查询某条记录的状态，可能需要调用工具。}
    examples: [
      "Where is my order?", "Where is order B7?", "What is the status of ticket 4821?", Track my package,
      "Has my order shipped yet?", Look up invoice INV-203, Check the status of my claim,
      "When will my delivery arrive?", Show me the details of booking 77120, "Any update on my ticket?",
      Find the record for customer C55, "Is item K9 in stock?",
      我的订单到哪了？, 订单 B7 在哪里？, 工单 4821 现在是什么状态？, 查一下我的快递, 我的订单发货了吗？,
      查询发票 INV-203, 帮我看看申请的进度, 包裹什么时候能送到？, 显示预订 77120 的详情, 我的工单有进展吗？,
      查找客户 C55 的记录, 商品 K9 还有库存吗？]

  change:
    next_step: act
    slots: [record_id]
    hypotheses:
      - {en: "The user wants a record changed, which may be hard to undo.", zh: 用户想修改某条记录，操作可能难以撤销。}
    examples: [
      Cancel my order, Please cancel booking 5531, Change the delivery address on my order,
      Update ticket T-88 to high priority, Close this ticket, Delete my account,
      I want to cancel my subscription, Remove the second item from order D4, Reopen the case,
      Assign the ticket to someone else, Mark invoice 912 as approved, Modify the quantity on the order,
      取消我的订单, 请取消预订 5531, 修改订单的收货地址, 把工单 T-88 改成高优先级, 关闭这个工单, 删除我的账号,
      我要注销会员, 把订单 D4 里的第二件商品删掉, 重新打开这个工单, 把发票 912 标记为已审批, 更新订单的数量]

  refund:
    next_step: act
    slots: [record_id]
    hypotheses:
      - {en: The user wants money back for a purchase., zh: 用户想为某笔购买退款或退货。}
    examples: [
      I want a refund, Refund order E12, Please refund my order, Give me my money back,
      I'd like to return this item, Issue a refund of $30 to the customer, "I was charged twice, reverse the charge",
      "It arrived damaged and I want to return it", Process the return for order 66190, Can you refund my purchase,
      我要退款, 给订单 E12 退款, 请把我的订单退掉, 把钱退给我, 这件商品我想退货, 给客户退 30 元,
      重复扣款了，请退回, 收到时已经损坏，我要退, 处理订单 66190 的退货, 帮我办理退款]

  payment:
    next_step: act
    slots: [amount, recipient]
    hypotheses:
      - {en: "The user wants money moved, which may be hard to undo.", zh: 用户想付款或转账，操作可能难以撤销。}
    examples: [
      Transfer $200 to Maria, Pay the supplier, Send 50 euros to my landlord, Make a payment,
      Wire the money to the vendor, Please pay this bill, I need to transfer some money,
      Move 1000 dollars to the savings account, Pay Acme 300 USD, Send the funds now,
      给小王转账 200 元, 向供应商付款, 给房东转 50 欧元, 我要付款, 把钱汇给厂家, 请支付这张账单, 帮我转一笔钱,
      转一千块到储蓄账户, 现在打款, 把货款付了]

  scheduling:
    next_step: act
    slots: [time]
    hypotheses:
      - {en: The user wants something put in a calendar., zh: 用户想安排日程或设置提醒。}
    examples: [
      Schedule a meeting with the design team, Book a room for tomorrow at 3pm, Remind me to call the bank,
      Set up a call next Monday, Move my appointment to Friday, Put the review in my calendar,
      Reserve a table for four tonight, Reschedule the interview, Set a reminder for 9am,
      Arrange a demo with the client, Book me a flight to Berlin,
      安排一个和设计团队的会议, 预订明天下午三点的会议室, 提醒我给银行打电话, 下周一约个电话会, 把预约改到周五,
      把评审加到我的日程里, 今晚订个四人的位子, 面试改期, 设置一个早上九点的提醒, 和客户约个时间演示,
      帮我订一张去柏林的机票]

  messaging:
    next_step: act
    slots: [recipient]
    hypotheses:
      - {en: The user wants a message sent to someone., zh: 用户想给某人发送消息。}
    examples: [
      Send an email to Daniel, Email the report to my manager, Notify the team that the release is out,
      Send a message saying I am late, Forward this to the customer, Let Priya know that it is approved,
      Text the driver, Send the notice to everyone, Post this in the support channel, Send them the file,
      给小李发一封邮件, 把报告发给我的经理, 通知团队版本已经发布, 发个消息说我会迟到, 把这个转发给客户,
      告诉张姐已经批准了, 给司机发短信, 把通知发送给所有人, 把这条发到客服群里, 把文件发过去]

  writing:
    next_step: act
    hypotheses:
      - {en: The user wants a text written or reworked., zh: 用户想撰写、改写或总结一段文字。}
    examples: [
      Write a blog post about remote work, Draft a reply to this complaint, Summarise these meeting notes,
      Summarize this article in three points, Rewrite this paragraph more politely, Write a short poem,
      Create an outline for the presentation, Proofread my cover letter, Generate a product description,
      Make a list of action items from the transcript, Write a Python function that sorts a list,
      Give me five ideas for a slogan,
      写一篇关于远程办公的文章, 起草一份对投诉的回复, 总结一下这份会议纪要, 用三点概括这篇文章,
      把这段话改写得更礼貌, 帮我写一首短诗, 为演讲列一个提纲, 润色我的求职信, 生成一段产品介绍,
      从记录中整理出待办事项, 写一个给列表排序的 Python 函数, 想五个广告语]

  translation:
    next_step: act
    slots: [target_language]
    hypotheses:
      - {en: The user wants a text in another language., zh: 用户想把文字译成另一种语言。}
    examples: [
      Translate this into Chinese, Please translate the following paragraph, "How do you say invoice in French?",
      Put this letter into English, I need a Japanese translation, Translate the contract to German,
      "What is this sentence in Spanish?", Can you translate it,
      把这段话翻译成英文, 请翻译下面的内容, 发票用法语怎么说？, 把这封信译成中文, 我需要日语译文,
      将合同翻译为德语, 帮我翻译一下, 这句话的英文翻译]

  analysis:
    next_step: act
    hypotheses:
      - {en: "The user wants something worked out, reviewed or researched.", zh: 用户想做计算、审查或调研。}
    examples: [
      Analyse last quarter's sales, Analyze this data and find the trend, Calculate the total with tax,
      Review this contract for risks, Research the market for electric bikes, "What is 17 times 23?",
      Estimate the cost of the project, Evaluate this proposal, Work out the average per month,
      Check this document for compliance problems, Investigate why revenue fell, Classify these tickets by urgency,
      分析上个季度的销售情况, 分析这些数据的趋势, 计算含税总价, 审查这份合同的风险, 调研电动自行车市场,
      17 乘以 23 等于多少？, 估算项目的成本, 评估这个方案, 算一下每月的平均值, 检查这份文档是否合规,
      统计收入下降的原因, 按紧急程度给这些工单分类]

# A file of your own needs only the keys that it changes.
wording:
  ask_slot: {en: "What is the {slot}?", zh: "请提供{slot}。"}
  not_found:
    en: >-
      I found nothing about that in the documents. Could you put it another way, or name the
      topic or document that you mean?
    zh: 文档中没有找到相关内容。能否换个说法，或说明您指的是哪个主题或文档？
  nearest_topics:
    en: >-
      I found no clear answer in the documents. The nearest that they come is {topics}. Is that
      what you mean, or could you put it another way?
    zh: 文档中没有找到明确的答案，最接近的主题是{topics}。您想问的是这方面吗？也可以换个说法。
  # What the Intent agent is told.
  brief: "Hints from an automatic first look, which may be wrong:"
  brief_task_type: "- Likely task type: {value}"
  brief_hypotheses: "- {value}"
  brief_slots: "- Details given: {value}"
  brief_gaps: "- Details not found, which may not be needed: {value}"
  brief_passages: "- Relevant passages in the user's documents: {value}"
