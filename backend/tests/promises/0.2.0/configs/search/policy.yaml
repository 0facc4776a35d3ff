# yaml-language-server: $schema=../schemas/search-policy.schema.json
# How much a search looks for, what it keeps, and what it may spend.
# A copy in the config folder needs only the keys that it changes.

target_count: 10 # articles, unless the demand names a number

# Searching. A gate that is not satisfied starts another round.
max_rounds: 3
queries_per_round: 6
pages_per_round: 3 # for each query and source
candidate_ratio: 1.0 # search_completeness wants this many candidates for each article asked for
candidates_per_round: 60 # the best matches are read and judged; the rest wait for the next round

# Rules, which cost no model call. A Chinese character counts as a word.
min_words: 15 # for an article from the web
max_age_days: null # unless the demand names a period
keep_undated: true # under a period, an article with no date is kept, and ranked lower
blocked_words: []
# Blocked too, when the demand asks for no advertising.
advert_words: [
  sponsored content, sponsored post, paid partnership, advertorial, promo code, discount code,
  coupon code, buy now, order now, limited time offer,
  本文为广告, 赞助内容, 限时优惠, 限时特价, 立即购买, 立即抢购, 扫码购买, 扫码下单, 领取优惠券,
]
duplicate_similarity: 0.8 # the share of their phrases that two copies have in common

# Judging and ranking.
batch_size: 10 # articles in one model call
min_relevance: 0.6 # where a model judged the article
min_match: 0.6 # where only its words were matched
account_weight: 0.1 # the share of the score that goes by the account's earlier articles
max_account_share: 0.4 # of a shortlist, unless other accounts have too few articles to fill it

# At any of these limits the search ends with what it has.
timeout_seconds: 300
max_model_calls: 40
max_tokens: null
max_cost_usd: null

# Fetching.
concurrency: 8
requests_per_second: 4 # to one host
fetch_timeout_seconds: 15
max_fetch_mb: 10 # after decompression
