import base64
import difflib
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.coding.diffs import changed_since, propose
from core.coding.project.tree import Tree
from core.coding.rules import load_rules
from support.coding import git, replacing, repository, write
from support.org_files import SAVED_AS

RULES = load_rules(None)
OLD = "# 问候用户\ndef greet(name):\n    text = 'Hi'\n    return text\n"
OLD += "\n\ndef leave():\n    return text\n"
NEW = OLD.replace("'Hi'", "'你好'")
CHANGE = replacing("app.py", "    text = 'Hi'", "    text = '你好'")


def proposed(folder, reply):
    return propose(Tree(folder, RULES.files), reply, RULES.wording)


def apply(folder, reply, where=None):
    proposal = proposed(folder, reply)
    assert proposal.faults == []
    exact = proposal.diff_base64
    git(
        where or folder, "apply", given=base64.b64decode(exact) if exact else proposal.diff.encode()
    )
    return proposal


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "project", {"app.py": OLD})


@pytest.mark.parametrize(
    "reply",
    [
        CHANGE,
        "app.py\n<<<<<<< SEARCH\ntext = 'Hi'  \n=======\ntext = '你好'\n>>>>>>> REPLACE\n",
        "```python\n./app.py\n<<<<<<< SEARCH\n'Hi'\n=======\n'你好'\n>>>>>>> REPLACE\n```",
        replacing("`app.py`", "\n    text = 'Hi'\n", "\n    text = '你好'\n"),
        f"**FILE: app.py**\n\n```python\n{NEW}```",
        "```diff\n--- a/app.py\n+++ b/app.py\n@@ -90,1 +7,44 @@\n def greet(name):\n"
        "-    text = 'Hi'\n+    text = '你好'\n     return text\n\n```",
        "diff --git a/app.py b/app.py\n--- app.py\n+++ app.py\n@@ ... @@\n"
        "-    text = 'Hi'\n+    text = '你好'",
        "### app.py\n```diff\n-    text = 'Hi'\n+    text = '你好'\n```",
    ],
)
def test_each_form_of_edit(project, reply):
    proposal = apply(project, f"Greets in Chinese.\n\n{reply}\n\nRun it.")
    assert (project / "app.py").read_text() == NEW
    assert proposal.text == "Greets in Chinese.\n\nRun it."
    assert changed_since(Tree(project, RULES.files), proposal.bases) == ["app.py"]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, save):
    project = repository(tmp_path, {"app.py": save(OLD)})
    ends = replacing("app.py", "# 问候用户", "# 问候") + replacing(
        "app.py", "def leave():\n    return text", "def leave():\n    return text\n# 完"
    )
    expected = save(NEW.replace("问候用户", "问候") + "# 完\n")
    assert "+    text = '你好'" in apply(project, CHANGE + ends).diff
    assert (project / "app.py").read_bytes() == expected


@pytest.mark.parametrize("applied_in", [".", "apps/my shop"])
def test_new_and_deleted_files_in_a_subfolder_of_a_repository(tmp_path, applied_in):
    project = tmp_path / "apps/my shop"
    write(project, {"app.py": OLD, "旧 文件.txt": "old\n", "wide.txt": "x".encode("utf-16")})
    (project / "app.py").chmod(0o755)
    repository(tmp_path, {})
    readme = "# Use\n```sh\nrun\n```\n"
    reply = f'{CHANGE}FILE: 文档/read "me".md\n```markdown\n{readme}```\n'
    reply += "FILE: pkg/__init__.py\n```\n```\n"
    reply += "DELETE: 旧 文件.txt\nDELETE: wide.txt\n`util.py`:\n```py\nx = 1\n```\n"
    apply(project, reply, tmp_path / applied_in)
    files = {str(p.relative_to(project)): p.read_text() for p in project.rglob("*") if p.is_file()}
    assert files == {
        "app.py": NEW,
        '文档/read "me".md': readme,
        "pkg/__init__.py": "",
        "util.py": "x = 1\n",
    }
    assert (project / "app.py").stat().st_mode & 0o100


def test_an_edit_takes_the_files_indentation(project):
    write(project, {"a.go": "func a() {\n\tif x {\n\t\ty()\n\t}\n}\n"})
    apply(
        project,
        replacing("a.go", "    if x {\n        y()", "    if x {\n        for {\n            z()"),
    )
    assert (project / "a.go").read_text() == "func a() {\n\tif x {\n\t\tfor {\n\t\t\tz()\n\t}\n}\n"


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (replacing("app.py", "nowhere", "x"), "does not have the lines"),
        (replacing("app.py", "    return text", "x"), "more than once"),
        ("--- a/app.py\n+++ b/app.py\n@@ -6 +6 @@\n-    return text\n+x", "more than once"),
        (replacing("app.py", "", "x"), "does not say which lines"),
        (replacing("gone.py", "a", "b"), "does not exist"),
        ("FILE: app.py\n```\nx = 1\n# ... rest of the file\n```", "parts left out"),
        ("File: long.py\n```\nx = 1\n```", "parts left out"),
        ("FILE: app.py\n```\ndef added():\n    return 1\n```", "parts left out"),
        ("FILE: b.py\n```\ncut sho", "not complete"),
        ("FILE: app.py\n```\n<<<<<<< SEARCH\na\n=======\n```", "not complete"),
        ("FILE: ../up.py\n```\nx\n```", "outside the project"),
        ("FILE: .git/hooks/pre-commit\n```\nx\n```", "ignored"),
        ("FILE: .env\n```\nx\n```", "secrets"),
        ("FILE: app.py/x.py\n```\nx\n```", "file and a folder"),
        ("FILE: docs/todo-list.org\n```\nx\n```", "kept by the assistant"),
        (replacing("gbk.py", "# 问候用户", "# 🚀"), "GBK, which cannot hold"),
    ],
)
def test_one_edit_that_does_not_fit_means_no_diff(project, reply, fault):
    write(project, {"gbk.py": OLD.encode("gbk"), "long.py": OLD * 5})
    proposal = proposed(project, CHANGE + reply)
    assert fault in proposal.faults[0]
    assert (proposal.diff, proposal.text) == (None, CHANGE + reply)


def test_a_file_that_is_named_in_a_sentence(project):
    apply(project, CHANGE.replace("FILE: app.py", "In `app.py`, change `greet`:"))
    assert (project / "app.py").read_text() == NEW


def test_code_that_only_illustrates_is_no_edit(project):
    reply = "In use:\n```python\ngreet('a')\n```\napp.py\n```python\nleave()\n```"
    reply += "\n- DELETE: removes one\n- File: the upload\n```yaml\nfile: app.txt\n```"
    assert proposed(project, reply).model_dump(exclude_defaults=True) == {"text": reply}


lines = st.lists(
    st.sampled_from(["a", "b", "", "  c", "-- d", "++ e", "中文注释", "\x0c"]), min_size=1
)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines, lines, st.sampled_from(list(SAVED_AS.values())))
def test_git_makes_of_any_diff_what_the_model_meant(tmp_path, old, new, save):
    old, new = (["# 中文的第一行", "# two", *each, "end"] for each in (old, [*new, "new"]))
    shutil.rmtree(project := tmp_path / "any", ignore_errors=True)
    write(project, {"f.txt": save("\n".join(old) + "\n")})
    hunks = difflib.unified_diff(old, new, "a/f.txt", "b/f.txt", lineterm="")
    apply(project, "```diff\n" + "\n".join(hunks) + "\n```")
    assert (project / "f.txt").read_bytes() == save("\n".join(new) + "\n")


GUIDE = "# Use\n\nRun it\n```\nrun\n```\n\nOr:\n\n```sh\nwalk\n```\n"
DOCUMENTED = '"""Use:\n```\nrun()\n```\n"""\nx = 1\n'


@pytest.mark.parametrize("after", ["", "Check it:\n```\ncat\n```\n", "\nTry.\n\n```sh\ncat\n```\n"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.md", GUIDE), ("a.md", "# Use\n"), ("a.py", DOCUMENTED), ("a.py", 'x = \'"""\'\n')],
)
def test_a_new_file_keeps_the_fences_in_it(project, name, text, after):
    apply(project, f"FILE: {name}\n```\n{text}```\n{after}FILE: b.py\n```\ny = 1\n```")
    assert [(project / each).read_text() for each in (name, "b.py")] == [text, "y = 1\n"]


@pytest.mark.parametrize(
    "reply",
    [
        "FILE: a.py\n\nThe new module.\n\n```python\nx = 1\n```",
        "1. **FILE: `a.py`** (to create)\n```python\nx = 1\n```",
        "- FILE: a.py\n  ```python\n  x = 1\n  ```",
        "```python\n# FILE: a.py\nx = 1\n```",
        "Create `a.py`:\n```python\nx = 1\n```",
        "新建文件 `a.py`：\n```python\nx = 1\n```",
    ],
)
def test_each_way_to_name_a_new_file(project, reply):
    proposal = apply(project, f"{reply}\n\nThen `out.csv` has:\n```\n1\n```\nDELETE: /orders/1")
    assert (list(proposal.bases), (project / "a.py").read_text()) == (["a.py"], "x = 1\n")
