"""Model-written pages: junk of each kind, and articles that come close to it."""

JUNK = [
    (
        "gambling",
        "澳门威尼斯人娱乐城_真人百家乐官网\n"
        "欢迎光临，注册送彩金，首存即送，真人视讯、电子游艺、体育投注应有尽有，信誉第一，秒速提款。",
    ),
    (
        "gambling",
        "澳門威尼斯人娛樂城_真人百家樂官網\n"
        "歡迎光臨，註冊送彩金，首存即送，真人視訊、電子遊藝、體育投注應有盡有，信譽第一，秒速提款。",
    ),
    (
        "gambling",
        "Best Online Casino: Free Spins\n"
        "Claim your welcome bonus at our live casino. No deposit needed, and 200 free spins on top slots.",
    ),
    (
        "adult",
        "国产精品久久久_无码中文字幕在线观看\n"
        "每日更新成人视频，日韩无码、国产自拍、人妻熟女免费在线观看，高清无码不卡。",
    ),
    (
        "adult",
        "Free Porn Videos, HD Porn Tube\n"
        "Watch free porn and xxx videos with the hottest pornstars. New porn movies daily.",
    ),
    (
        "stuffed",
        "Cheap Leather Boots | Cheap Leather Boots Sale | Cheap Leather Boots\n"
        + "Get cheap leather boots here. " * 12,
    ),
    ("error", "404 Not Found\nThe page you are looking for could not be found. Return to the home page."),
    ("error", "404错误\n抱歉，您访问的页面不存在或已被删除，请返回首页。"),
    ("parked", "This domain is for sale\nBuy this domain today. Make an offer to the domain owner."),
    ("parked", "该域名正在出售\n此域名可以转让，如需购买该域名请联系我们。"),
    ("login", "Please log in\nYou must be logged in to view this page. Forgot your password?"),
    ("login", "提示信息\n抱歉，您尚未登录，请先登录后才能继续浏览。忘记密码？"),
]

ARTICLES = [
    "Lawmakers tighten the rules for online casinos\n"
    "The legislature passed a bill on Tuesday that bans the welcome bonus and limits free spins. The regulator said "
    "that gambling addiction had doubled in a decade, and a court has already fined two operators. Prosecutors expect "
    "more cases, since police found that betting sites had taken money from children. A study by researchers at the "
    "state university is due in the spring, and the law will be reviewed once it is published.",
    "警方侦破跨境网络赌博案\n"
    "记者从公安机关获悉，警方近日侦破一起跨境网络赌博案件，抓获犯罪嫌疑人三十余名。经查，该团伙开设赌场，以百家乐、体育投注等"
    "方式招揽赌客，涉案金额巨大。检察院已依法提起公诉，法院将择期审理。民警提醒，参与网络赌博属于违法行为，市民应当远离。",
    "Talking to teenagers about sexual health\n"
    "Doctors say that sex education works best when it starts early. Patients often wait until symptoms of an "
    "infection appear before they ask about contraception, and researchers have found that many learn about sex from "
    "porn. A frank talk at home, followed by a visit to the clinic, makes treatment and prevention far easier.",
    "青春期性健康教育不可回避\n"
    "医生表示，不少患者因为缺乏性知识，在出现感染症状后才来医院治疗。专家建议学校开设性教育课程，讲清避孕和预防疾病的方法，"
    "帮助青少年正确看待性行为，远离色情信息。研究显示，接受过系统教育的学生更懂得保护自己，也更愿意同家长沟通。",
]
