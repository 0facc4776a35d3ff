"""The answer so far, as `text` events."""

from ....engine.events import Event
from ....engine.run import Run


class TextStream:
    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, ""

    def show(self, text: str, *, final: bool = False) -> None:
        text = text if final else text.strip()
        if text.startswith(self._shown):
            if piece := text[len(self._shown) :]:
                self._run.emit(Event("text", self._run.id, text=piece))
        elif final or not self._shown.startswith(text):
            self._run.emit(Event("text", self._run.id, text=text, replace=True))
        else:
            return  # a retry that has not yet caught up
        self._shown = text
