from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.search.demands import read_demand

TODAY = date(2026, 5, 31)


def read(text):
    return read_demand(text, TODAY, "en")


@pytest.mark.parametrize(
    ("text", "topic", "count"),
    [
        (
            "ten in-depth articles on heat pumps, from the last year, no advertising",
            "heat pumps",
            10,
        ),
        ("Please find me 5 recent papers about CRISPR", "CRISPR", 5),
        ("twenty-five posts on no-code tools", "no-code tools", 25),
        ("I need a dozen articles about Windows 11", "Windows 11", 12),
        ("top 5 heat pump myths", "heat pump myths", 5),
        ("one year of remote work: 3 articles", "one year of remote work", 3),
        ("帮我找十篇关于寒冷地区热泵的深度文章，最近一年，不要广告", "寒冷地区热泵", 10),
        ("近三个月关于热泵的１２篇文章", "热泵", 12),
        ("有关储能的报道 两三篇", "储能", 3),
        ("二十五篇推荐系统的论文", "推荐系统", 25),
        ("no more than 5 articles on the role of news on TikTok", "the role of news on TikTok", 5),
        ("3-5 articles on heat pumps", "heat pumps", 5),
        ("heat pumps, 5 articles, in English only", "heat pumps", 5),
        ("I'm writing a feature on heat pumps and need 8 good articles", "heat pumps", 8),
        (
            "We have a newsletter on energy. Please find six articles on heat pumps in St. Paul. "
            "They should be in-depth.",
            "heat pumps in St. Paul",
            6,
        ),
        ("找三到五篇热泵的文章", "热泵", 5),
        ("我在写一篇关于寒冷地区热泵的报道，需要8篇参考文章", "寒冷地区热泵", 8),
        ("想看看热泵在农村的应用，来5篇", "热泵在农村的应用", 5),
    ],
)
def test_the_topic_and_the_count(text, topic, count):
    assert (read(text).topic, read(text).count) == (topic, count)


@pytest.mark.parametrize(
    "topic",
    [
        "the 2008 financial crisis",
        "the floods in 2021",
        "the last days of Rome",
        "Windows 11 reviews",
        "Formula 1 news",
        "advertising regulation",
        "no-till farming",
        "no fly zones",
        "avoid burnout",
        "the impact of news on markets",
        "living without cars",
        "search engines",
        "深度学习",
        "三体",
        "2008年金融危机",
        "将近三年没有下雨",
    ],
)
def test_a_topic_is_not_taken_for_a_condition(topic):
    assert read(topic).model_dump(exclude_defaults=True) == {
        "text": topic,
        "language": "en",
        "topic": topic,
        "count": 0,
    }


@pytest.mark.parametrize(
    ("words", "since", "until"),
    [
        ("from the last year", "2025-05-31", None),
        ("last year", "2025-01-01", None),
        ("in the past three months", "2026-02-28", None),
        ("last 2 weeks", "2026-05-17", None),
        ("not older than 30 days", "2026-05-01", None),
        ("this year", "2026-01-01", None),
        ("since March 2025", "2025-03-01", None),
        ("published in 2024", "2024-01-01", "2024-12-31"),
        ("between 2023 and 2024", "2023-01-01", "2024-12-31"),
        ("published after 2023 and before 2025-02-10", "2024-01-01", "2025-02-09"),
        ("近三个月", "2026-02-28", None),
        ("最近半年", "2025-11-30", None),
        ("过去7天", "2026-05-24", None),
        ("一年内", "2025-05-31", None),
        ("去年", "2025-01-01", "2025-12-31"),
        ("2025年的", "2025-01-01", "2025-12-31"),
        ("去年以来", "2025-01-01", None),
        ("上个月", "2026-04-01", "2026-04-30"),
        ("2024年以来", "2024-01-01", None),
        ("2025年3月至2025年6月", "2025-03-01", "2025-06-30"),
    ],
)
def test_periods(words, since, until):
    demand = read(f"heat pumps, {words}")
    assert (demand.topic, str(demand.since), str(demand.until)) == ("heat pumps", since, str(until))


def test_what_is_ruled_out():
    demand = read("cars, at least 1,000 words, without ads, excluding Tesla or BYD")
    assert (demand.topic, demand.min_words, demand.no_adverts) == ("cars", 1000, True)
    assert demand.exclude == ("Tesla", "BYD")
    demand = read("2000字以上的电动车文章，不要软文，排除特斯拉和比亚迪")
    assert (demand.topic, demand.min_words, demand.no_adverts) == ("电动车", 2000, True)
    assert demand.exclude == ("特斯拉", "比亚迪")


@pytest.mark.parametrize(
    ("text", "no_adverts", "exclude"),
    [
        ("cars, exclude Tesla", False, ("Tesla",)),
        ("cars except Tesla", False, ("Tesla",)),
        ("cars. Avoid press releases.", False, ("press releases",)),
        ("cars with no ads or press releases", True, ("press releases",)),
        ("cars, no vendor marketing", True, ("vendor marketing",)),
        ("cars，不要广告和特斯拉", True, ("特斯拉",)),
        ("cars 不要广告 不要特斯拉", True, ("特斯拉",)),
    ],
)
def test_what_is_ruled_out_stays_out_of_the_topic(text, no_adverts, exclude):
    demand = read(text)
    assert (demand.topic, demand.no_adverts, demand.exclude) == ("cars", no_adverts, exclude)


PIECES = "ten|0|999999|万万|articles|on|the last|years|since|2025-13-45|Feb 31 2025|no|,|"
PIECES += "近|个月|年|篇|不要|(|."


@given(
    st.lists(st.sampled_from(PIECES.split("|")) | st.text(max_size=5)), st.sampled_from(["", " "])
)
def test_any_demand_leaves_a_topic(pieces, joint):
    demand = read(joint.join(["pumps", *pieces]))
    assert demand.topic and demand.count >= 0
