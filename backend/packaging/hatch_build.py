"""Lay out the wheel with `core` inside `crewyard`, as `crewyard._core`.

At the top of site-packages it would share a folder with the `core` of a service that is installed
beside it, and each would overwrite the other's files. An editable install needs none of this.
"""

import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FINDER = "_crewyard_finder"


class WheelLayout(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        source, here = Path(self.root, "backend/src"), Path(__file__).parent
        texts = {"crewyard.pth": f"import {FINDER}\n"}
        # These imports are for type checkers, which would otherwise look in the service's `core`.
        for path in (source / "crewyard").glob("*.py"):
            text = path.read_text("utf-8").replace("    from core.", "    from ._core.")
            texts[f"crewyard/{path.name}"] = text
        files = {here / f"{FINDER}.py": f"{FINDER}.py", source / "core": "crewyard/_core"}
        for name, text in texts.items():
            path = Path(self._scratch.name, Path(name).name)
            path.write_text(text, "utf-8")
            files[path] = name
        build_data["force_include"].update({str(path): name for path, name in files.items()})

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
