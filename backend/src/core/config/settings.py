"""Settings from arguments and `CREWYARD_*` variables."""

from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..errors import UsageError
from ..util.language import Language

DEFAULT_TENANT = "default"
_HTTP_URL = r"^https?://\S+$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CREWYARD_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    home: Path = Path("~/.crewyard")
    database_url: str | None = Field(default=None, repr=False)
    config_dir: Path | None = None
    scenario_config_dir: Path | None = Field(
        default=None,
        validation_alias=AliasChoices("CREWYARD_SCENARIO_CONFIG_DIR", "SCENARIO_CONFIG_DIR"),
    )
    """Unset, it is `scenarios` in the config folder, or else the packaged ones."""
    models_dir: Path | None = None
    """Where downloaded models are kept. Unset, it is `models` under the home."""
    model: str | None = None
    local_threads: int | None = Field(default=None, ge=1, le=512)
    """Threads for a local model. Unset, it goes by the cores that are free."""
    language: Language | None = None
    """The language of Crewyard's own notices. Unset, it follows each message."""
    mix_search: bool = True
    """Off, knowledge is never searched in hybrid mode."""
    thought_engine: bool = True
    """Off, a request gets no task type, slots or gaps. Its documents are still searched."""
    trace_persist: bool = True
    """Off, no audit row is written."""
    audit_days: float = Field(default=90, ge=0, allow_inf_nan=False)
    """Audit rows are deleted at this age. With 0 they are kept."""
    retention_days: float = Field(default=0, ge=0, allow_inf_nan=False)
    """Runs are purged this long after they ended. With 0 they are kept."""
    teams_webhook_url: str | None = Field(default=None, pattern=_HTTP_URL, repr=False)
    pagerduty_routing_key: str | None = Field(default=None, repr=False)
    pagerduty_url: str = Field(default="https://events.pagerduty.com/v2/enqueue", pattern=_HTTP_URL)
    allowed_hosts: str = ""
    """The names by which the server is reached, with commas between them."""
    max_upload_mb: int = Field(default=50, ge=1, le=256)
    requests_per_minute: int = Field(default=6000, ge=1)
    """For each tenant, in each server process."""
    max_concurrent_runs: int = Field(default=500, ge=1)
    """For each tenant: in each server process, and on all workers together."""
    max_queued_runs: int = Field(default=10_000, ge=1)
    """For each tenant. Past it, the server queues no more."""
    queue_name: str = Field(default="default", pattern=r"^[A-Za-z0-9][\w-]{0,62}$")
    """Services with different tools share a database by each having a queue and its workers."""

    @field_validator("home", "config_dir", "scenario_config_dir", "models_dir")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @property
    def resolved_models_dir(self) -> Path:
        return (self.models_dir or self.home / "models").absolute()

    @property
    def resolved_database_url(self) -> str:
        return self.database_url or f"sqlite:///{self.home.absolute() / 'crewyard.db'}"


def load_settings(**arguments: Any) -> Settings:
    """Read the environment now. An argument that is not None wins over its variable."""
    try:
        return Settings(**{name: value for name, value in arguments.items() if value is not None})
    except ValidationError as error:
        faults = (f"CREWYARD_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise UsageError("\n".join(faults)) from None
