"""Limits on what the coding assistant reads."""

from contextlib import contextmanager
from pathlib import Path

from core.coding import diffs, planning, turn
from core.coding.mermaid import diagram, grammar
from core.coding.org import outline, plan
from core.coding.project import grep, overview, tools, tree
from core.config.wording import load_wording
from crewyard import CodingAssistant
from support.coding import Agents

from .inputs import (
    project,
    sparse,
    write,
)
from .registry import limit
from .runs import MODEL, crew_on

_CODING_WORDS = "coding/wording.yaml"


@limit("The plan's file, and the diagram's", tree.MAX_BYTES, "larger than", far=1000)
def plan_size(size):
    sparse(tree.PLAN, size)
    return tree.ManagedFile(project(), tree.PLAN).read


@limit("Nesting in the plan", outline.MAX_DEPTH, "is nested over", far=45)
def plan_depth(size):
    write(tree.PLAN, "".join(f"{'*' * (n + 1)} Task\n" for n in range(size)))
    return lambda: plan.Plan(tree.ManagedFile(project(), tree.PLAN).read())


@limit("A new task's title", plan.MAX_TITLE_CHARS, far=10_000)
def task_title(size):
    return lambda: len(plan.task_text("x" * size))


@limit("A new diagram", diagram.MAX_CHARS, "is longer than", far=40)
def diagram_size(size):
    return lambda: diagram.Diagram(["flowchart TD", *["A --> B"] * (size // 8)]).fault()


@limit("A line of it", grammar.MAX_STATEMENT_CHARS, "is not valid", far=24)
def diagram_line(size):
    return lambda: diagram.Diagram(["flowchart TD", "A" * size]).fault()


@limit("Links in a flowchart", diagram.MAX_LINKS, "has over")
def diagram_links(size):
    return lambda: diagram.Diagram(["flowchart TD", *["A --> B"] * size]).fault()


@limit("A source file", tree.MAX_FILE_BYTES, "larger than", far=1000)
def source_size(size):
    sparse("a.py", size)
    return lambda: project().read("a.py")


@limit("One reading of a source file", tools.MAX_LINES, far=4000)
def source_lines(size):
    write("a.py", "pass\n" * size)
    reader = tools.ProjectTools(project(), load_wording(None, _CODING_WORDS))
    return lambda: reader.read_file("a.py").count("\npass")


@limit("One listing of a folder", tools.MAX_ENTRIES)
def listed_files(size):
    for number in range(size):
        write(f"{number}.py", "pass\n")
    reader = tools.ProjectTools(project(), load_wording(None, _CODING_WORDS))
    return lambda: reader.list_dir().count(".py")


@limit("Edits in a draft", diffs.MAX_EDITS, str(diffs.MAX_EDITS), far=250)
def edits(size):
    reply = "".join(f"FILE: f{n}.py\n```\npass\n```\n" for n in range(size))
    wording = load_wording(None, _CODING_WORDS)
    return lambda: "".join(diffs.propose(project(), reply, wording).faults)


@limit("A `.gitignore`", tree._MAX_IGNORE_BYTES, "^not applied$", far=100)
def ignore_file(size):
    write(".gitignore", "a.py\n#".ljust(size, "x"))
    return lambda: "not applied" if project().permitted("a.py") else None


@limit("New main tasks at once", planning._MAX_MAIN_TASKS, "at most 30", far=100)
@contextmanager
def main_tasks(size):
    agents = Agents()
    agents.planning = {"tasks": [{"title": f"Part {n}", "subtasks": []} for n in range(size)]}
    with crew_on(agents):
        assistant = CodingAssistant(Path.cwd(), model=MODEL)
        yield lambda: str(assistant.run("Build a to-do app.").warnings)


@limit("Paths that `file_search` knows: lowered to 1,000", 1000, "^left out$")
def known_paths(size):
    tree.MAX_FILES = 1000
    for number in range(size):
        write(f"{number % 10}/{number}.py", "")
    write("9/deep/walrus.py", "pass\n")
    reader = tools.ProjectTools(project(), load_wording(None, _CODING_WORDS))
    return lambda: None if "deep/walrus.py" in reader.file_search("walrus") else "left out"


@limit("Matches from one `grep_search`", grep.MAX_MATCHES, far=10_000)
def grep_matches(size):
    write("a.py", "pass\n" * size)
    reader = tools.ProjectTools(project(), load_wording(None, _CODING_WORDS))
    return lambda: reader.grep_search("pass").count(": pass")


@limit("The time of one `grep_search`: lowered to 0.05 s", 5, "time ran out")
def grep_time(size):
    grep.MAX_SECONDS = 0.05
    for number in range(size):
        write(f"{number}.txt", f"{number:b}" * 10**6 + f"{3**3000:b}" * 900)
    reader = tools.ProjectTools(project(), load_wording(None, _CODING_WORDS))
    return lambda: reader.grep_search("[01]*1[01]{200}2")


@limit("The project's map", overview.MAX_MAP_CHARS, far=4)
def map_size(size):
    for number in range(size):
        write(f"{number % 20}/{number % 2000}/{number}.py", "")
    return lambda: sum(map(len, overview.survey(project(), {})[0]))


@limit("Pinned files", turn.MAX_PINNED, "At most 10")
@contextmanager
def pinned_files(size):
    for number in range(size):
        write(f"a{number}.py", "pass\n")
    with crew_on(Agents()):
        assistant = CodingAssistant(Path.cwd(), model=MODEL)
        yield lambda: [assistant.run(f"pin a{number}.py") for number in range(size)]
