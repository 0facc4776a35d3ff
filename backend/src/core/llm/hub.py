"""Download files from the Hugging Face hub into the models folder. Everything here blocks.

`hf_hub_download` writes to a new temporary file each time and deletes it on failure, so it cannot
resume an interrupted download. The bytes are therefore fetched with a Range request on the hub's
own session, which also applies its proxy and offline settings.
"""

import contextlib
import errno
import hashlib
import importlib.util
import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from filelock import FileLock

from ..config.settings import load_settings
from ..errors import MissingExtraError, ModelError, StorageError, UsageError
from ..util.retry import RequestFailure, http_failure, with_retries_blocking

_REPO = re.compile(r"(?!.*(--|\.\.))\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)
_METADATA_SECONDS = 30
_MAX_REQUESTS = 6
"""How many requests in a row may add nothing to a file."""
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
                    _fetch(repo, name, folder / name)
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


def _fetch(repo: str, name: str, target: Path) -> None:
    with _hub_errors(repo, name):
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(repo, name)
        remote = get_hf_file_metadata(url, timeout=_METADATA_SECONDS)
        # The version is in the name, so that parts of two versions are never joined.
        version = re.sub(r"\W", "", remote.etag or "")[:64]
        part = target.with_name(f"{target.name}.{version}.part")
        target.parent.mkdir(parents=True, exist_ok=True)
        for old in target.parent.glob("*.part"):
            if old.name.rsplit(".", 2)[0] == target.name and (old != part or not version):
                old.unlink()
        attempt = partial(_append, url, part, remote.size, f"{repo}/{name}")
        while True:
            resumed = part.exists()
            while not with_retries_blocking("A download", attempt, max_requests=_MAX_REQUESTS):
                pass  # The connection broke after some progress, so the count starts again.
            if not resumed or _intact(part, version):
                break
            part.unlink()
    publish(part, target)


def _append(url: str, part: Path, size: int | None, label: str) -> bool:
    """Request the bytes that `part` lacks. Return True if it is whole, False if it only grew."""
    from huggingface_hub import get_session
    from huggingface_hub.constants import HF_HUB_DOWNLOAD_TIMEOUT
    from huggingface_hub.utils import build_hf_headers

    with part.open("ab") as file:
        if (start := file.tell()) == size:
            return True
        if start > (size or 0):
            start = file.seek(file.truncate(0))
        require_space(part.parent, (size or 0) - start)
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        resumable = False
        try:
            with get_session().stream(
                "GET", url, headers=headers, timeout=HF_HUB_DOWNLOAD_TIMEOUT, follow_redirects=True
            ) as response:
                if response.status_code not in (200, 206):
                    raise http_failure(response.status_code, response.headers)
                if not (resumable := not start or response.status_code == 206):
                    # The server ignored the range, and is sending the whole file.
                    file.seek(file.truncate(0))
                file.writelines(_with_progress(response.iter_bytes(), label, file.tell(), size))
        except (OSError, RequestFailure):
            raise
        # The hub's releases use different HTTP libraries, whose errors share no base class.
        except Exception as error:
            reason = str(error) or type(error).__name__
        else:
            if size in (None, file.tell()):
                return True
            reason = f"{file.tell():,} bytes arrived instead of {size:,}"
        if resumable and start < file.tell() <= (size or 0):
            return False
    raise RequestFailure(reason, retry=True)


def _with_progress(
    chunks: Iterator[bytes], label: str, done: int, size: int | None
) -> Iterator[bytes]:
    """Pass the chunks on, showing a bar on a terminal and otherwise a line for each tenth."""
    from huggingface_hub.utils import tqdm

    reported = None
    with tqdm(desc=label, initial=done, total=size, unit="B", unit_scale=True, disable=None) as bar:
        for chunk in itertools.chain([b""], chunks):
            yield chunk
            bar.update(len(chunk))
            done += len(chunk)
            if size and size > _MIN_PROGRESS_BYTES and done * 10 // size != reported:
                reported = done * 10 // size
                print_progress(f"Downloading {label}: {done / 1e6:,.0f} of {size / 1e6:,.0f} MB")


def _intact(file: Path, version: str) -> bool:
    """Check a resumed file, which a crash may have damaged. A large file's ETag is its SHA-256."""
    with file.open("rb") as data:
        return len(version) != 64 or hashlib.file_digest(data, "sha256").hexdigest() == version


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
        status = getattr(response, "status_code", getattr(error, "status", None))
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
