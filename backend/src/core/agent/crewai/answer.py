"""The gate before the user: from the tasks' outputs to a checked, cited result."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ...engine.run import Run, TextStream
from ...llm.call import schema_of
from ...llm.types import OnText
from ...tools.executor import ToolCall
from ...util.language import language_of
from .resolved import ResolvedCrew
from .result import Citation, RunResult
from .state import RunState
from .template import WorkflowStep

if TYPE_CHECKING:
    from ...knowledge.grounding import Evidence
    from ...knowledge.results import Snippet


class ResultBuilder:
    def __init__(self, run: Run, blueprint: ResolvedCrew, briefing: RunState) -> None:
        self._run, self._blueprint, self._briefing = run, blueprint, briefing
        self._workflow = blueprint.template.workflow
        self._tasks = [step.task for step in self._workflow.steps]
        self._stream = TextStream(run)
        # Plain tasks make a piece of work, which documents inform and may be in a file already.
        self._is_plain = not blueprint.template.needs_message

    def is_foregone(self) -> bool:
        """Whether "nothing found" is sure to be the answer, so that more calls would be wasted."""
        steps = self._workflow.steps
        may_help = (s.kind == "plain" or self._blueprint.tools_of(s) for s in steps)
        return self._found_nothing() and not any(may_help)

    def streamer(self, step: WorkflowStep) -> OnText | None:
        """Where there are passages, each sentence is held back until it has been checked."""
        answers = step.task == (self._workflow.answer or self._tasks[-1])
        if not (self._run.attempt.streaming and answers) or self._found_nothing():
            return None
        whole = self._is_plain or self._briefing.data_shape(self._workflow)
        withholds = self._briefing.passages and not whole
        if not withholds or (evidence := self._evidence()) is None:
            return self._stream.show
        return lambda text: self._stream.show(evidence.supported_part(text, finished=False))

    def asking_back(self, question: str) -> RunResult:
        self._stream.show(question, final=True)
        return self._result("needs_clarification", question)

    def paused(self) -> RunResult:
        pending = [call for call in self._calls() if call.is_pending]
        notices = [
            self._notice(status, tools=", ".join(dict.fromkeys(names)))
            for status in ("interrupted", "awaiting_approval")
            if (names := [call.name for call in pending if call.status == status])
        ]
        return self._result("awaiting_approval", " ".join(notices))

    def finished(self) -> RunResult:
        briefing = self._briefing
        done = [task for task in self._tasks if task in briefing.outputs]
        last = self._workflow.answer if self._workflow.answer in done else done[-1]
        text, more = self._grounded(briefing.outputs[last])
        if grounding := more.get("grounding"):
            self._run.gate("answer_check", "passed" if grounding == "supported" else "degraded")
        only_quotes = grounding == "quoted" and text.startswith(self._notice("unsupported"))
        warnings, asides = self._warnings(shows_model_text=not only_quotes), []
        if grounding == "unconfirmed":
            notice = self._notice("suggested" if briefing.passages else "unconfirmed")
            (asides if self._is_plain else warnings).append(notice)
        if masks := self._masks(more.get("citations", ())):
            asides.append(self._notice("masked", masks=" ".join(masks)))
        response = "\n\n".join(filter(None, (text, *warnings)))
        self._stream.show(response, final=True)
        unclear = grounding == "not_found" or (
            briefing.intent and briefing.intent.type == "unclear"
        )
        status = "needs_clarification" if unclear else "completed"
        return self._result(status, response, warnings=[*warnings, *asides], **more)

    def _grounded(self, text: str) -> tuple[str, dict[str, Any]]:
        """The text to show, and the result's fields that go with it."""
        briefing = self._briefing
        if self._found_nothing():
            not_found = briefing.thought and briefing.thought.not_found
            return not_found or "", {"grounding": "not_found"}
        evidence = self._evidence()
        if evidence and evidence.passages and not (briefing.data or self._is_plain):
            return self._checked(text, evidence)
        return text, self._annotated(text, evidence)

    def _annotated(self, text: str, evidence: "Evidence | None") -> dict[str, Any]:
        """For text that is kept whole: a review proposes figures of its own, and with no passage
        there is nothing to quote."""
        organized, data = self._briefing.organized, self._briefing.data
        more: dict[str, Any] = {"data": data and data.model_dump(mode="json")}
        if organized:
            more["next_steps"] = organized.next_steps
        if evidence and evidence.passages:
            more |= {"grounding": "supported", "citations": self._cited(text, evidence)}
        if evidence and evidence.supported_part(text) != text:
            more["grounding"] = "unconfirmed"
        return more

    def _checked(self, text: str, evidence: "Evidence") -> tuple[str, dict[str, Any]]:
        """The answer, if the evidence bears it out. Otherwise it loses its unsupported
        sentences, and the documents speak for themselves."""
        organized, supported = self._briefing.organized, evidence.supported_part(text)
        if supported == text:
            steps = organized.next_steps if organized else ()
            return text, {
                "grounding": "supported",
                "citations": self._cited(text, evidence),
                "next_steps": [step for step in steps if evidence.supports(step)],
            }
        quotes = evidence.quotes(text)
        lines = (f"> {sentence}" for sentence, _ in quotes)
        blocks = (supported.strip(), self._notice("unsupported"), *lines)
        passages = [*(passage for _, passage in quotes), *evidence.sources_of(supported)]
        more = {"grounding": "quoted", "citations": _citations(passages)}
        return "\n\n".join(filter(None, blocks)), more

    def _cited(self, text: str, evidence: "Evidence") -> list[Citation]:
        organized = self._briefing.organized
        named = _retrieved(organized.citations if organized else (), evidence.passages)
        return _citations(evidence.sources_of(text, named))

    def _evidence(self) -> "Evidence | None":
        briefing, template = self._briefing, self._blueprint.template
        if briefing.passages is None:
            return None
        from ...knowledge.grounding import Evidence

        also = [
            *briefing.request.inputs.values(),
            *(asked for asked, _ in briefing.history),
            *(text for _, text in template.texts()),
            *(call.output or call.error or "" for call in self._calls()),
        ]
        if shape := briefing.data_shape(self._workflow):
            also.append(str(schema_of(shape)))  # a reply may well say "High" or "P2"
        strict = any("small" in model.capabilities for model in self._blueprint.models.values())
        return Evidence(
            briefing.question,
            briefing.passages,
            also,
            word_for_word=strict and bool(briefing.passages) and not self._is_plain,
        )

    def _found_nothing(self) -> bool:
        briefing = self._briefing
        asked = briefing.intent is not None and briefing.intent.type == "question"
        return asked and briefing.passages == [] and not self._calls()

    def _notice(self, name: str, **values: object) -> str:
        briefing = self._briefing
        language = self._blueprint.language or (
            briefing.thought.language if briefing.thought else language_of(briefing.question)
        )
        return self._blueprint.template.wording.notice(language, name, **values)

    def _calls(self) -> list[ToolCall]:
        return self._briefing.tool_calls(self._tasks)

    def _masks(self, citations: Sequence[Citation]) -> list[str]:
        if not (citations and (knowledge := self._blueprint.knowledge)):
            return []
        from ...knowledge.store import policy_of

        policy = policy_of(knowledge, self._run.record.tenant_id)
        masks = (f"[{name}]" for name in (*policy.redact, *policy.redact_patterns))
        return [mask for mask in masks if any(mask in each.text for each in citations)]

    def _warnings(self, shows_model_text: bool) -> list[str]:
        talks = (t for task in self._tasks for t in self._briefing.conversations.get(task, ()))
        warnings = [
            self._notice(
                "cut" if talk.was_cut else "tool_limit", task=talk.step, limit=talk.max_rounds
            )
            for talk in talks
            if talk.hit_limit or (talk.was_cut and shows_model_text)
        ]
        called, intent = {call.name for call in self._calls()}, self._briefing.intent
        idle = [name for name in self._blueprint.unusable_tools if name not in called]
        if idle and intent and intent.type == "action":
            warnings.append(self._notice("no_tools", tools=", ".join(idle)))
        return warnings

    def _result(self, status: Any, response: str, **more: Any) -> RunResult:
        briefing = self._briefing
        return RunResult(
            run_id=self._run.id,
            status=status,
            response=response,
            intent=briefing.intent,
            tool_calls=[*briefing.missing_tools, *self._calls()],
            outputs={t: briefing.outputs[t] for t in self._tasks if t in briefing.outputs},
            files=sorted(briefing.files),
            usage=self._run.meter.usage,
            **more,
        )


def _retrieved(cited: Iterable[Any], passages: "Sequence[Snippet]") -> "list[Snippet]":
    """The passages that a model meant, by number or by name. Anything else is dropped."""
    known: dict[str, Snippet] = {}
    for passage in reversed(passages):
        known |= {passage.document_id: passage, passage.source_ref: passage}
    known |= {str(number): passage for number, passage in enumerate(passages, 1)}
    names = (name for c in cited for name in (c.values() if isinstance(c, dict) else [c]))
    labels = (re.sub(r"^\[(\d+)\].*", r"\1", str(name).strip()) for name in names)
    return [known[label] for label in labels if label in known]


def _citations(passages: "Iterable[Snippet]") -> list[Citation]:
    each_once = {(p.source_ref, p.text): p for p in passages}.values()
    return [Citation(source_ref=p.source_ref, score=p.score, text=p.text) for p in each_once]
