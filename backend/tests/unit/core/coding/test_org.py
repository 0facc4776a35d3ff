import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.coding.org.outline import COOKIE
from core.coding.org.plan import Bookmark, Plan, task_text
from core.coding.source import TextFile
from core.errors import UsageError
from support.org_files import SAVED_AS, org_text


def plan(text):
    return Plan(TextFile.of(text.encode()))


def waiting(text):
    return [task.id for task in plan(text).tasks if not task.done]


def tick(text):
    return (before := plan(text)).ticked(before.first_open).source.encode().decode()


def without_state(line):
    return re.sub(r"\[[ Xx-]\]|(?:TODO|NEXT|WAIT|DONE) ", "", COOKIE.sub("", line))


def check_every_tick(data):
    before = Plan(TextFile.of(data))
    assert before.source.encode() == data
    for number, task in enumerate(before.tasks):
        if task.done:
            continue
        after = before.ticked(task)
        old, new = before.source, TextFile.of(after.source.encode())
        assert (new.ends, new.codec, new.mark) == (old.ends, old.codec, old.mark)
        own = {line for node in (task.node, *task.node.ancestors()) for line in node.prose}
        for line, (was, now) in enumerate(zip(old.lines, new.lines, strict=True)):
            assert was == now or (line in own and without_state(was) == without_state(now))
        expected = [(t.id, t.done or n == number) for n, t in enumerate(before.tasks)]
        assert [(t.id, t.done) for t in after.tasks] == expected


def test_real_files_change_only_in_a_box_and_its_cookies(test_data):
    files = sorted((test_data / "org").glob("*.org"))
    assert files
    for file in files:
        check_every_tick(file.read_bytes())


@given(st.integers(), st.sampled_from(list(SAVED_AS.values())))
def test_any_file_changes_only_in_a_box_and_its_cookies(seed, save):
    check_every_tick(save(org_text(random.Random(seed))))


@given(st.text("*-+ \t\r\n[]Xx/%:#1.aé中\x0c\u2028", max_size=60))
def test_any_text_is_written_back(text):
    assert plan(text).source.encode() == text.encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("* 主任务A [/]\n- [ ] A1\n- [ ] A2\n", "* 主任务A [1/2]\n- [X] A1\n- [ ] A2\n"),
        ("* A [%]  :x:\n+ [X] a\n+ [-] b\n+ [ ] c", "* A [66%]  :x:\n+ [X] a\n+ [X] b\n+ [ ] c"),
        (
            "- [ ] A [/]\n\t1) [@3] [ ] a\n\t2) [ ] b\n",
            "- [-] A [1/2]\n\t1) [@3] [X] a\n\t2) [ ] b\n",
        ),
        ("* A [/]\n- [-] a\n  * [ ] b\n", "* A [1/1]\n- [X] a\n  * [X] b\n"),
        ("* A [/]\n- [x] a\n- [ ] b\n", "* A [1/2]\n- [x] a\n- [X] b\n"),
        ("* A [/]\n** TODO [#A] a :t:\n** TODO b\n", "* A [1/2]\n** DONE [#A] a :t:\n** TODO b\n"),
        ("#+TODO: 待办(t) | 完成\n* A\n** 待办 a\n", "#+TODO: 待办(t) | 完成\n* A\n** 完成 a\n"),
        ("* 待办事项\n** 任务1\n** 任务2\n", "* 待办事项\n** DONE 任务1\n** 任务2\n"),
        ("* [ ] 0.8.0\n- a note\n", "* [X] 0.8.0\n- a note\n"),
        ("* A [9/9]\n* B =[0/1]= [/]\n- [ ] b\n", "* A [9/9]\n* B =[0/1]= [1/1]\n- [X] b\n"),
        ("* A [/]\r- [ ] a\r", "* A [1/1]\r- [X] a\r"),
    ],
)
def test_ticks(before, after):
    assert tick(before) == after


@pytest.mark.parametrize(
    ("data", "cookie"), [("", "[0/1]"), ("recursive", "[1/3]"), ("todo", "[/]")]
)
def test_cookie_data(data, cookie):
    text = f"* A [/]\n:PROPERTIES:\n:COOKIE_DATA: {data}\n:END:\n- [ ] a\n  - [ ] b\n  - [ ] c\n"
    assert tick(text).startswith(f"* A {cookie}\n")


def test_what_is_a_task():
    text = """* Plan
** In/out [/]
#+begin_src org
- [ ] in a block
#+end_src
:LOGBOOK:
- [ ] in a drawer
:END:
- [ ] Edit src/a.py
- [ ] Edit src/a.py
- [ ]
-[ ] no space
** DONE Given up [/]
- [ ] left open
** COMMENT Later
- [ ] commented
** Notes
Some prose.
"""
    assert waiting(text) == ["In\\/out/Edit src/a.py", "In\\/out/Edit src/a.py #2"]


@pytest.mark.parametrize(
    ("before", "main", "after"),
    [
        ("", "B", "* B [0/1]\n- [ ] n\n"),
        ("* A [%]\r\n- [ ] a", "B", "* A [%]\r\n- [ ] a\r\n\r\n* B [0%]\r\n- [ ] n"),
        (
            "* A [1/1]\n1. [X] a\n   more\n\n* Z\n",
            "a",
            "* A [1/2]\n1. [X] a\n   more\n2. [ ] n\n\n* Z\n",
        ),
        ("* A [/]\n** TODO a\ntext\n* Z\n", "A", "* A [0/2]\n** TODO a\ntext\n** TODO n\n* Z\n"),
        ("- [X] A\n  + [X] a\n", "A", "- [-] A\n  + [X] a\n  + [ ] n\n"),
        ("- [ ] A\n  - [ ] a\n", "B", "- [ ] A\n  - [ ] a\n- [ ] B [0/1]\n  - [ ] n\n"),
        (
            "* P\n** A [/]\n- [ ] a\n* Z\n",
            "B",
            "* P\n** A [/]\n- [ ] a\n** B [0/1]\n- [ ] n\n* Z\n",
        ),
        ("* DONE A\n- [X] a\n", "A", "* DONE A\n- [X] a\n\n* A [0/1]\n- [ ] n\n"),
        ("* A [/]\n- [ ] N\n", "A", "* A [/]\n- [ ] N\n"),
    ],
)
def test_new_tasks_follow_the_manner_of_the_file(before, main, after):
    assert plan(before).extended(main, ["n"]).source.encode().decode() == after


PIECES = [
    "\n* ",
    "\r",
    "- [X] ",
    "[1/2]",
    "[@3]",
    "DONE ",
    "COMMENT ",
    " :ARCHIVE:",
    " :: ",
    "[#A]",
]
PIECES += [
    "#+begin_src",
    ":END:",
    "\0",
    "\x1b",
    "\u2028",
    "\ud800",
    "word",
    "字",
    " ",
    "/",
    "[",
    "]",
]
model_text = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(st.integers(), model_text.filter(task_text), model_text.filter(task_text))
def test_no_title_breaks_the_structure(seed, main, subtask):
    before = plan(org_text(random.Random(seed)))
    after = Plan(TextFile.of(before.extended(main, [subtask]).source.encode()))
    known = [(task.path, task.done) for task in before.tasks]
    (new,) = [task for task in after.tasks if (task.path, task.done) not in known]
    assert (new.path[-1], new.done) == (task_text(subtask), False)
    assert [(task.path, task.done) for task in after.tasks if task is not new] == known


@pytest.mark.parametrize(
    ("edited", "found"),
    [
        ("* B\n- [ ] Test\n* A\n- [ ] Add parser\n- [ ] Test\n", "A/Test"),
        ("* Renamed\n- [ ] Add parser\n- [ ] Test\n* B\n- [ ] Test\n", "Renamed/Test"),
        ("* A\n- [ ] Test the parser\n* B\n- [ ] Test\n", "A/Test the parser"),
        ("* A\n- [ ] Tests\n* B\n- [ ] Test\n", "A/Tests"),
        ("* A\n- [ ] Add parser\n* B\n- [ ] Test\n", None),
        ("* A\n- [ ] Add parser\n* B renamed\n- [ ] Test\n", None),
        ("* A\n- [ ] Add parser\n- [ ] Deploy\n* B\n- [ ] Test\n", None),
        ("* A\n- [ ] Test one\n- [ ] Test two\n* B\n- [ ] Test\n", None),
        ("* A\n- [ ] Test\n  - [ ] Unit\n* B\n- [ ] Test\n", None),
    ],
)
def test_a_task_is_found_again_only_beyond_doubt(edited, found):
    before = plan("* A\n- [ ] Add parser\n- [ ] Test\n* B\n- [ ] Test\n")
    task = Bookmark.of(before, before.tasks[1]).find(plan(edited))
    assert (task and task.id) == found


@pytest.mark.parametrize(
    ("boxes", "found"), [("X  ", 1), ("XX ", 1), ("  ", 0), (" X ", 1), ("X ", None)]
)
def test_tasks_of_one_title(boxes, found):
    def twins(boxes):
        return plan("* A\n" + "".join(f"- [{box}] Test\n" for box in boxes))

    task = Bookmark.of(before := twins("X  "), before.tasks[1]).find(twins(boxes))
    assert (task and task.twin) == found


def test_limits_and_encodings_are_named():
    with pytest.raises(UsageError, match="over 40 levels deep, at line 41"):
        plan("".join(f"{' ' * depth}- [ ] a\n" for depth in range(2000)))
    with pytest.raises(UsageError, match='GBK, which cannot hold "🚀"'):
        Plan(TextFile.of("* 计划任务\n".encode("gbk"))).extended("A", ["🚀"]).source.encode()


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("* A\n** a\nUse csv.\n** b\n", ["A/a", "A/b"]),
        ("* A\n** a\n** b\n- use csv\n", ["A/a", "A/b"]),
        ("* A\n** a\n*** x\n** b\n", ["A/a/x", "A/b"]),
        ("* A [/]\n** TODO a\n** Why\nA text.\n", ["A/a"]),
        ("* A\n** a\n- [ ] x\n** Ideas\n* Notes\n** Why\nA text.\n", ["A/a/x"]),
    ],
)
def test_no_bare_heading_is_lost_for_what_is_under_it_or_beside_it(text, tasks):
    assert (waiting(text), waiting(tick(text))) == (tasks, tasks[1:])


def test_boxes_in_headings_are_counted():
    assert tick("* A [0/2]\n** - [ ] a\n** [ ] b\n") == "* A [1/2]\n** - [X] a\n** [ ] b\n"
