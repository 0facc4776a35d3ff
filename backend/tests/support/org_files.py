"""Org files made at random, and the ways that people save a file."""

import codecs

TITLES = ["Parse", "写测试", "a/b", "Parse", "Use =[1/2]= here", "See [[1/2]]", "term :: text"]
COOKIES = ["", "", " [/]", " [%]", " [7/9]", " [0/0] [3%]"]
ASIDES = [
    ["A remark."],
    [""],
    ["", ""],
    ["#+begin_src org", "- [ ] not a task [0/1]", "#+end_src"],
    ["#+BEGIN_EXAMPLE", "- [X] nor this", "#+END_EXAMPLE"],
    [":LOGBOOK:", '- State "DONE" from "TODO"', ":END:"],
    [": - [ ] fixed width [0/1]"],
    ["# - [ ] a comment [0/1]"],
    ["#+begin_src"],
]
SAVED_AS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "unended": lambda text: text.removesuffix("\n").encode(),
    "gbk": lambda text: text.replace("\n", "\r\n").encode("gbk"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


def org_text(dice):
    lines, level = dice.choice([[], ["#+TODO: TODO NEXT(n) | DONE DROPPED"]]), 0
    for _ in range(dice.randint(1, 4)):
        level = dice.randint(1, level + 1)
        state = dice.choice(["", "", "TODO ", "DONE ", "NEXT [#A] "])
        tags = dice.choice(["", "   :work:"])
        lines.append(
            f"{'*' * level} {state}计划 {dice.choice(TITLES[:3])}{dice.choice(COOKIES)}{tags}"
        )
        if data := dice.choice(
            [None, None, None, "todo", "checkbox", "recursive", "todo recursive"]
        ):
            lines += [":PROPERTIES:", f":COOKIE_DATA: {data}", ":END:"]
        if dice.random() < 0.2:
            name = dice.choice([(":NOTES:", ":END:"), ("#+begin_quote", "#+end_quote")])
            lines += [name[0], f"- [{dice.choice(' X')}] counted, but no task", name[1]]
        lines += _items(dice, dice.choice(["", "  "]), 0)
    return "\n".join(lines) + "\n"


def _items(dice, indent, depth):
    bullet, lines = dice.choice(["-", "+", "1.", "2)", *("*" * bool(indent))]), []
    inner = dice.choice([f"{indent}   ", "\t" * (len(indent.expandtabs()) // 8 + 1)])
    for _ in range(dice.randint(0, 3)):
        counter = dice.choice(["", "", "", "[@3] "])
        box = dice.choice(["[ ] ", "[ ] ", "[ ] ", "[X] ", "[X] ", "[-] ", "[x] ", ""])
        title = dice.choice(TITLES)
        lines.append(f"{indent}{bullet} {counter}{box}{title}{dice.choice(COOKIES)}")
        if depth < 2 and dice.random() < 0.4:
            lines += _items(dice, inner, depth + 1)
        elif dice.random() < 0.3:
            aside = dice.choice(ASIDES[: None if depth == 0 else 2])
            lines += [line and inner + line for line in aside]
    return lines
