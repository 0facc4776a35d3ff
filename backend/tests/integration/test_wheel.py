"""The built wheel, in an environment of its own, beside a service's own `core`."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.cli import ROOT
from support.crews import three_agents

pytestmark = pytest.mark.one_pass

SERVICE = """
import crewyard
crewyard.create_crew
from core.config import SHOP

def where() -> str:
    return SHOP

crew = crewyard.create_crew(tools=[where])
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Its site-packages. The dependencies are ours, but the checkout is not on its path."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    venv.create(folder / "env", symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "env"}))
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return site


def python(site, *arguments, cwd):
    command = [site.parents[2] / "bin/python", *arguments]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def their_core(folder, *files):
    for name in ("config.py", *files):
        (folder / "core").mkdir(exist_ok=True)
        (folder / "core" / name).write_text("SHOP = 'their shop'")


def test_core_is_ours_where_nothing_else_has_the_name(installed, tmp_path):
    script = (
        "import core.agent.crewai.template_loader as loader, crewyard\n"
        "assert crewyard.CrewAITemplate is loader.CrewAITemplate\n"
        "print(*loader.load_crewai_template().agents, loader.__file__)"
    )
    assert python(installed, "-c", script, cwd=tmp_path).startswith(
        f"intent execution organization {installed}"
    )
    assert "init-data" in python(installed, "-m", "core.runtime.cli", "--help", cwd=tmp_path)


@pytest.mark.parametrize("files", [["__init__.py"], []], ids=["package", "namespace"])
@pytest.mark.parametrize("where", ["working folder", "site-packages"])
def test_a_services_own_core_comes_first(installed, tmp_path, files, where):
    assert not (installed / "core").exists()
    their_core(installed if where == "site-packages" else tmp_path, *files)
    script = "import crewyard; crewyard.Budget(tokens=1); import core.config as c; print(c.SHOP)"
    try:
        assert python(installed, "-W", "error", "-c", script, cwd=tmp_path) == "their shop\n"
    finally:
        shutil.rmtree(installed / "core", ignore_errors=True)


def test_the_command_runs_the_crew_of_a_service_with_its_own_core(
    installed, model_server, tmp_path
):
    their_core(tmp_path, "__init__.py")
    (tmp_path / "service.py").write_text(SERVICE)
    model_server.handler = three_agents("action", [("where", {})])
    # As the installed script does, -P keeps the working folder off the path.
    command = ["-P", "-m", "crewyard", "run", "hi", "--app", "service:crew", "--json"]
    result = json.loads(python(installed, *command, cwd=tmp_path))
    assert (result["response"], result["tool_calls"][0]["output"]) == ("Done.", "their shop")


def test_type_checkers_are_not_sent_to_the_services_core(installed):
    for name in ("__init__.py", "testing.py"):
        text = (installed / "crewyard" / name).read_text()
        assert "from ._core." in text
        assert "from core" not in text
