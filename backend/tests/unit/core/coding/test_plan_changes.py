import random
from collections import Counter
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.coding.org.changes import Change, changed
from core.coding.org.plan import Plan
from core.coding.source import TextFile
from support.org_files import SAVED_AS, org_text

PLAN = (
    "#+TITLE: Mine  \n\n* Store [1/3]  :db:\nKeep it small.\n- [X] Open\n- [ ] Load\n  from disk\n"
    "- [ ] Save\n\n* CLI [0%]\n- [ ] Parse\n\n* Notes\nNothing to do here.\n"
)


def plan(text):
    return Plan(TextFile.of(text.encode()))


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("change", "edits"),
    [
        (("reword", "Store/Load", ["Read"]), {"] Load": "] Read"}),
        (("reword", "store", ["Disk"]), {"* Store [1/3]  :db:": "* Disk [1/3] :db:"}),
        (("split", "Save", ["Write", "Sync"]), {"] Save": "] Write\n- [ ] Sync", "1/3": "1/4"}),
        (("drop", "Store/Load"), {"- [ ] Load\n  from disk\n": "", "1/3": "1/2"}),
        (("drop", "CLI/Parse"), {"* CLI [0%]\n- [ ] Parse\n\n": ""}),
        (
            ("move", "Store/Load"),
            {"- [ ] Load\n  from disk\n- [ ] Save": "- [ ] Save\n- [ ] Load\n  from disk"},
        ),
        (
            ("move", "Store/Save", [], "CLI/Parse"),
            {"- [ ] Save\n": "", "- [ ] Parse": "- [ ] Save\n- [ ] Parse", "1/3": "1/2"},
        ),
        (
            ("move", "CLI", [], "Store"),
            {"* CLI [0%]\n- [ ] Parse\n\n": "", "* Store": "* CLI [0%]\n- [ ] Parse\n\n* Store"},
        ),
    ],
)
def test_every_other_byte_stays(change, edits, save):
    expected = PLAN
    for old, new in edits.items():
        expected = expected.replace(old, new)
    asked = Change(**dict(zip(Change.model_fields, change, strict=False)))
    after, unmade = changed(Plan(TextFile.of(save(PLAN))), [asked])
    assert (after.source.encode(), unmade) == (save(expected), [])


def test_a_change_that_does_not_fit_is_given_back():
    changes = [
        Change(action="drop", task="Nothing like it"),
        Change(action="split", task="Store", titles=["a", "b"]),
        Change(action="move", task="Store/Load", before="Nowhere"),
    ]
    after, unmade = changed(plan(PLAN), changes)
    assert (after.source.text, unmade) == (PLAN, changes)


@given(st.integers(), st.sampled_from(["reword", "split", "drop", "move"]))
def test_no_change_loses_or_ticks_another_task(seed, action):
    before = plan(org_text(dice := random.Random(seed)))
    if not (waiting := [task for task in before.tasks if not task.done]):
        return
    task, other = dice.choice(waiting), dice.choice(waiting)
    titles = {"reword": ["New"], "split": ["New", "Newer"]}.get(action, [])
    change = Change(action=action, task=task.id, titles=titles, before=other.id)
    after, _ = changed(before, [change])
    kept = [t.path[-1] for t in waiting if t is not task or action == "move"]
    now = [t.path[-1] for t in plan(after.source.text).tasks if not t.done]
    assert not Counter(kept + titles) - Counter(now)


def test_a_repeating_task_stays_open_and_moves_on():
    today = date.today()
    before = plan(f"* Chores\n** TODO Rotate keys\nSCHEDULED: <{today} +1w>\n** TODO Sweep\n")
    after = before.ticked(before.first_open)
    assert "** TODO Rotate keys" in after.source.text and "LAST_REPEAT" in after.source.text
    assert f"<{today + timedelta(7)} " in after.source.text
    assert after.first_open.id == "Chores/Sweep"
