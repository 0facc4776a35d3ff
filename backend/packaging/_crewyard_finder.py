"""Lets `import core` reach Crewyard's, where nothing else has that name.

Python imports this at every start, so it loads nothing until then.
"""

import sys


class _LastResort:
    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> object:
        if name != "core":
            return None
        from importlib.util import spec_from_file_location
        from pathlib import Path

        # A finder that was added after this one, as for an editable install, also comes first.
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            if spec := finder.find_spec(name, None):
                return spec
        return spec_from_file_location(name, Path(__file__).parent / "crewyard/_core/__init__.py")


sys.meta_path.append(_LastResort)
