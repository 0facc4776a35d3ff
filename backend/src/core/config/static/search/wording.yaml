# What a search tells its user.

notices:
  en:
    language: English
    found: Found {found} of the {wanted} articles asked for.
    short: "{lacking} of the {wanted} articles asked for were not found."
    too_many: A shortlist holds at most {limit} articles, and {asked} were asked for.
    out_of_time: The time limit of {seconds} s cut the search short.
    out_of_budget: "The search stopped using its model. {why}"
    out_of_rounds: The search stopped at its limit of {rounds} rounds.
    out_of_leads: The sources had nothing more for these queries.
    left_out: "Left out: {counts}."
    source_failed: 'The source "{name}" failed: {error}.'
    unread: "The pages of {count} of the candidates could not be read: {error}."
    no_analysis: "The model gave no usable analysis, so rules read the demand. {why}"
    no_queries: "The model gave no usable queries, so the topic's own words were searched. {why}"
    no_verdicts: "The model gave no usable verdict on {count} of the candidates, so their words were matched instead. {why}"
    small_model: >-
      This model is too small to judge articles or to translate, so they were chosen by how their
      words match the topic.
    some_undated: No date is known for {count} of the articles, so they may be from outside the period.
    matched: "Matched on the topic's words: “{quote}”"
    matched_by_source: Its source scores it {percent}% for the topic.
    no_reason: The model rated it {percent}% relevant, and gave no reason.
    summary_only: Only its summary could be read.
    dropped_period: "{count} from outside the period"
    dropped_undated: "{count} with no date"
    dropped_short: "{count} too short"
    dropped_blocked: "{count} with a blocked word"
    dropped_advert: "{count} advertising"
    dropped_gone: "{count} no longer online"
    dropped_duplicate: "{count} duplicate"
    dropped_irrelevant: "{count} not relevant enough"
    dropped_unjudged: "{count} not examined"
    dropped_shown: "{count} shown before"
    dropped_muted: "{count} from muted accounts"
    dropped_rejected: "{count} rejected by an editor"
    dropped_stage: "{count} taken out by a stage of your own"
    unexamined: "{count} of the {total} entries were never examined. The best matches went first; candidates_per_round says how many."
    sources_failed: "These sources failed, and may have had more: {names}."
    gate_unmet: The gate "{name}" was not passed.
    accounts: Accounts
    account: "{name} (articles: {articles}, searches: {searches})"
    missing: Missing
    warnings: Warnings
  zh:
    language: Chinese
    found: 需要 {wanted} 篇，找到 {found} 篇。
    short: 需要 {wanted} 篇，还缺 {lacking} 篇。
    too_many: 清单最多 {limit} 篇，需求为 {asked} 篇。
    out_of_time: 已到 {seconds} 秒的时间上限，搜索提前结束。
    out_of_budget: 预算已用完，搜索不再调用模型。{why}
    out_of_rounds: 已达到 {rounds} 轮的搜索上限。
    out_of_leads: 各来源对这些查询已没有更多结果。
    left_out: 已排除：{counts}。
    source_failed: 来源“{name}”出错：{error}。
    unread: 有 {count} 篇候选文章的页面无法读取：{error}。
    no_analysis: 模型没有给出可用的需求分析，已改用规则解析。{why}
    no_queries: 模型没有给出可用的查询，已改用主题原词搜索。{why}
    no_verdicts: 模型没有对 {count} 篇候选文章给出可用的判断，已改用词语匹配。{why}
    small_model: 当前模型太小，无法判断相关性或翻译，文章按与主题的词语匹配程度选出。
    some_undated: 有 {count} 篇文章日期不明，可能不在所要求的时间范围内。
    matched: 与主题词匹配：“{quote}”
    matched_by_source: 来源给出的主题相关度为 {percent}%。
    no_reason: 模型给出的相关度为 {percent}%，未说明理由。
    summary_only: 只读取到摘要。
    dropped_period: 不在时间范围内 {count} 篇
    dropped_undated: 没有日期 {count} 篇
    dropped_short: 过短 {count} 篇
    dropped_blocked: 含屏蔽词 {count} 篇
    dropped_advert: 广告 {count} 篇
    dropped_gone: 已下线 {count} 篇
    dropped_duplicate: 重复 {count} 篇
    dropped_irrelevant: 相关度不足 {count} 篇
    dropped_unjudged: 未及查看 {count} 篇
    dropped_shown: 之前已展示 {count} 篇
    dropped_muted: 来自已屏蔽账号 {count} 篇
    dropped_rejected: 已被编辑否决 {count} 篇
    dropped_stage: 被自定义阶段排除 {count} 篇
    unexamined: 共 {total} 个条目，其中 {count} 个未查看。最匹配的优先查看，数量由 candidates_per_round 决定。
    sources_failed: 以下来源出错，可能还有更多文章：{names}。
    gate_unmet: 未通过关卡“{name}”。
    accounts: 账号
    account: "{name}（{articles} 篇，{searches} 次搜索）"
    missing: 缺失
    warnings: 提示
