import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.coding.project import grep
from core.coding.project.overview import MAX_MAP_CHARS, survey
from core.coding.project.tools import ProjectTools
from core.coding.project.tree import PLAN, ManagedFile, Tree
from core.coding.rules import load_rules
from core.errors import ToolError, UsageError
from support.coding import git, repository, write
from support.org_files import SAVED_AS

RULES = load_rules(None)
KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "Ab0+" * 16


def tools_in(folder):
    return ProjectTools(Tree(folder, RULES.files), RULES.wording)


@pytest.fixture
def project(tmp_path):
    write(tmp_path, {"outside/private.txt": "private"})
    files = {"src/app.py": "x = 1\n", "src/keep.log": "kept", "src/gen/out.py": "", "a.log": ""}
    files |= {".gitignore": "*.log\n[\n!\n", "src/.gitignore": "\ufeffgen/\r\n!keep.log\r\n"}
    files |= {
        ".env": "K=1",
        ".env.example": "K=",
        "ID_RSA": "k",
        ".ssh/config": "",
        "notes.txt": KEY,
    }
    files |= {"logo.png": "", "blob": bytes(range(256)), "node_modules/a/index.js": ""}
    root = write(tmp_path / "project", files)
    links = {"out": "../outside", "leak.txt": "../outside/private.txt", "env.txt": ".env"}
    for name, target in (links | {"alias.py": "src/app.py", "loop": "loop", "up": "."}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    return root


@pytest.mark.parametrize(
    ("paths", "reason"),
    [
        (["../outside/private.txt", "out/private.txt", "leak.txt", "src/../../outside"], "outside"),
        ([".env", "env.txt", "ID_RSA", ".ssh/config", "notes.txt", "up/.env"], "secrets"),
        (["a.log", "src/gen/out.py", "node_modules/a/index.js", ".git/config"], "ignored"),
        (["logo.png", "blob"], "not a text file"),
        (["pipe", "src", "loop"], "not a regular file"),
        (["a\0b", "a\nb"], "not a valid path"),
        (["n" * 5000], "cannot be read"),
        (["src/ap.py"], "does not exist. Similar names: src/app.py"),
    ],
)
def test_what_cannot_be_read(project, paths, reason):
    for path in paths:
        with pytest.raises(ToolError, match=reason):
            tools_in(project).read_file(path)


def test_what_is_listed_and_found(project):
    tools = tools_in(project)
    assert tools.list_dir().split() == [
        "src/",
        ".env.example",
        ".gitignore",
        "alias.py",
        "notes.txt",
    ]
    assert tools.list_dir("src").split() == ["src/.gitignore", "src/app.py", "src/keep.log"]
    assert tools.read_file(str(project / "alias.py")) == "src/app.py, lines 1 to 1 of 1:\nx = 1"
    for query in ("private", "out.py", "id_rsa", "blob", "pipe", "index.js", ""):
        assert tools.file_search(query) == "Nothing was found."
    for folder in ("..", "out", "src/gen"):
        with pytest.raises(ToolError, match=r"outside|ignored"):
            tools.list_dir(folder)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_range_comes_with_an_outline_of_the_rest(tmp_path, save):
    text = "".join(f"def f{n}():\n" if n % 300 == 1 else f"    第{n}行\n" for n in range(1, 701))
    tools = tools_in(write(tmp_path, {"a.py": save(text)}))
    head, before, *shown, after = tools.read_file("a.py", 10, 600).split("\n")
    assert (head, shown) == ("a.py, lines 10 to 259 of 700:", text.split("\n")[9:259])
    assert before == "[Lines 1 to 9 are not shown. Definitions there: 1: def f1():]"
    assert after.endswith(
        "260 to 700 are not shown. Definitions there: 301: def f301():; 601: def f601():]"
    )
    assert tools.read_file("a.py", 5, 6, True).startswith("a.py, lines 1 to 250 of")
    with pytest.raises(ToolError, match="has lines 1 to 700"):
        tools.read_file("a.py", 701)


def test_sizes_are_limited(tmp_path):
    files = {"min.js": ("x" * 20_000 + "\n") * 100, "huge.txt": "x" * 9 * 2**20}
    tools = tools_in(write(tmp_path, files | {f"many/{n}.txt": "" for n in range(320)}))
    assert "[19000 more characters]" in (text := tools.read_file("min.js")) and len(text) < 31_000
    assert tools.list_dir("many").split("\n")[300:] == ["[There are more. Use file_search.]"]
    assert len(tools.file_search("txt").split("\n")) == 10
    with pytest.raises(ToolError, match="limit of 8 MB"):
        tools.read_file("huge.txt")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("user_service", "api/user_service.py"),
        ("USER_SERVCE.py", "api/user_service.py"),
        ("usrsvc", "api/user_service.py"),
        ("tests user", "tests/test_user_service.py"),
        ("web\\index", "web/index.vue"),
        ("i*.vue", "web/index.vue"),
        ("订单", "web/订单列表.vue"),
    ],
)
def test_search(tmp_path, query, first):
    names = ["api/user_service.py", "tests/test_user_service.py", "api/index.py", "web/index.vue"]
    write(tmp_path, dict.fromkeys([*names, "web/订单列表.vue"], ""))
    assert tools_in(tmp_path).file_search(query).split("\n")[0] == first
    assert survey(Tree(tmp_path, RULES.files), RULES.files.languages)[1] in (
        "Python, Vue",
        "Vue, Python",
    )


rules = st.lists(
    st.sampled_from("* *.py !*.py !*/ a a/ /a !a !a/ b/a **/b a/** !b/x.py x.* !x.txt a/*".split()),  # noqa: SIM905
    max_size=4,
).map("\n".join)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rules, rules, rules)
def test_ignore_rules_are_gits(tmp_path, top, own, nested):
    if not (tmp_path / ".git").exists():
        repository(tmp_path, {})
        folders = ("", "a/", "b/", "a/b/", "b/a/")
        write(tmp_path, {f"p/{f}x.{end}": "" for f in folders for end in ("py", "txt")})
    write(
        tmp_path,
        {".git/info/exclude": f"{top}\n!/p/", "p/.gitignore": own, "p/b/.gitignore": nested},
    )
    tree = Tree(tmp_path / "p", RULES.files)
    expected = git(tree.root, "ls-files", "--others", "--exclude-standard").split()
    assert sorted(filter(tree.shows, tree.files())) == sorted(expected)


def append(source):
    return source.spliced(len(source.lines), len(source.lines), ["ours"])


def test_a_write_keeps_the_mode_and_an_edit_made_meanwhile(tmp_path):
    (path := write(tmp_path, {PLAN: "old\n"}) / PLAN).chmod(0o640)

    def slowly(source):
        if source.lines == ("old",):
            path.write_text("theirs\n")
        return append(source)

    ManagedFile(Tree(tmp_path, RULES.files), PLAN).change(slowly)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("theirs\nours\n", 0o640)
    assert list(path.parent.iterdir()) == [path]


def test_a_write_follows_only_a_link_to_a_plan_in_the_project(project):
    document, link = ManagedFile(Tree(project, RULES.files), PLAN), project / PLAN
    (project / "docs").symlink_to("../outside")
    with pytest.raises(UsageError, match=r"todo-list\.org is outside the project"):
        document.change(append)
    assert os.listdir(project / "docs") == ["private.txt"]  # noqa: PTH208
    (project / "docs").unlink()
    for target, reason in (("src/app.py", "another kind"), ("../outside/a.org", "outside")):
        (project / "docs").mkdir()
        link.symlink_to(f"../{target}")
        with pytest.raises(UsageError, match=reason):
            document.change(append)
        shutil.rmtree(project / "docs")
    (project / "docs").mkdir()
    link.symlink_to("../TODO.org")
    document.change(append)
    assert link.is_symlink() and (project / "TODO.org").read_text() == "ours\n"
    link.chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        document.change(append)


def test_what_models_write_for_the_root_and_the_last_line(project):
    tools = tools_in(project)
    assert tools.list_dir("/") == tools.list_dir(".")
    assert tools.read_file("src/app.py", 1, -1).endswith("x = 1")


class TestGrep:
    def test_it_is_confined_as_the_other_tools_are(self, project):
        write(project, {"node_modules/a/index.js": "x", "a.log": "x", "src/gen/out.py": "x"})
        found = tools_in(project).grep_search(r"^(x|kept|private|K=\d?|k|Ab0\+.*)( = 1)?$")
        assert sorted(found.split("\n")) == [
            ".env.example:1: K=",
            "src/app.py:1: x = 1",
            "src/keep.log:1: kept",
        ]

    @pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
    def test_however_a_file_is_saved(self, tmp_path, save):
        write(tmp_path, {"a.py": save("# 这是订单的总价，不含税\n总价 = total(订单)\n")})
        assert tools_in(tmp_path).grep_search(r"TOTAL\(订单\)$") == "a.py:2: 总价 = total(订单)"

    @pytest.mark.parametrize(
        ("options", "found"),
        [
            ({"include_pattern": "*.py"}, ["a.py", "web/c.py"]),
            ({"include_pattern": "web/**/*.{ts,py}"}, ["web/b.ts", "web/c.py"]),
            ({"exclude_pattern": "web"}, ["a.py"]),
            ({"case_sensitive": True}, ["web/b.ts"]),
        ],
    )
    def test_narrowing(self, tmp_path, options, found):
        write(tmp_path, {"a.py": "Load()", "web/b.ts": "load()", "web/c.py": "LOAD"})
        lines = tools_in(tmp_path).grep_search("load", **options).split("\n")
        assert sorted(line.partition(":")[0] for line in lines) == found

    def test_what_is_no_pattern_is_plain_text(self, tmp_path):
        found = tools_in(write(tmp_path, {"a.py": "load(x)\nload\n"})).grep_search("load(")
        assert "as plain text" in found and found.endswith("]\na.py:1: load(x)")

    def test_it_says_when_it_stopped_early(self, tmp_path, monkeypatch):
        tools = tools_in(write(tmp_path, {"a.py": "x\n" * 500}))
        *lines, more = tools.grep_search("x").split("\n")
        assert len(lines) == grep.MAX_MATCHES and "more matches" in more
        monkeypatch.setattr(grep, "MAX_SECONDS", -1)
        assert "time ran out" in tools.grep_search("x")

    def test_a_pattern_cannot_run_away(self, tmp_path):
        tools = tools_in(write(tmp_path, {"a.txt": "a" * 50_000 + "!"}))
        assert tools.grep_search("^(a+)+$") == tools.grep_search("absent")
        with pytest.raises(ToolError, match="too complex"):
            tools.grep_search("(abc|d.f){400}")


def test_the_map_names_every_folder_however_many_files_there_are(tmp_path):
    names = [f"pkg{n}/a_module_with_a_long_name_{m}.py" for n in range(40) for m in range(30)]
    lines, _ = survey(Tree(write(tmp_path, dict.fromkeys(names, "")), RULES.files), {})
    assert {line.partition("/")[0] for line in lines} == {f"pkg{n}" for n in range(40)}
    assert sum(map(len, lines)) <= MAX_MAP_CHARS and "more files" in lines[0]
