# What Crewyard knows of English and Chinese. A collection may be too small to learn from its counts
# which words matter. Stored collections were indexed by the lists of the first part, so unlike
# synonyms.yaml, this file has no copy in the config folder.

stop_words: >-
  a about after again all also am an and another any anybody anyone anything are as at be because
  been before being between both but by can cannot could did do does doing during each either else
  ever for from had has have having he hello her here hers herself hey hi him himself his how i if
  in into is it its itself just kindly let many may me might mine much must my myself no nor not
  of on once only onto or other our ours ourselves own please same shall she should so some
  somebody someone something such than thank thanks that the their theirs them themselves then
  there these they this those through to too until upon us very was we were what whatever when
  where whether which while who whom whose why will with would you your yours yourself

acronyms: IT US WHO # written in capitals, these are names

# Forms that no suffix rule joins.
irregular: >-
  became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring
  built:build came:come caught:catch children:child chose:choose chosen:choose drew:draw
  drawn:draw driven:drive drove:drive feet:foot flew:fly flown:fly forgot:forget forgotten:forget
  fought:fight gave:give given:give gone:go got:get grew:grow grown:grow held:hold kept:keep
  knew:know known:know led:lead lost:lose made:make meant:mean men:man met:meet mice:mouse
  paid:pay ran:run said:say sang:sing seen:see sent:send shown:show sold:sell spent:spend
  spoke:speak spoken:speak stole:steal stolen:steal taken:take taught:teach teeth:tooth
  thought:think told:tell took:take went:go women:woman won:win wore:wear written:write
  wrote:write

# Cut out of the text before it is paired up. Longer ones come first.
chinese_stop_phrases: >-
  请告诉我 我想知道 我想问 告诉我 什么时候 什么地方 多长时间 为什么 是什么 什么样 怎么样 怎么办 是不是
  有没有 能不能 可不可以 是多少 请问 你好 您好 谢谢 什么 怎么 怎样 如何 为何 何时 多少 多久 是否
  能否 哪里 哪儿 哪些 哪个 哪一 哪位 哪种 哪 谁 啥 吗 呢 吧 呀 啊

# These are not terms by themselves, only in a pair such as 目的 or 有效.
chinese_stop_characters: 的了是在有和与及或我你您他她它们这那个几么之也都就被把将于而且

# They are indexed, but a match on them is little evidence, and their absence is no objection.
weak_words: >-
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

# Common ones, less those that begin many ordinary words, such as 高, 方 and 金.
chinese_surnames: >-
  王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭肖田董袁潘蒋蔡余杜叶苏魏吕丁沈
  姚卢姜崔钟谭陆汪范廖贾夏韦傅邹孟熊秦邱尹薛闫雷侯陶贺顾毛郝龚邵戴莫孔汤

# ---- For questions only, so changing these needs no new index.

chinese_weak_words: >-
  可以 需要 应该 必须 能够 允许 公司 员工 规定 政策 制度 流程 手册 时候 时间 地方 情况 问题 方式
  方法 进行 使用 一下 一共 总共 一般 通常 主要 具体 相关 关于 根据 如果 已经 现在 目前 今天 每年
  每天 每月 最多 最少 至少 知道 介绍 说明 内容 名字 名称 叫做 称为 属于 位于 包括 发生 开始 原因
  要求 标准 东西 事情 一 二 两 天 年 月 日 号 次 种 些 位 人 能 要 会 可 该 想 请 给 对
  从 到 为 以 由 用 做 去 来 叫 说 得 地 着 过 不 没 还 又 才 多 少 大 小 上 下 中 里
  内 前 后 时 每 最 钱

fillers: >-
  ahead anyway anywhere basically cheers dunno exactly feel folks gonna gotta guy hmm honestly
  hope kinda maybe oh oops pls plz round somewhere sorry stuff thx um wanna yeah summarise
  summarize summary overview outline recap

# Verbs that go with any noun, and words that only soften or stress.
chinese_fillers: >-
  自己 一定 到底 究竟 大概 一般 还是 或者 然后 但是 所以 其实 真的 比较 平时 昨天 明天 以后 之后
  之前 以前 的话 回来 出来 起来 满足 机会 处理 办理 单位 几点 拿 弄 搞 干 办 找 算 花 打 开
  跟 让 当 再 很 太 挺 没 好 块 费 总结 概括 概述 归纳

# Patterns for the question words of spoken Chinese, which an answer would not hold.
chinese_asking:
  - '(?:什么|啥)(?:时候|时间|地方|样)'
  - '(?:怎么|怎样|如何|咋)(?:才能|才|样|办(?![理公])|算|弄|搞|整|回事)?'
  - '多少钱|多长时间|多[长大远高](?![期于])'
  - '[找问跟向和]谁|[在去到]?哪(?:里|儿|个|些|一|位|种)?'
  - '几(?:个(?:小时|月|人|点)?|月份?|小时|分钟|[天号次年周位套件张份遍岁折倍级])'
  - '(?:可以|行|好|对)(?:吗|不|么)$|(?<=..)(?:了?没有?|不)$'
  - '(?P<verb>.)[不没](?=(?P=verb))'
  - '(?:我想|想|麻烦)?(?:请问|问一?下|咨询一?下|了解一?下)'
  - '咱们?|俺|[嘛啦哦噢呗咯哇嗯]'

# ---- For the figures of an answer.

number_words: >-
  zero:0 one:1 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 eleven:11 twelve:12
  thirteen:13 fourteen:14 fifteen:15 sixteen:16 seventeen:17 eighteen:18 nineteen:19 twenty:20
  thirty:30 forty:40 fifty:50 sixty:60 seventy:70 eighty:80 ninety:90
  零:0 〇:0 一:1 二:2 两:2 三:3 四:4 五:5 六:6 七:7 八:8 九:9

scales: >-
  hundred:100 thousand:1000 million:1000000 billion:1000000000 trillion:1000000000000
  十:10 百:100 千:1000 万:10000 亿:100000000

# A text that has one of these words bears its number out.
implied_numbers: >-
  first:1 second:2 third:3 fourth:4 fifth:5 sixth:6 seventh:7 eighth:8 ninth:9 tenth:10 eleventh:11
  twelfth:12 once:1 twice:2 both:2 double:2 couple:2 pair:2 triple:3 dozen:12

months: january february march april may june july august september october november december

# After one of these, a lone Chinese numeral is a count.
chinese_measures: >-
  个 天 日 号 年 月 周 元 块 次 人 名 位 岁 倍 件 份 张 台 点 米 层 % 小时 分钟 欧元 美元 英镑 公里 公斤

# Each unit's words, then "=" and its size in the units that others are measured in too.
units:
  second: second sec 秒 = second:1
  minute: minute min 分钟 = second:60
  hour: hour hr 小时 = second:3600
  day: day night 天 工作日 自然日 = second:86400
  week: week 周 星期 = second:604800 week:1
  fortnight: fortnight = second:1209600
  month: month 月 = second:2592000 month:1
  year: year yr 年 岁 周岁 周年 = second:31536000 month:12 week:52
  percent: "% percent"
  cent: cent
  dollar: $ dollar usd 美元 = money:0
  euro: € euro eur 欧元 = money:0
  pound: £ gbp 英镑 = money:0
  yuan: ¥ yuan cny rmb 元 块 = money:0
  metre: metre meter 米 = metre:1
  kilometre: km kilometre kilometer 公里 千米 = metre:1000
  mile: mile 英里 = metre:1609.344
  gram: gram 克 = gram:1
  kilogram: kg kilogram 公斤 千克 = gram:1000
  megabyte: mb megabyte = decimal:1 binary:1
  gigabyte: gb gigabyte = decimal:1000 binary:1024
  terabyte: tb terabyte = decimal:1000000 binary:1048576

# Before a rounded number.
hedges: >-
  about around roughly approximately approx nearly almost over under than 约 近 大概 超过 将近

# In a sentence that denies a figure or compares it, and so does not assert it.
contrasts: >-
  no not cannot can't don't doesn't isn't won't above below over under within exceed exceeds than
  不 没 未 无 超 低于 高于 以内
