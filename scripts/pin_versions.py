"""Pin every dependency in pyproject.toml. uv.lock would do, but it records download addresses."""

import subprocess
import sys
from pathlib import Path

MARK = "# Written by `make pins`.\n"


def main(uv: str) -> None:
    project = Path(__file__).parent.parent / "pyproject.toml"
    before = project.read_text(encoding="utf-8")
    unpinned = before.partition(MARK)[0].rstrip() + "\n"
    project.write_text(unpinned, encoding="utf-8")
    flags = "--all-extras --no-hashes --no-header --no-annotate --no-emit-project"
    try:
        subprocess.run([uv, "lock", "--upgrade"], check=True)
        exported = subprocess.check_output([uv, "export", *flags.split()], text=True)
    except BaseException:
        project.write_text(before, encoding="utf-8")
        raise
    lines = exported.splitlines()
    names = [line.partition("==")[0] for line in lines]
    # A marker matters only where a package has different versions on different Pythons.
    pins = [
        line if names.count(name) > 1 else line.partition(" ;")[0]
        for name, line in zip(names, lines, strict=True)
    ]
    listed = "".join(f'    "{pin}",\n' for pin in pins)
    table = f"{MARK}[tool.uv]\nconstraint-dependencies = [\n{listed}]\n"
    project.write_text(f"{unpinned}\n{table}", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
