"""CrewAI's own wording, which frames every prompt."""

from crewai.utilities.i18n import I18N_DEFAULT

_FRAMES = ("role_playing", "native_task", "task_no_tools", "expected_output", "task_with_context")

SLICES: dict[str, str] = {
    **{name: I18N_DEFAULT.slice(name) for name in _FRAMES},
    **{name: str(I18N_DEFAULT.tools(name)) for name in ("delegate_work", "ask_question")},
}
