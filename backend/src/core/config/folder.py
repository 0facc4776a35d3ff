"""Where a configuration file is: in the user's folder, or else in the package."""

import os
from pathlib import Path

from ..errors import UsageError

PathLike = str | os.PathLike[str]

STATIC_ROOT = Path(__file__).parent / "static"


def require_folder(config_dir: Path) -> None:
    if config_dir.is_file():
        raise UsageError(f'"{config_dir}" is a file. Name its folder, "{config_dir.parent}".')
    if not config_dir.is_dir():
        raise UsageError(
            f'There is no config folder "{config_dir}". Make one with: crewyard init {config_dir}'
        )


def config_file(config_dir: Path | None, relative: str) -> Path:
    """Find a file such as `database/llm_catalog.yaml`; `.yml` will do as well."""
    if config_dir is not None:
        require_folder(config_dir)
        if found := find_yaml(config_dir / relative):
            return found
    return STATIC_ROOT / relative


def find_yaml(path: Path) -> Path | None:
    return next((p for p in (path, path.with_suffix(".yml")) if p.is_file()), None)
