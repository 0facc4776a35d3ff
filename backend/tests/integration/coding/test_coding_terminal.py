"""`crewyard code` on a real terminal."""

import os
import sys

import pexpect
import pyte
import pytest

from support.coding import DIAGRAM, PLAN, git, replacing
from support.crews import edit
from support.diagrams import WITH_CACHE
from support.model_server import Reply


class Terminal:
    def __init__(self, project):
        self.screen = pyte.Screen(100, 60)
        environment = {**os.environ, "TERM": "xterm-256color"}
        environment.pop("NO_COLOR", None)
        arguments = ["-m", "crewyard", "code", "--project", str(project)]
        self.child = pexpect.spawn(
            sys.executable, arguments, env=environment, dimensions=(60, 100), encoding="utf-8"
        )
        self._stream = pyte.Stream(self.screen)
        self.opening = self.until("code> ")

    def until(self, text):
        self.child.expect_exact(text, timeout=90)
        self._stream.feed(self.child.before + self.child.after)
        return "\n".join(line.rstrip() for line in self.screen.display)

    def say(self, message, until="code> "):
        self.screen.reset()
        self.child.sendline(message)
        return self.until(until)

    def colour_of(self, text):
        row = next(n for n, line in enumerate(self.screen.display) if line.startswith(text))
        return self.screen.buffer[row][0].fg

    def quit(self):
        self.child.sendline("/quit")
        self.child.expect(pexpect.EOF)
        self.child.close()
        assert self.child.exitstatus == 0


@pytest.mark.one_pass
def test_a_days_work_and_the_next_morning(agents, project, tmp_path):
    def save_and_apply():
        assert "Saved the diff" in terminal.say(f"/save {tmp_path}/my draft.diff")
        git(project, "apply", tmp_path / "my draft.diff")

    agents.drafting = [
        "Loads <b>all</b>.\x1b]0;title\x07\n"
        + replacing("store.py", "ITEMS = []", "ITEMS = load()"),
        "FILE: save.py\n```python\ndef save():\n    return dump(ITEM)\n```",
        replacing("save.py", "dump(ITEM)", "dump(ITEMS)"),
        Reply("Thinking slowly. " * 100, chunk_delay=0.05),
        "FILE: 帮助.md\n```\n用法\n```",
    ]
    terminal = Terminal(project)
    shown = terminal.say("Build a todo app")
    assert "* Store [0/2]" in shown and "Plan: 0 of 3 done" in shown and "> [ ] Store/Load" in shown
    assert "Loads <b>all</b>.<U+001B>]0;title<U+0007>" in shown and terminal.screen.title == ""
    assert shown.count("Draft for") == 1 and "SEARCH" not in shown
    assert "green" in terminal.colour_of("+ITEMS") and "red" in terminal.colour_of("-ITEMS")
    save_and_apply()

    assert "Ticked: Store/Load" in terminal.say("next")
    save_and_apply()

    agents.intent = {"command": "proceed", "reports_failure": True, "confidence": 0.9}
    shown = terminal.say("next, but:\n  NameError: ITEM")
    assert "Revised draft for Store/Save" in shown and "Plan: 1 of 3 done" in shown
    assert "next, but:\n  NameError: ITEM" in agents.prompts("drafting")[-1]
    save_and_apply()

    edit(project / PLAN, "- [ ] Parse", "- [ ] Write the help\n  In Chinese.\n- [ ] Parse")
    assert "Added a cache." in terminal.say('"""update the architecture:\nadd a cache"""')
    assert WITH_CACHE in terminal.say("查看架构图")
    terminal.quit()

    terminal = Terminal(project)
    assert "> [ ] Store/Save" in terminal.opening
    terminal.say("next", until="Thinking slowly.")
    terminal.child.sendintr()
    assert "Ticked: Store/Save" in (shown := terminal.until("code> ")) and "Cancelled." in shown
    assert (
        "Draft for CLI/Write the help" in (shown := terminal.say("next")) and "Ticked" not in shown
    )
    assert WITH_CACHE in (prompt := agents.prompts("drafting")[-1]) and "In Chinese." in prompt
    save_and_apply()
    terminal.quit()

    assert (
        (project / PLAN)
        .read_text()
        .startswith("* Store [2/2]\n- [X] Load\n- [X] Save\n\n* CLI [0/1]\n- [ ] W")
    )
    assert (project / "save.py").read_text() == "def save():\n    return dump(ITEMS)\n"
    changed = git(project, "status", "--porcelain", "-uall").splitlines()
    assert changed == [" M store.py", f"?? {DIAGRAM}", f"?? {PLAN}", "?? save.py", "?? 帮助.md"]
