"""Files from the Hugging Face hub, kept under the models folder. Everything here blocks.

The hub's own `hf_hub_download` starts an interrupted file again from nothing, and asks the
network about files that it has. So its client does the transfer, and we keep the files.
"""

import contextlib
import errno
import hashlib
import importlib.util
import io
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..config.settings import load_settings
from ..errors import MissingExtraError, ModelError, StorageError, UsageError

_REPO = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_ANSWER_SECONDS = 30
_QUIET_BYTES = 10**6


def folder_of(repo: str) -> Path:
    """Where a repository's files are kept, whether or not any is there yet."""
    if not _REPO.fullmatch(repo):
        raise UsageError(f'"{repo}" is not the name of a hub repository, which is owner/name.')
    return load_settings().resolved_models_dir / repo.replace("/", "--")


def download(repo: str, filenames: Sequence[str]) -> Path:
    """Fetch the files that are missing, with progress on stderr, and return their folder.

    A file has its name only once it is whole, and is never fetched or checked again.
    """
    folder = folder_of(repo)
    for name in filenames:
        if Path(name).anchor or ".." in Path(name).parts:
            raise UsageError(f'"{name}" is not the name of a file inside {repo}.')
        if not (folder / name).is_file():
            with writing(folder, "download"):
                if not (folder / name).is_file():
                    _fetch(repo, name, folder / name)
    return folder


def list_files(repo: str) -> list[str]:
    """Ask the hub what a repository holds."""
    folder_of(repo)
    with _asking(repo):
        from huggingface_hub import HfApi

        files = HfApi().model_info(repo, timeout=_ANSWER_SECONDS).siblings
        return [file.rfilename for file in files or ()]


@contextlib.contextmanager
def writing(folder: Path, job: str) -> Iterator[None]:
    """Keep other threads and processes from the same job, and word a failure of the disk."""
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
    """Inside `writing`: refuse before a long job, not at its end."""
    if size > (free := shutil.disk_usage(folder).free):
        raise OSError(errno.ENOSPC, f"it needs {size / 1e6:,.0f} MB and {free / 1e6:,.0f} are free")


def publish(partial: Path, target: Path) -> None:
    """Give a finished file its name, such that a power cut cannot leave half of it there."""
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(target)


def say_in_log(line: str) -> None:
    """Progress where stderr is a file or a pipe, since the hub's bars show only on a terminal."""
    from huggingface_hub.utils import are_progress_bars_disabled

    with contextlib.suppress(OSError, ValueError):
        if sys.stderr and not sys.stderr.isatty() and not are_progress_bars_disabled():
            print(line, file=sys.stderr, flush=True)


class _Download(io.BufferedWriter):
    """A file to append to, which says when it has grown by another tenth."""

    def __init__(self, path: Path, label: str, size: int) -> None:
        super().__init__(io.FileIO(path, "ab"))
        self._label, self._size, self._tenths = label, size, -1

    def write(self, buffer: Any, /) -> int:
        written = super().write(buffer)
        self.report()
        return written

    def report(self) -> None:
        done, size = self.tell(), self._size
        if size > _QUIET_BYTES and done * 10 // size != self._tenths:
            self._tenths = done * 10 // size
            say_in_log(f"Downloading {self._label}: {done / 1e6:,.0f} of {size / 1e6:,.0f} MB")


def _fetch(repo: str, name: str, target: Path) -> None:
    with _asking(repo, name):
        from huggingface_hub import get_hf_file_metadata, hf_hub_url
        from huggingface_hub.file_download import http_get
        from huggingface_hub.utils import build_hf_headers

        url = hf_hub_url(repo, name)
        remote = get_hf_file_metadata(url, timeout=_ANSWER_SECONDS)
        # The version is in the name, so that halves of two versions are never joined.
        version = re.sub(r"\W", "", remote.etag or "")[:64]
        partial = target.with_name(f"{target.name}.{version}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        for old in target.parent.glob("*.part"):
            if old.name.rsplit(".", 2)[0] == target.name and (old != partial or not version):
                old.unlink()
        while True:
            with _Download(partial, f"{repo}/{name}", remote.size or 0) as file:
                if (done := file.tell()) > (remote.size or 0):
                    done = file.seek(file.truncate(0))
                require_space(target.parent, (remote.size or 0) - done)
                file.report()
                http_get(
                    url,
                    file,
                    resume_size=done,
                    headers=build_hf_headers(),
                    expected_size=remote.size,
                    displayed_filename=f"{repo.split('/')[-1]}/{name}",
                )
            if not done or _intact(partial, version):
                break
            partial.unlink()
    publish(partial, target)


def _intact(file: Path, version: str) -> bool:
    """A crash may have damaged the first half. A large file's version is its SHA-256."""
    with file.open("rb") as data:
        return len(version) != 64 or hashlib.file_digest(data, "sha256").hexdigest() == version


@contextlib.contextmanager
def _asking(repo: str, name: str | None = None) -> Iterator[None]:
    if importlib.util.find_spec("huggingface_hub") is None:
        raise MissingExtraError("Downloading a model", "local")
    what = f"{name} of {repo}" if name else repo
    try:
        yield
    # The client raises OSError, ValueError and the errors of whichever HTTP library it uses.
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            raise UsageError(
                f"The hub does not give {what} (HTTP {status}). Check the name; "
                "for a private or gated model, set HF_TOKEN."
            ) from None
        cause = f"HTTP {status}" if status else str(error).split("\n")[0] or type(error).__name__
        raise ModelError(
            f"Cannot download {what}: {cause.rstrip('.')}. Try again with a network (what has "
            "arrived is kept), set HF_ENDPOINT to a mirror, or copy the models folder "
            f"({folder_of(repo).parent}) from a machine that has the model."
        ) from error
