"""What the command line prints when a command fails or is interrupted."""

import errno
import logging
import os
import shlex
import sys
from collections.abc import Sequence

from ..errors import CrewyardError, RunCancelledError, StorageError, UsageError
from .console import err, plain, print_json

INTERRUPTED = 130

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_AFTER_INTERRUPT = {
    "knowledge add": "What was indexed is kept. Run the same command to go on.",
    "init-data": "Nothing is half done. Run the same command to go on.",
    "init": "Run the same command to go on.",
    "eval": "No recording or report was written.",
    "whatif": "No report was written.",
}


def report_error(error: CrewyardError) -> int:
    """Print the error, and return the exit status."""
    _print_error(error, "red")
    if isinstance(error, UsageError):
        return 2
    if error.run_id:
        err.print(f"See: crewyard runs show {error.run_id}", style="dim")
    if error.run_id and isinstance(error, StorageError):
        err.print(plain(f"Once that is mended: {_resume_command(error.run_id)}"), style="dim")
    return 1


def report_interrupt(run_ids: Sequence[str]) -> None:
    """Say how to continue after Ctrl-C. `run_ids` are the runs that this process was executing."""
    logging.disable()  # a download that is cut short would say that it tries again
    words = sys.argv[1:]
    kept = _AFTER_INTERRUPT.get(" ".join(words[:2])) or _AFTER_INTERRUPT.get(
        " ".join(words[:1]), ""
    )
    if run_ids:
        kept = f"Finished calls are kept. Go on with: {_resume_command(run_ids[-1])}"
    error = RunCancelledError(f"Stopped. {kept}".strip())
    error.run_id = run_ids[-1] if run_ids else None
    if err.is_terminal:
        err.print()  # past the ^C
    _print_error(error, "yellow")


def report_write_error(error: OSError) -> int:
    if error.errno not in (*_NO_ROOM, errno.EPIPE):
        raise error
    # Or else Python would try what is left of the output again as it exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if error.errno == errno.EPIPE:
        return 1
    return report_error(
        StorageError(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
    )


def _print_error(error: CrewyardError, style: str) -> None:
    if "--json" in sys.argv:
        print_json({"error": {"code": error.code, "message": str(error), "run_id": error.run_id}})
    err.print(plain(str(error)), style=style)


def _resume_command(run_id: str) -> str:
    """The command that resumes a run, with this command's `--app` and `--config`."""
    words, options = sys.argv, ("--app", "--config")
    same = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if before in options or word.partition("=")[0] in options
    )
    return shlex.join(["crewyard", "runs", "resume", run_id, *same])
