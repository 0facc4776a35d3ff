"""The `crewyard` command, also as `python -m crewyard`."""

from ._core import load


def main() -> None:
    load("runtime.cli").main()


if __name__ == "__main__":
    main()
