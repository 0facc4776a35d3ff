"""The `crewyard` command, also as `python -m crewyard`."""

import sys
from pathlib import Path

from ._loader import load


def main() -> None:
    # The working folder is not on the path yet, but will be for `--app` and the user's tools.
    taken = Path("core.py").is_file() or any(Path("core").glob("*.py"))
    # A project that is run through its own entry point may have a `core` anywhere.
    taken |= sys.argv[1:2] in (["exec"], ["runs"], ["whatif"], ["eval"]) and not any(
        word.startswith("--app") and not word.startswith("--appro") for word in sys.argv
    )
    try:
        load("runtime.cli", name_is_taken=taken).main()
    except KeyboardInterrupt:  # before any command began
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
