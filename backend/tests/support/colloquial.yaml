# Two handbooks in formal wording, with questions as people say them. Written and labelled by a model.
# Each passage is a heading, its text, and the questions that it answers.
zh:
  passages:
    - [作息时间, "门店实行两班制，早班8:30至16:30，晚班13:30至21:30。用餐时间为四十分钟，由店长统一安排。", ["早班几点开始啊", "晚班上到几点", "吃饭能吃多久", "我们中午吃饭有多长时间"]]
    - [考勤打卡, "员工到岗及离岗时均须使用钉钉打卡。因故漏打卡的，应于两日内提交补卡申请，每月以三次为限。", ["忘了打卡咋办", "一个月能补几次卡", "打卡用哪个软件呀", "昨天没打上卡还能补吗"]]
    - [旷工处理, "未经批准擅自缺勤的按旷工处理，旷工一日扣发两日薪资；连续旷工三日的，公司可解除劳动合同。", ["旷工一天扣多少钱", "旷工几天会被开除", "旷工了会怎么样", "旷工要扣工资吗"]]
    - [带薪年休假, "连续工作满十二个月的职工，每年享有带薪年休假七日，可分两次使用，旺季期间不予安排。", ["我能休几天年假", "年假能拆开休不", "干满多久才有年假", "旺季可以请年假么"]]
    - [事假, "事假期间不计发薪资，全年累计不得超过二十日，须提前一日经店长同意。", ["请事假扣钱吗", "事假一年最多请几天", "家里有事想请个事假找谁批", "事假得提前多久说"]]
    - [丧假, "直系亲属去世的，给予丧假三日；需赴外地料理的，另给路程假。", ["家里老人去世了能请几天假", "丧假给几天", "丧假有路程假吗", "亲人过世可以休多久"]]
    - [薪资发放, "薪资于次月十五日以银行转账方式支付，对金额有异议的，可在五日内向财务部申请复核。", ["几号发工资", "工资算错了找谁", "薪资是打到银行卡里吗", "每个月啥时候发钱"]]
    - [销售提成, "导购按个人月销售额的百分之二计提成，完成门店目标的，另发奖金五百元。", ["提成怎么算的", "提成有几个点", "完成目标有奖金拿吗", "导购能拿多少提成啊"]]
    - [社会保险与住房公积金, "公司自入职当月起缴纳社会保险；住房公积金于转正后缴存，比例为百分之七。", ["社保啥时候开始交", "公积金交多少", "公司给交社保吗", "没转正有公积金没"]]
    - [餐费补贴, "当日出勤满六小时的，发放餐费补贴十八元，随薪资一并支付。", ["餐补一天多少钱", "有饭补吗", "餐补是跟工资一起发吗", "上几个小时才有餐补"]]
    - [员工宿舍, "外地员工可申请入住四人间宿舍，免收房租，水电费由入住人员均摊。宿舍内禁止饲养宠物及留宿他人。", ["宿舍要钱吗", "宿舍几个人一间", "宿舍里能养猫吗", "水电费谁出"]]
    - [工作服, "入职时发放工作服两套，在岗期间须着工作服并佩戴工牌。工牌遗失的，补办工本费为二十元。", ["工牌丢了怎么办", "工服发几套", "上班一定要穿工作服吗", "补个工牌得花多少钱"]]
    - [内部购物优惠, "员工购买本公司商品享受七折优惠，每月限额两千元，不得转售。", ["员工买东西打几折", "自己买店里的商品有优惠吗", "内购一个月最多能买多少", "打折买的商品能转卖吗"]]
    - [健康检查, "公司每年五月组织一次免费健康体检，工作满半年者均可参加。", ["体检是几月份", "体检要自己掏钱吗", "刚来的能参加体检不", "咱们公司有体检吗"]]
    - [离职手续, "员工解除劳动合同应提前三十日提交书面申请，办理工作交接后，由人力资源部出具离职证明。", ["辞职要提前多久说", "离职证明找谁开", "我不想干了要办啥手续", "离职需要交接吗"]]
    - [晋升, "任职满一年且考核为优秀的导购，可于每年三月、九月报名竞聘店长。", ["怎么才能当上店长", "想升职得满足啥条件", "竞聘啥时候报名", "晋升一年有几次机会"]]
  unanswered:
    ["年会在哪儿开", "有没有班车", "停车费能报吗", "老板叫啥", "今天会下雨吗", "wifi密码是多少", "生日有礼物吗", "出差住酒店能报多少", "产假能休几天", "婚假有几天", "有年终奖吗", "过节发东西吗", "附近有啥好吃的", "电脑坏了找谁修", "股票还能买吗", "明天几点日出", "孩子上学有补助吗", "加班费怎么算", "试用期多久", "可以在家上班吗", "公司上市了没", "快递寄到哪儿", "怎么做红烧肉", "去北京的高铁几点发车", "感冒了吃什么药", "房贷利率是多少", "有健身房吗", "顾客要退货咋办", "世界杯几年一次", "发票抬头写啥", "手机丢了怎么办", "一斤苹果多少钱", "团建一般去哪", "培训要交钱吗", "银行几点关门", "猫能吃巧克力吗", "迟到了扣多少", "会议室怎么订", "高温补贴有多少", "驾照几年换一次"]
en:
  passages:
    - [Shift patterns, "The early shift runs from 06:00 to 14:00 and the late shift from 14:00 to 22:00. Rotas are published a fortnight in advance.", ["what time does the early shift start", "when do I finish on a late shift?", "when's the rota out?", "how far ahead do we get the rota"]]
    - [Rest breaks, "Personnel working six hours or longer are entitled to an unpaid meal break of thirty minutes.", ["how long do I get for lunch break", "are breaks paid?", "do I get a break on a short day", "so how long's my meal break then"]]
    - [Clocking in, "Attendance is recorded by badge at the gate. A missed entry must be corrected by a supervisor within two days.", ["I forgot to clock in, what now?", "where do I clock in", "who can fix a missed clock-in?", "oops, didn't badge in at the gate this morning"]]
    - [Annual leave, "The entitlement is 28 days, inclusive of public holidays. Requests require three weeks' notice.", ["how much holiday do I get", "how many vacation days have I got?", "do public holidays come out of my leave?", "how much notice for booking leave"]]
    - [Sickness absence, "Absence through illness must be reported by telephone one hour before the shift. A medical certificate is required after seven days.", ["I'm sick, who do I ring?", "do I need a doctor's note", "can I just text in sick?", "feeling ill, how do I report it"]]
    - [Bereavement, "Five days of paid leave are granted on the death of a close relative.", ["my dad died, can I get time off?", "how many days for bereavement", "is bereavement leave paid or not", "any leave if a relative passes away?"]]
    - [Wages, "Wages are paid by bank transfer on the last Friday of each month. Errors should be referred to the payroll office.", ["when's payday", "when do we get paid?", "my wages are wrong, who do I talk to", "does my salary go straight to the bank"]]
    - [Overtime, "Hours in excess of forty a week are remunerated at one and a half times the basic rate, subject to prior authorisation.", ["what do I get for overtime", "does overtime need signing off first?", "what's the overtime rate, anyone know?", "is it time and a half for overtime"]]
    - [Pension, "The employer contributes five per cent of earnings to the pension scheme after three months of service.", ["how much goes into my pension", "when does the pension kick in?", "do you guys have a pension", "is there a pension scheme here"]]
    - [Protective equipment, "Safety boots and a high-visibility vest are issued free of charge and must be worn on the warehouse floor.", ["do I have to buy my own boots?", "what do I gotta wear in the warehouse", "are the safety boots free", "do I really need the vest?"]]
    - [Lockers, "A locker is assigned on the first day. Replacement of a lost key costs five pounds.", ["lost my locker key, help", "do I get a locker", "how much is a new locker key", "where can I get a locker for my stuff"]]
    - [Mobile telephones, "Personal mobile telephones are prohibited while operating machinery and may be used in the canteen only.", ["can I use my phone at work", "where am I allowed my mobile?", "phones ok in the canteen?", "can I check my mobile on the machines"]]
    - [Staff discount, "Employees may purchase goods at a discount of 20 per cent, up to 300 pounds a month.", ["do we get a discount", "how much off do staff get when buying stuff?", "is there a cap on the discount", "what's the staff discount like"]]
    - [Forklift training, "Only holders of a current licence may drive a forklift. Courses are held quarterly at the company's expense.", ["can I drive the forklift?", "how do I get my forklift licence", "who pays for the forklift course", "when's the next forklift training"]]
    - [Accidents, "Every injury, however minor, must be entered in the accident book and reported to a first aider.", ["I got hurt, what should I do", "do I have to report a tiny injury?", "had an accident, who do I tell", "what goes in the accident book"]]
    - [Resignation, "An employee who wishes to resign must give four weeks' written notice to the site manager.", ["how do I quit", "what's my notice period?", "I wanna resign, who do I tell", "do I have to resign in writing"]]
  unanswered:
    ["is there a bus to the site", "where do I park", "what's the wifi password", "who's the boss", "gonna rain today?", "is there a Christmas party", "can I bring my dog", "how long is maternity leave", "do we get a bonus", "can I work from home", "anywhere good to eat round here", "my laptop's broken, who fixes it", "should I buy shares", "what time is sunset", "how do I cook rice", "when's the next train to Leeds", "what's good for a headache", "how do I claim expenses", "is there a gym", "where can I smoke", "how long is probation", "who won the match last night", "how much is a pint of milk", "what time does the bank shut", "can cats eat chocolate", "how do I renew my passport", "do we get dental cover", "is there a union", "how do I book a meeting room", "what's the speed limit on the motorway", "lost my car keys, help", "can I get a loan", "how do I get promoted", "any good films on", "how do I reset my router", "what's the capital of Peru", "do you do student placements", "how far is the moon", "where's the nearest cash machine", "can I wear shorts to a wedding"]
