"""The English and Chinese words by which facts are judged, each list as a regular expression.

A word that is missing here mostly costs a finding, and seldom causes one.
"""


def _any_of(words: str) -> str:
    """`_` stands for a space."""
    return "(?:" + "|".join(sorted(words.split(), key=len, reverse=True)).replace("_", " ") + ")"


NEUTRAL = _any_of("""
    memory memories md notes? facts? users? profile about me my the and of preferences? prefs general misc miscellaneous
    other personal basics? info information details? important core long term key context background overview summary
    shared team-context lessons? learned learnings decisions? things to remember know index
    记忆 长期 核心 笔记 事实 用户 资料 档案 画像 关于 我 的 与 和 偏好 喜好 基本 个人 信息 其他 杂项 重要 背景 概况 经验
    教训 决定 决策
""")
"""A title made of these does not say whom or what its lines are about."""

TOPIC = _any_of("""
    work job career home house housing life lifestyle health medical food diet travel finances? money routines? habits?
    schedule tools? tooling setup environment config configuration settings tech stack coding development dev
    engineering infra infrastructure ops operations support billing pricing sales product company business
    polic(?:y|ies) rules conventions communication style workflow hobbies interests people contacts? projects devices
    accounts
    工作 职业 生活 居住 健康 饮食 出行 旅行 财务 习惯 作息 日程 工具 设置 配置 环境 技术 开发 研发 运维 客服 销售 产品
    公司 政策 规则 规范 沟通 风格 人物 联系人 联系方式 项目 设备 账号
""")
"""A title made of these only sorts its lines. A line under it may repeat one that is under no title."""

PAST = _any_of("""
    archived? archives old former previous past history historical logs? changelog journal diary transcripts? examples?
    templates? drafts? options alternatives candidates
    归档 存档 历史 以前 过去 日志记录 日记 流水 示例 模板 草稿 备选
""")
"""A title with one of these holds nothing that is meant to be true today."""

PERSONAL = _any_of("""
    time_?zone tz birthday birthdate date_of_birth age city country hometown residence employer company job job_title
    role occupation manager boss landlord wife husband spouse partner pronouns nickname editor ide shell os browser
    language locale currency theme diet height weight size blood_type rent salary dentist doctor gp bank car
    时区 生日 出生日期 年龄 城市 居住地 老家 籍贯 公司 单位 职位 职业 领导 上司 老板 房东 妻子 丈夫 老婆 老公 称呼 昵称
    编辑器 操作系统 浏览器 语言 母语 身高 体重 鞋码 血型 房租 工资 月薪
""")
"""Someone has one of each."""

FIELD = _any_of("""
    name e-?mail phone number address location status state priority owner lead budget price cost fee deadline due_date
    venue host hostname ip port url path version branch region limit timeout window threshold quota password pin code
    姓名 名字 名称 邮箱 电话 手机号 号码 地址 地点 状态 优先级 负责人 预算 价格 费用 截止日期 期限 主机 端口 路径 版本
    分支 上限 超时 密码
""")
"""Anything may have one of each, so the titles say whose it is."""

IDENTITY = _any_of("name title id host hostname date who person 姓名 名字 名称 标题 编号 日期")
"""A record begins with such a key."""

THE_ONE = _any_of("""
    favou?rite preferred default primary main current max maximum min minimum total next
    默认 首选 最喜欢 最爱 当前 目前 主力 最大 最小 最高 最低 总
""")
"""There is only one `default` anything."""

MANY = _any_of("""
    todo task action item note fact idea decision lesson learning insight reminder user assistant tip hint warning
    caution important rule step example eg q a question answer pro con good bad do don't avoid never always like dislike
    love hate prefer preference hobby interest skill goal allergy allergie medication symptom issue bug error problem
    fix fixed risk cause solution workaround result option alternative feature link source reference ref see related tag
    quote book film movie song album show game podcast article paper recipe restaurant gift trip visited read watched
    met event meeting friend colleague coworker teammate classmate neighbou?r sister brother sibling cousin aunt uncle
    son daughter child kid pet client customer member contact attendee guest author project tool file command input
    output update added changed removed done use try check test before after yes no true false
    待办 任务 备注 注意 提示 提醒 规则 步骤 例如 示例 问 答 问题 优点 缺点 喜欢 不喜欢 讨厌 偏好 爱好 兴趣 技能 目标
    过敏 忌口 症状 风险 原因 方案 结果 结论 决定 经验 教训 想法 灵感 链接 来源 参考 标签 书 电影 歌 游戏 餐厅 礼物 朋友
    同事 同学 邻居 室友 姐姐 妹妹 哥哥 弟弟 孩子 宠物 客户 成员 联系人 项目 工具 文件 命令 输入 输出 更新 新增 修复 用户
    助手
""")
"""One can have any number of these, so they are no keys."""

ONE_OF_SEVERAL = _any_of("""
    also another too can could may might sometimes often supports? includes? likes? loves? enjoys? wants? e\\.g
    for_example such_as try either
    也 还 另 可以 可能 有时 经常 偶尔 支持 包括 包含 (?<!最)喜欢 想 例如 比如
""")
"""A sentence with one of these leaves room for others like it."""

HAPPENED = _any_of("""
    was(?!_born) were had did went ran met saw got took made bought sold paid spent sent wrote ate drank slept swam rode
    drove flew won lost found gave left came built broke today yesterday tonight last_(?:night|week|month|year) used_to
    了 (?<![超通不经跳])过(?![敏期程滤]) 曾 以前 之前 今天 昨天 今晚 昨晚 上周 上个月 去年
""")
"""A sentence with one of these tells of an event, and there can be many."""

HAS_ONE = _any_of("""
    lives?_in living_in resides_in based_in located_in works_at works_for employed_(?:at|by) reports_to married_to
    born_in studies_at banks_with drives_an? hosted_(?:on|at|in|by) deployed_(?:on|to) runs_on stored_in owned_by led_by
    managed_by defaults_to goes_by (?:is|be)_(?:called|named)
""")
"""The name after one of these is the only one."""
HAS_ONE_ZH = _any_of("居住在 住在 定居在 就职于 任职于 就读于 出生于 出生在 位于 部署在 托管在 汇报给 名叫")

EQUALS = _any_of("""
    is are costs? expires? starts? begins? scheduled held ends? renews? due weighs earns born defaults set limited
    capped listens
""")
"""The number or date after one of these is the only one."""

UNIT = _any_of("""
    ms s secs? seconds? mins? minutes? h hrs? hours? days? weeks? months? years? business working mg g kg lbs? ml l cm m
    km miles? [kmgt]i?b eur euros? usd dollars? gbp pounds? chf cny rmb yuan percent times characters words lines tokens
    requests people employees seats users reviewers approvals
""")
UNIT_ZH = _any_of("""
    毫秒 秒 分钟 小时 天 周 星期 个 年 岁 毫克 克 公斤 斤 毫升 升 厘米 米 公里 平米 元 块 万 美元 欧元 折 次 人 名 位 字
    行 条 台 只 片
""")

MONTH = _any_of("""
    Jan(?:uary)? Feb(?:ruary)? Mar(?:ch)? Apr(?:il)? May June? July? Aug(?:ust)? Sep(?:t|tember)? Oct(?:ober)?
    Nov(?:ember)? Dec(?:ember)?
""")
WEEKDAY = "(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)days?)"
WEEKDAY_ZH = "(?:周|星期|礼拜)[一二三四五六日天]"
