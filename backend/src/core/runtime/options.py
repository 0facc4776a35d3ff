"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ..config.settings import Settings, load_settings

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Config = Annotated[
    Path | None,
    typer.Option("--config", help="The config folder. Default: CREWYARD_CONFIG_DIR or ./configs."),
]
Model = Annotated[str | None, typer.Option("--model", help="A provider/model, or local.")]
Tenant = Annotated[str | None, typer.Option("--tenant", help="The tenant's id.")]


def settings_for(config: Path | None = None, model: str | None = None) -> Settings:
    """Unlike the library, the command line also finds `./configs`."""
    settings = load_settings(config_dir=config, model=model)
    if settings.config_dir is None and Path("configs").is_dir():
        return load_settings(config_dir=Path("configs"), model=model)
    return settings
