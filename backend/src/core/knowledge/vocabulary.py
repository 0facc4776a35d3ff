"""Word lists. A collection may be too small to learn from its counts which words matter."""

STOP_WORDS = frozenset(
    """
    a about after again all also am an and another any anybody anyone anything are as at be because
    been before being between both but by can cannot could did do does doing during each either
    else ever for from had has have having he hello her here hers herself hey hi him himself his how
    i if in into is it its itself just kindly let many may me might mine much must my myself no nor
    not of on once only onto or other our ours ourselves own please same shall she should so some
    somebody someone something such than thank thanks that the their theirs them themselves then
    there these they this those through to too until upon us very was we were what whatever when
    where whether which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

# Written in capitals, these are names.
ACRONYMS = frozenset({"IT", "US", "WHO"})

# They are indexed, but a match on them is little evidence, and their absence is no objection.
WEAK_WORDS = frozenset(
    """
    able according actually allow allowed already always amount answer apply ask available back bad
    become begin best big bring call called case come company consider correct current currently
    date day describe detail different document done down early employee entitled exactly example
    exist explain far few find first follow give get go good great handbook handle happen help high
    hour include info information instead involve keep kind know large last late least less like
    little long look lot low main make matter maximum mean mention minimum minute month more most
    name near need new next normally now number occur off offer often ok okay old one out over part
    people per period person place point policy possible procedure process provide put question
    quick quickly really receive refer regard require result right rule say see set show small soon
    sort staff start state still suppose sure take talk tell term thing think time today total try
    two type under up use usually want way week well within without wonder word work year yet
    """.split()  # noqa: SIM905
)

# Forms that no suffix rule joins.
IRREGULAR = {
    pair.partition(":")[0]: pair.partition(":")[2]
    for pair in """
    became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring
    built:build came:come caught:catch children:child chose:choose chosen:choose drew:draw
    drawn:draw driven:drive drove:drive feet:foot flew:fly flown:fly forgot:forget
    forgotten:forget fought:fight gave:give given:give gone:go got:get grew:grow grown:grow
    held:hold kept:keep knew:know known:know led:lead lost:lose made:make meant:mean men:man
    met:meet mice:mouse paid:pay ran:run said:say sang:sing seen:see sent:send shown:show sold:sell
    spent:spend spoke:speak spoken:speak stole:steal stolen:steal taken:take taught:teach
    teeth:tooth thought:think told:tell took:take went:go women:woman won:win wore:wear
    written:write wrote:write
    """.split()  # noqa: SIM905
}

# Cut out of the text before it is paired up. Longer ones come first.
CHINESE_STOP_PHRASES = """
    请告诉我 我想知道 我想问 告诉我 什么时候 什么地方 多长时间 为什么 是什么 什么样 怎么样 怎么办
    是不是 有没有 能不能 可不可以 是多少 请问 你好 您好 谢谢 什么 怎么 怎样 如何 为何 何时 多少 多久
    是否 能否 哪里 哪儿 哪些 哪个 哪一 哪位 哪种 哪 谁 啥 吗 呢 吧 呀 啊
""".split()  # noqa: SIM905

# These are not terms by themselves, only in a pair such as 目的 or 有效.
CHINESE_STOP_CHARACTERS = frozenset(
    "的了是在有和与及或我你您他她它们这那个几么之也都就被把将于而且"
)

CHINESE_WEAK_WORDS = frozenset(
    """
    可以 需要 应该 必须 能够 允许 公司 员工 规定 政策 制度 流程 手册 时候 时间 地方 情况 问题 方式
    方法 进行 使用 一下 一共 总共 一般 通常 主要 具体 相关 关于 根据 如果 已经 现在 目前 今天 每年
    每天 每月 最多 最少 至少 知道 介绍 说明 内容 名字 名称 叫做 称为 属于 位于 包括 发生 开始 原因
    要求 标准 东西 事情 一 二 两 天 年 月 日 号 次 种 些 位 人 能 要 会 可 该 想 请 给 对 从 到 为
    以 由 用 做 去 来 叫 说 得 地 着 过 不 没 还 又 才 多 少 大 小 上 下 中 里 内 前 后 时 每 最 钱
    """.split()  # noqa: SIM905
)

# The lists from here to the surnames are for questions only, so changing them needs no new index.

FILLERS = frozenset(
    """
    ahead anyway anywhere basically cheers dunno exactly feel folks gonna gotta guy hmm honestly
    hope kinda maybe oh oops pls plz round somewhere sorry stuff thx um wanna yeah
    """.split()  # noqa: SIM905
)

# Question words of spoken Chinese, which an answer would not hold.
CHINESE_ASKING = (
    "(?:什么|啥)(?:时候|时间|地方|样)",
    "(?:怎么|怎样|如何|咋)(?:才能|才|样|办(?![理公])|算|弄|搞|整|回事)?",
    "多少钱|多长时间|多[长大远高](?![期于])",
    "[找问跟向和]谁|[在去到]?哪(?:里|儿|个|些|一|位|种)?",
    "几(?:个(?:小时|月|人|点)?|月份?|小时|分钟|[天号次年周位套件张份遍岁折倍级])",
    "(?:可以|行|好|对)(?:吗|不|么)$|(?<=..)(?:了?没有?|不)$",
    "(?P<verb>.)[不没](?=(?P=verb))",
    "(?:我想|想|麻烦)?(?:请问|问一?下|咨询一?下|了解一?下)",
    "咱们?|俺|[嘛啦哦噢呗咯哇嗯]",
)

# Verbs that go with any noun, and words that only soften or stress.
CHINESE_FILLERS = frozenset(
    """
    自己 一定 到底 究竟 大概 一般 还是 或者 然后 但是 所以 其实 真的 比较 平时 昨天 明天 以后 之后
    之前 以前 的话 回来 出来 起来 满足 机会 处理 办理 单位 几点 拿 弄 搞 干 办 找 算 花 打 开 跟 让
    当 再 很 太 挺 没 好 块 费
    """.split()  # noqa: SIM905
)

# Common surnames, less those that begin many ordinary words, such as 高, 方 and 金.
CHINESE_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖田董袁潘蒋蔡余杜叶苏魏吕丁沈姚卢"
    "姜崔钟谭陆汪范廖贾夏韦傅邹孟熊秦邱尹薛闫雷侯陶贺顾毛郝龚邵戴莫孔汤"
)

# Words that may get a capital, in a heading or at a sentence's start, without being a name.
# Weekdays, months and words that are also common given names are left out on purpose.
EVERYDAY_WORDS = """
absence absolutely accept access accommodation account accrue action active activity add address
adjust admin administration advance advice advise agency agenda agent agree agreement aim alert
allocation allowance alternative although amend analysis announce annual anyway apology appear
appendix applicable application appointment approach approval approve area arrange arrival article
assess assessment asset assign assist assistant assume attach attend attention audit author
authority authorize automatic average avoid aware background backup balance bank base basic basis
bear benefit below beyond block board body bonus book bottom break breakdown brief broadly browse
budget build business button buy calculate calendar cancel cap card care careful carry carryover
cash category caution caveat center centre certain certificate chain change channel chapter charge
check checklist cheers child choice choose citation claim clarify class clause clear click client
close code colleague collect combine comment commit committee common communication compare
compensation complaint complete compliance condition conduct conference confidence confidential
confirm congratulations connect consent consequently consult contact content context continue
contract control conversation copy core corporate cost count country course cover coverage create
credit criteria critical currency customer daily damage dashboard data deadline deal dear decide
decision decline deduct default define definition delay delete delivery demand department depend
deposit description design desk despite detail determine develop device direct director discount
discuss division doctor documentation domestic double doubt download draft drop due duration duty
earn ease easy economy edit education effect effective effort eligibility eligible email emergency
employer employment enable end engineer enjoy enough enquiry ensure enter entire entitlement entry
equipment error escalate especially essential estimate even event every everybody everyone
everything evidence exceed excellent except exception exclude expect expense experience expire
explanation export extend extension extra facility fact fail failure fair family fare fast fault
feature fee feedback feel field figure file fill final finance financial finding fine finish fix
flag flexible flight focus folder food forget form format fortunately forward free frequency friend
full fund further furthermore future gather general generally glad global goal goodbye govern group
guarantee guess guest guidance guide guideline half happy hardware head health hence highlight
history hold holiday home honestly hope hotel however human idea ideal identify ill illness
immediate impact important improve incident income increase indeed index individual inform initial
input inquiry insight install instance instruction insurance interest internal international
internet interview intranet introduction investigate invoice issue item job join journey just key
knowledge label laptop later law lead leader leadership learn leave legal length letter level
liability licence license likely likewise limit limitation line link list listen loan local
location lock lodging log login lose loss luck luckily machine mail maintain maintenance major
manage management manager mandatory manual market match maternity maybe meal meanwhile measure
medical medium meet meeting member memo menu message method mind minor miss mitigation mobile mode
model modify money monitor monthly moreover morning move naturally necessary neither network never
nevertheless news nice night nobody none normal note nothing notice notification notify objective
obligation obtain obviously office officer official onboarding online open operation option
optional order organisation organization original otherwise outcome outline output outside overall
overtime overview owner package page paid paper paragraph parent parental partial partner party
pass passage password paternity pay payment payroll penalty pending pension percent perfect perform
performance perhaps permission permit personal phase phone photo pick plan platform plus portal
position post practice practical prefer prepare present pretty prevent previous price primary print
prior priority privacy private probably probation problem proceed product production profile
program programme progress project prompt proof property proposal protect protection provider
public purchase purpose qualify quality quarter query quota quote raise range rate rather reach
read ready reason recap receipt recent recipient recommend recommendation record recover reduce
reference refund refuse regards register regular regulation reimburse reimbursement reject relate
release relevant remain remember remind reminder remote remove renew renewal repair repeat replace
replacement reply report request requirement research reservation reserve reset resolution resolve
resource respond response responsibility rest restrict restriction return review revise reward risk
role room roughly routine run sadly safe safety salary sale sample save schedule scheme scope score
screen search second section secure security seek select send senior separate service session
setting settle severity share shift ship shipping short sick sickness sign signature similar simple
simply since single site situation size skip software solution solve sometimes sorry sound source
speak special specific speed spend stage standard statement status stay step stick stop storage
store strategy structure subject submission submit subscription subsequently success suggest
suggestion sum summary supervisor supplier supply support switch system table takeaway target task
tax team technical technology temporary test text theft therefore third though threshold throughout
thus ticket timeline timing tip title together tool top topic track train training transfer
transport travel treat trip trust turn typically ultimately unable understand unfortunately unit
unless unlike unpaid unused upcoming update upgrade upload urgent usage user usual vacation valid
value vendor verdict verify version via view visit wait warning watch web website weekend weekly
welcome whenever whereas whole window wish workday workflow workplace worry write wrong yearly yes
"""

EVERYDAY_ABBREVIATIONS = """
AI AM API ASAP CEO CFO CNY CSV CTO DR EOD ETA EUR FAQ FYI GBP HQ HR ID JPY JSON NB NOT OK PC PDF
PIN PM PS PTO QA RMB SLA SOP TL URL USD VAT VPN WFH
"""

# Synonyms, for questions only. Within a group, each word stands for every other. A word before ">"
# matches those after it, but not the other way round. English words are stemmed; "_" is a space.
CHINESE_SYNONYMS = """
    工资 薪资 薪水 薪酬 月薪 报酬 工钱, 发钱 发薪 开支 发工资 > 工资 薪资 薪酬, 底薪 基本工资,
    奖金 奖励, 年终奖 十三薪 年终奖金, 提成 佣金, 补贴 补助 津贴, 涨薪 加薪 调薪 涨工资,
    扣钱 扣款 扣发 扣除 扣减 罚款 罚钱 扣工资, 处罚 处分 惩罚, 个税 所得税, 工资条 工资单,
    饭补 餐补 餐费 伙食补贴, 车补 交通补贴, 房补 住房补贴 租房补贴, 话费 通讯费,
    社保 社会保险 五险, 医保 医疗保险, 公积金, 体检 健康检查, 福利 待遇, 缴纳 缴存 缴费,
    上班 > 工作时间 办公 到岗 在岗 出勤, 下班 > 工作时间 上班时间 离岗 作息, 几点 > 时间 作息,
    在家 居家 远程, 打卡 考勤 签到, 迟到 晚到 来晚, 早退 早走, 旷工 缺勤, 加班, 调休 补休 倒休,
    午休 午间休息, 吃饭 用餐 就餐 午餐 午饭, 食堂 餐厅, 周末 休息日 双休 周六, 值班 轮班 排班,
    过节 节日 节假日, 放假 > 假期 休假 节假日, 请假 休假, 年假 年休假 年休, 事假, 生病 看病 病假,
    结婚 婚假, 生孩子 生小孩 生娃 生宝宝 生育 分娩 产假, 怀孕 孕期 妊娠, 陪产假 护理假,
    去世 过世 身故 死亡 丧假, 家人 亲人 亲属 家属, 孩子 小孩 子女, 老婆 老公 爱人 妻子 丈夫 配偶,
    爸妈 爸爸 妈妈 父母, 入职 报到, 新人 新来 刚来 新员工, 试用期, 转正, 实习, 招聘 招人,
    辞职 离职 不干 不想干 辞工, 开除 辞退 解雇 解聘 裁员 > 开除 辞退 解雇 解聘 解除,
    升职 晋升 提拔 升级, 转岗 调岗 换岗 调动, 考核 绩效 考评, 合同 协议, 续签 续约, 退休,
    培训 进修, 经费 预算, 领导 主管 上级 上司 经理, 人事 人力资源 人事部, 财务 会计,
    同事 员工 职工, 客户 顾客 客人 用户, 供应商 供货商, 批准 审批 同意 审核 签字, 申请 申报,
    出差 差旅, 报销 报账, 发票 票据, 酒店 宾馆 旅馆 住宿 住店, 飞机 机票 航班, 火车 高铁 动车,
    打车 出租车 网约车 的士, 停车 车位 车库, 开车 驾车 自驾 驾驶, 宿舍, 房租 租金,
    电脑 笔记本 计算机, 手机 移动电话, 电话 号码 联系方式, 邮箱 邮件, 密码 口令, 账号 账户 帐号,
    登录 登陆 登入, 上网 网络, 软件 应用 系统, 工牌 工卡 胸牌 门禁卡, 工服 工作服 制服 工装,
    穿着 着装, 抽烟 吸烟, 喝酒 饮酒, 宠物, 受伤 工伤, 着火 火灾 失火, 保密 机密 泄密,
    丢了 弄丢 丢失 遗失, 坏了 弄坏 损坏 故障, 维修 修理 报修, 更换 换新, 忘了 忘记 遗忘 遗漏,
    错了 有误 错误 出错 异议, 投诉 举报 申诉, 购买 采购 买东西, 打折 折扣 优惠, 价格 价钱 售价,
    要钱 花钱 掏钱 出钱 收钱 收费 付费 自费 > 费用 经费 收费 免费 免收 自费,
    付款 付钱 支付, 退钱 退款,
    退货 退换, 快递 配送 物流 送货, 运费 邮费 包邮, 保修 质保, 预约 预订 预定, 取消 撤销,
    修改 更改 变更, 上限 限额 额度 封顶, 期限 时限 截止, 证明 凭证, 材料 资料, 手续 流程 步骤,
    条件 资格, 禁止 不得 严禁 不准
"""

ENGLISH_SYNONYMS = """
    salary wage pay earnings remuneration, payday > salary wage payroll, raise > increase review,
    bonus incentive, holiday vacation pto > holiday vacation pto annual_leave, time_off > leave,
    sick ill illness sickness unwell, doctor gp medical physician, note certificate,
    baby pregnant > maternity paternity parental birth, kid child, dad mum mom > parent relative,
    wife husband spouse partner, die death funeral bereavement, quit resign resignation,
    fired sacked > dismissal dismiss termination, boss manager supervisor, hire recruit,
    promote promotion, probation probationary, coworker colleague, customer client,
    wfh remote remotely work_from_home, rota roster schedule, lunch dinner > meal lunch dinner,
    canteen cafeteria, clock_in > attendance, approve approval authorise authorize authorisation,
    reimburse reimbursement, refund money_back, receipt invoice, buy purchase, cost price fee,
    cap limit max, deadline due, hotel accommodation lodging, fly flight plane airfare,
    taxi cab uber, car vehicle, bike bicycle, laptop computer pc, phone telephone mobile cellphone,
    wifi wireless, broken faulty damaged, fix repair, lose missing,
    wrong error mistake incorrect, hurt injury injured, complain complaint grievance,
    clothes clothing attire dress, dog cat > pet animal, shipping delivery deliver postage,
    licence license, course training, cancel cancellation, book reserve reservation
"""
