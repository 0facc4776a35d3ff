"""From a model's id to a GGUF file on this machine. Everything here blocks."""

import re
from pathlib import Path
from urllib.parse import quote

from ...config.schema import suggest
from ...errors import MissingExtraError, ModelError, UsageError
from .. import hub

_CONVERTED = "converted-Q8_0.gguf"
_PREFERRED = ("Q4_K_M", "Q8_0")
_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def locate(model_id: str) -> Path | tuple[str, str]:
    """A file's absolute path, or a repository and the choice among its files. Reads nothing."""
    repo, _, choice = model_id.partition(":")
    is_path = model_id.startswith((".", "~")) or Path(model_id).anchor
    if is_path or repo.lower().endswith(".gguf"):
        return Path(model_id).expanduser().absolute()
    return repo, choice


def gguf_file(model_id: str) -> Path:
    """Download and convert what is missing. A model that is there needs no network."""
    if isinstance(location := locate(model_id), Path):
        return _require_gguf(location)
    repo, choice = location
    folder = hub.folder_of(repo)
    # Choosing a file needs the hub's listing, so the choice is recorded for use offline.
    record = folder / f"chosen-{quote(choice.lower(), safe='')}.txt"
    if (file := _recorded_file(record)) is None:
        with hub.writing(folder, "prepare"):
            if (file := _recorded_file(record)) is None:
                name = _prepare(repo, choice)
                record.write_text(name, encoding="utf-8")
                file = folder / name
    return _require_gguf(file)


def _recorded_file(record: Path) -> Path | None:
    try:
        file = record.parent / record.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return None
    return file if file.is_file() else None


def _prepare(repo: str, choice: str) -> str:
    files = hub.list_files(repo)
    if any(name.lower().endswith(".gguf") for name in files):
        parts = _choose(repo, choice, files)
        # The first part is fetched last, so that if it exists, the others do too.
        hub.download(repo, parts[::-1])
        return parts[0]
    weights = [name for name in files if re.fullmatch(r"model[\w-]*\.safetensors", name)]
    if not weights:
        raise UsageError(f"{repo} holds neither GGUF files nor safetensors weights.")
    if choice.upper() not in ("", "Q8_0"):
        raise UsageError(f'{repo} holds no GGUF files to choose from. Leave out ":{choice}".')
    if not (hub.folder_of(repo) / _CONVERTED).is_file():
        _convert(repo, weights)
    return _CONVERTED


def _convert(repo: str, weights: list[str]) -> None:
    try:
        from .convert import DESCRIPTION_FILES, check_supported, convert
    except ModuleNotFoundError:
        raise MissingExtraError("Converting a model", "local") from None
    folder = hub.download(repo, DESCRIPTION_FILES)
    try:
        check_supported(folder, repo)
        hub.download(repo, weights)
        convert(folder, weights, folder / _CONVERTED)
    except (ValueError, LookupError, TypeError) as error:
        raise ModelError(
            f"{repo} cannot be converted ({type(error).__name__}: {error}). "
            f"If its files are damaged, delete {folder} to fetch them again."
        ) from error
    for name in weights:
        (folder / name).unlink()


def _choose(repo: str, choice: str, files: list[str]) -> list[str]:
    """The parts of the one model that a file name or a quantisation picks."""
    models: dict[str, list[str]] = {}
    for name in sorted(files):
        if name.lower().endswith(".gguf") and "mmproj" not in name.lower():
            models.setdefault(_PART.sub(".gguf", name), []).append(name)
    if not choice and len(models) == 1:
        return next(iter(models.values()))
    for wanted in [choice] if choice else _PREFERRED:
        ending = re.compile(rf"(^|[-./_]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        found = [name for name, parts in models.items() if wanted in (name, parts[0])]
        if len(found := found or [name for name in models if ending.search(name)]) == 1:
            return models[found[0]]
    fault = f'has no one GGUF file that matches "{choice}"' if choice else "has several GGUF files"
    raise UsageError(f"{repo} {fault}. Name one as {repo}:FILE.{suggest('', models)}")


def _require_gguf(path: Path) -> Path:
    try:
        with path.open("rb") as file:
            if file.read(4) == b"GGUF":
                return path
    except OSError as error:
        raise UsageError(f"The model file {path} cannot be read: {error.strerror}.") from None
    raise UsageError(f"{path} is not a GGUF file. It may be a Git LFS pointer or a web page.")
