"""The cheap rules, which come before any model."""

import re

from .models import MAX_TEXT, Demand, Hit, Why
from .policy import Policy
from .text import first_held, words

_LABEL = "sponsored|advertisement|ad|promoted|广告|(?:商业)?推广|赞助"
_MARKED_AS_ADVERT = re.compile(
    rf"[\[【(（](?:{_LABEL})[\]】)）]|^(?:{_LABEL}) ?(?:[:：|｜丨]|$)", re.IGNORECASE | re.MULTILINE
)
# Further down, such a label marks the place of an advertisement in an honest article.
_OPENING = 30


def broken_rule(hit: Hit, demand: Demand, policy: Policy, *, final: bool) -> Why | None:
    """Until it is `final`, the article's page may yet give a date and a text."""
    if hit.published:
        if hit.published < (demand.since or hit.published):
            return "period"
        if hit.published > (demand.until or hit.published):
            return "period"
    elif final and (demand.since or demand.until) and not policy.keep_undated:
        return "undated"
    whole = f"{hit.title}\n{hit.account}\n{hit.summary}\n{hit.text}"
    # An article may well mention what the demand leaves out. It must not be about it.
    if first_held(policy.blocked_words, whole) or first_held(demand.exclude, hit.title):
        return "blocked"
    # Articles on "buy now, pay later" cannot help saying it.
    pitches = (phrase for phrase in policy.advert_words if not first_held([phrase], demand.topic))
    if demand.no_adverts and (
        _MARKED_AS_ADVERT.search(f"{hit.title}\n{hit.body[:_OPENING]}.")
        or first_held(pitches, whole)
    ):
        return "advert"
    # The policy's least length is against teasers and error pages, which collections do not have.
    least = max(demand.min_words, 0 if hit.source_ref else policy.min_words)
    # A text that was cut for its length is long enough.
    if final and 0 < len(hit.text) < MAX_TEXT and len(words(hit.text)) < least:
        return "short"
    return None
