"""Download files from the Hugging Face hub into the models folder. Everything here blocks."""

import contextlib
import errno
import glob
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from ..config.settings import load_settings
from ..errors import MissingExtraError, ModelError, StorageError, UsageError

_REPO = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_METADATA_SECONDS = 30
_MIN_PROGRESS_BYTES = 10**6


def folder_of(repo: str) -> Path:
    """Where a repository's files are kept, whether or not any is there yet."""
    if not _REPO.fullmatch(repo):
        raise UsageError(f'"{repo}" is not the name of a hub repository, which is owner/name.')
    return load_settings().resolved_models_dir / repo.replace("/", "--")


def download(repo: str, filenames: Sequence[str]) -> Path:
    """Fetch the files that are missing, with progress on stderr, and return their folder.

    A file gets its final name only once it is whole, and is then never fetched or checked again.
    """
    folder = folder_of(repo)
    for name in filenames:
        if Path(name).anchor or ".." in Path(name).parts:
            raise UsageError(f'"{name}" is not the name of a file inside {repo}.')
        if not (folder / name).is_file():
            with writing(folder, "download"):
                if not (folder / name).is_file():
                    _fetch(repo, name, folder)
    return folder


def list_files(repo: str) -> list[str]:
    """Ask the hub what a repository holds."""
    folder_of(repo)
    with _hub_errors(repo):
        from huggingface_hub import HfApi

        files = HfApi().model_info(repo, timeout=_METADATA_SECONDS).siblings
        return [file.rfilename for file in files or ()]


@contextlib.contextmanager
def writing(folder: Path, job: str) -> Iterator[None]:
    """Lock the job against other threads and processes, and raise disk errors as StorageError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f".{job}.lock"):
            yield
    except OSError as error:
        # NumPy gives a short write no errno, only its counts of bytes.
        cause = error.strerror or f"the disk did not take all of it ({error})"
        raise StorageError(
            f"Cannot write the model to {folder}: {cause}. "
            "Make room there, or set CREWYARD_MODELS_DIR to another folder."
        ) from None


def require_space(folder: Path, size: int) -> None:
    """Fail before a long job if its output will not fit. Call it inside `writing`."""
    if size > (free := shutil.disk_usage(folder).free):
        raise OSError(errno.ENOSPC, f"it needs {size / 1e6:,.0f} MB and {free / 1e6:,.0f} are free")


def publish(part: Path, target: Path) -> None:
    """Sync a finished file and rename it, so that a power cut cannot leave half of it there."""
    with part.open("rb+") as file:
        os.fsync(file.fileno())
    part.replace(target)


def print_progress(line: str) -> None:
    """Print the line if stderr is a file or a pipe, where progress bars are not shown."""
    from huggingface_hub.utils import are_progress_bars_disabled

    with contextlib.suppress(OSError, ValueError):
        if sys.stderr and not sys.stderr.isatty() and not are_progress_bars_disabled():
            print(line, file=sys.stderr, flush=True)


def _fetch(repo: str, name: str, folder: Path) -> None:
    # A killed download cannot be continued, so what it left is deleted: release 0.1.0's too.
    staging, target = folder / ".download", folder / name
    shutil.rmtree(staging, ignore_errors=True)
    for part in folder.glob(f"{glob.escape(name)}.*.part"):
        part.unlink()
    with _hub_errors(repo, name):
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        size = get_hf_file_metadata(hf_hub_url(repo, name), timeout=_METADATA_SECONDS).size or 0
        require_space(folder, size)
        if size > _MIN_PROGRESS_BYTES:
            print_progress(f"Downloading {repo}/{name}: {size / 1e6:,.0f} MB")
        file = hf_hub_download(repo, name, local_dir=staging)
    target.parent.mkdir(parents=True, exist_ok=True)
    publish(Path(file), target)
    shutil.rmtree(staging)


@contextlib.contextmanager
def _hub_errors(repo: str, name: str | None = None) -> Iterator[None]:
    if importlib.util.find_spec("huggingface_hub") is None:
        raise MissingExtraError("Downloading a model", "local")
    what = f"{name} of {repo}" if name else repo
    try:
        yield
    # The client raises OSError, ValueError and the errors of whichever HTTP library it uses.
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        response = getattr(error, "response", None)
        status = getattr(response, "status_code", None)
        if status in (401, 403, 404):
            raise UsageError(
                f"The hub does not give {what} (HTTP {status}). Check the name; "
                "for a private or gated model, set HF_TOKEN."
            ) from None
        cause = f"HTTP {status}" if status else str(error).split("\n")[0] or type(error).__name__
        raise ModelError(
            f"Cannot download {what}: {cause.rstrip('.')}. Try again with a network, "
            "set HF_ENDPOINT to a mirror, or copy the models folder "
            f"({folder_of(repo).parent}) from a machine that has the model."
        ) from error
