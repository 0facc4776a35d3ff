# Two small handbooks with questions as people word them. Written and labelled by a model.
# Each passage is a heading, its text, and the questions that it answers.
en:
  passages:
    - [Annual leave, "Full-time employees receive 20 days of paid annual leave per calendar year. Up to five unused days may be carried over until 31 March.", ["How many days of annual leave do I get?", "Can I carry unused leave into next year?", "How much paid leave do we have?", "What happens to the leave I didn't use?"]]
    - [Sick leave, "Tell your manager before 10:00 on the first day of illness. A doctor's note is required from the third day of absence.", ["Do I need a doctor's note if I'm sick?", "I'm sick today, who should I tell?", "What's the rule for sick days?", "When do I have to bring a note from the doctor?"]]
    - [Parental leave, "Birth parents have 26 weeks of leave on full pay, and their partners have eight weeks. Adoption counts the same as birth.", ["How long is parental leave?", "Do I get time off if we adopt?", "Is parental leave fully paid?", "How many weeks does a partner get after a birth?"]]
    - [Expenses, "Submit receipts within 30 days through the finance portal. Claims above 500 euros need a director's approval. Money is reimbursed with the next salary.", ["How do I get reimbursed for expenses?", "What's the deadline for submitting receipts?", "Who has to approve a big expense claim?", "I paid for something myself. How do I claim the money back?"]]
    - [Hotels, "The limit is 150 euros a night, or 220 in London, Paris and Zurich. Breakfast may be added.", ["What is the hotel limit?", "How much can I spend on a hotel in London?", "Is breakfast covered?", "what's the max per night for hotels"]]
    - [Flights, "Book economy class through the travel desk at least 14 days ahead. Business class is allowed on flights longer than eight hours.", ["Can I fly business class?", "How far in advance should I book a flight?", "Who books my flights?", "When is business class OK?"]]
    - [Remote work, "You may work from home up to three days a week. Working from abroad needs written consent from HR and is capped at 20 days a year.", ["How often can I work from home?", "Am I allowed to work abroad for a while?", "What is the remote work policy?", "Hi! I'm moving house next month and things are chaotic. Can I work remotely?"]]
    - [Working hours, "Core hours are 10:00 to 16:00. A full week is 38 hours, and overtime is given back as time off.", ["What are the core hours?", "Is overtime paid?", "How many hours is a full working week?", "Tell me about overtime."]]
    - [Salary, "Salaries are paid on the 25th of each month. Payslips appear in the HR portal two days earlier.", ["When do I get paid?", "Where can I find my payslip?", "What day does the salary arrive?", "Which date are salaries paid on?"]]
    - [Probation, "The probation period lasts six months, during which either side may give two weeks' notice.", ["How long is probation?", "What's the notice period during probation?", "When does my probation end?", "Could you explain how probation works?"]]
    - [Laptops, "Every new hire gets a laptop, which is replaced after three years. Report a lost or stolen device to IT within 24 hours.", ["My laptop was stolen, what should I do?", "How often are laptops replaced?", "Do new hires get a computer?", "I lost my laptop"]]
    - [Passwords, "Passwords must have at least 14 characters. Two-factor authentication is mandatory for e-mail and the VPN.", ["How long does my password have to be?", "Is two-factor authentication required?", "What are the password requirements?", "Do I need 2FA for the VPN?"]]
    - [Training, "Each person has a budget of 1,200 euros a year for courses, books and conferences.", ["What is my training budget?", "Will the company pay for a conference?", "Can I buy books with my budget?", "How much can I spend on courses?"]]
    - [Parking, "The garage has 40 spaces, reserved by the day in the office app. Bicycles go in the courtyard.", ["Where can I park?", "How do I reserve a parking space?", "Where do I leave my bicycle?", "Is there a garage at the office?"]]
    - [Refunds, "Customers may return an item within 30 days of delivery for a full refund. Opened software cannot be returned.", ["What is the refund policy?", "How long does a customer have to return something?", "Can opened software be refunded?", "How many days do I have to send an item back?"]]
    - [Shipping, "Standard delivery takes three to five business days and is free for orders above 50 euros.", ["How long does shipping take?", "Is delivery free?", "When will my order be delivered?", "How much do I need to order for free shipping?"]]
  unanswered:
    ["What is the capital of France?", "How many days are there in a leap year?", "Can I bring my dog to the office?", "What's the weather like today?", "Who is the CEO?", "Is there a dress code?", "How do I reset my router?", "What is the speed limit on the motorway?", "Does the company offer stock options?", "How long should I boil an egg?", "Who won the World Cup in 2018?", "What time does the canteen open?", "Is there a gym membership?", "How many people live in London?", "What is the pension contribution?", "Write a poem about the sea.", "How do I get a visa for Japan?", "What does the dental insurance cover?", "How many moons does Mars have?", "Where is the nearest train station?", "What is the best book on Roman history?", "How does photosynthesis work?", "What was last year's revenue?", "How many hours does a cat sleep?", "Can you recommend a good restaurant in Paris?", "How do I sort a list in Python?", "What is the referral bonus?", "When is the Christmas party?", "Why is the sky blue?", "How much does a new car cost?"]
zh:
  passages:
    - [年假, "正式员工每年享有10天带薪年假，工作满十年的为15天。未休完的年假可顺延至次年三月底。", ["年假有几天?", "没休完的年假怎么办？", "我一年能休多少天年假", "请问年假可以留到明年吗？"]]
    - [病假, "请病假须在当天上午十点前通知主管，连续三天以上的须提供医院证明。", ["请病假需要医院证明吗？", "生病了怎么请假？", "病假要提前通知谁？", "病假的规定是什么"]]
    - [产假, "女员工生育享有158天产假，配偶享有15天陪产假，期间工资照发。", ["产假有多长？", "陪产假是几天？", "休产假期间发工资吗？", "男员工有没有陪产假"]]
    - [报销, "差旅报销需要发票，应在三十天内通过财务系统提交。超过5000元的须经总监审批。", ["怎么报销？", "报销要发票吗", "报销金额多大需要总监批准？", "发票最晚什么时候提交？"]]
    - [住宿, "出差住宿每晚不超过500元，北京、上海、深圳不超过800元。", ["出差住宿的标准是多少？", "去上海出差酒店能住多少钱的？", "住宿费上限是多少", "在北京住宿一晚最多多少钱？"]]
    - [交通, "出差应乘坐高铁二等座或飞机经济舱，机票须提前七天预订。", ["出差可以坐飞机吗？", "高铁能坐一等座吗？", "机票要提前多久订？", "坐飞机能买什么舱位"]]
    - [远程办公, "每周最多可居家办公两天，须提前一天在系统中申请。", ["可以在家办公吗？", "一周能远程办公几天？", "居家办公怎么申请？", "你好，我下个月要搬家，事情比较多。请问能远程办公吗？"]]
    - [工作时间, "上班时间为九点至十八点，午休一小时。加班可折算为调休。", ["几点上班？", "加班有没有调休？", "午休多长时间", "加班怎么算？"]]
    - [工资, "工资于每月十日发放，遇节假日提前。工资条可在人事系统查询。", ["每个月几号发工资？", "在哪里查工资条？", "工资什么时候到账", "节假日工资会推迟发吗？"]]
    - [试用期, "新员工试用期为三个月，期满考核合格后转正。", ["试用期多久？", "什么时候可以转正？", "新人的试用期是几个月", "转正需要考核吗？"]]
    - [电脑, "入职时配发笔记本电脑，每三年更换一次。设备丢失须在24小时内报告信息部。", ["电脑丢了怎么办？", "笔记本多久换一次？", "入职会发电脑吗", "设备丢失应该找谁？"]]
    - [密码, "密码长度不得少于十四位，邮箱和VPN必须开启双重验证。", ["密码最少要几位？", "VPN需要双重验证吗？", "对密码有什么要求", "邮箱必须开两步验证吗？"]]
    - [培训, "每人每年有6000元培训经费，可用于课程、书籍和行业会议。", ["培训经费有多少？", "买书可以用培训经费吗？", "参加行业会议公司出钱吗", "每年的培训预算是多少？"]]
    - [停车, "地下车库有四十个车位，需在办公应用中按天预约。", ["公司有地方停车吗？", "怎么预约车位？", "车库有多少个车位", "停车要预约吗？"]]
    - [退货, "客户自签收之日起七天内可无理由退货，退款在三个工作日内原路返回。", ["退货期限是几天？", "退款多久能到？", "客户想退货怎么处理", "支持无理由退货吗？"]]
    - [配送, "普通快递三至五天送达，订单满99元免运费。", ["快递几天能到？", "满多少免运费？", "运费怎么算", "配送需要多长时间？"]]
  unanswered:
    ["法国的首都是哪里？", "闰年有多少天？", "可以带宠物来公司吗？", "今天天气怎么样？", "董事长是谁？", "有没有着装要求？", "路由器怎么重置？", "高速公路限速是多少？", "公司有股票期权吗？", "鸡蛋要煮多久？", "2018年世界杯冠军是谁？", "食堂几点开门？", "有健身房吗？", "上海有多少人口？", "公积金比例是多少？", "写一首关于大海的诗。", "去日本的签证怎么办理？", "商业保险包括牙科吗？", "火星有几颗卫星？", "最近的地铁站在哪里？", "推荐一本历史小说", "光合作用的原理是什么？", "去年的营业收入是多少？", "猫一天睡几个小时？", "北京有什么好吃的餐厅？", "Python里怎么给列表排序？", "内部推荐有奖金吗？", "年会是什么时候？", "天空为什么是蓝色的？", "买一辆新车要多少钱？"]
