"""From the tasks' outputs to a checked, cited `RunResult`."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ...engine.loop import in_pool
from ...engine.run import Run, TextStream
from ...errors import ModelOutputError
from ...llm.files import takes_bytes
from ...llm.types import OnText
from ...thought.result import ask_for_topic
from ...tools.executor import ToolCall, pause_notices, with_unreached_calls
from ...util.language import Language, language_of
from ..agent_loop import AgentLoop
from ..guardrails import checked_output
from .evidence import (
    evidence_of,
    has_mark,
    named_passages,
    numbered_passages,
    places_of,
    without_mark,
)
from .resolved import ResolvedCrew
from .result import Citation, Doubt, RunResult
from .small_models import was_asked_for, without_repeats
from .state import RunState
from .template import WorkflowStep

if TYPE_CHECKING:
    from ...knowledge.grounding import Evidence
    from ...knowledge.results import Snippet


class ResultBuilder:
    def __init__(self, run: Run, crew: ResolvedCrew, state: RunState) -> None:
        self._run, self._crew, self._state = run, crew, state
        self._workflow = crew.template.workflow
        self._tasks = [step.task for step in self._workflow.steps]
        self._stream = TextStream(run)
        self._unchecked: str | None = None
        self._checker: asyncio.Task[None] | None = None
        # The output of plain tasks is a piece of work that may be in a file already, so it is
        # never cut.
        self._is_plain = not crew.template.needs_message

    def no_answer_possible(self) -> bool:
        """Whether "nothing found" is sure to be the answer, so that more calls would be wasted."""
        steps = self._workflow.steps
        may_help = (s.kind == "plain" or self._crew.tools_of(s) for s in steps)
        return self._found_nothing() and not any(may_help)

    async def streamer(self, step: WorkflowStep) -> OnText | None:
        """What streams this step's text, if it is the answer. Where sentences may be cut, each is
        held back until it has been checked."""
        answers = self._run.attempt.streaming and step is self._state.answering_step(self._workflow)
        if not answers or self._found_nothing() or "output" in self._crew.guarded:
            return None
        if not self._crew.is_gated and self._state.passages is not None:
            return lambda text: self._stream.show(without_mark(text))
        shape = self._state.data_shape(self._crew.template)
        cuts = self._cuts() and (shape is None or shape.is_optional)
        evidence = cuts and await in_pool("check", partial(evidence_of, self._crew, self._state))
        return partial(self._show_once_checked, evidence) if evidence else self._stream.show

    @contextlib.asynccontextmanager
    async def checking(self) -> AsyncIterator[None]:
        """Around a step, so that none of its text is shown after it has ended."""
        try:
            yield
            if self._checker:
                await self._checker
        except BaseException:
            if self._checker:
                self._checker.cancel()
            raise

    def show(self, response: str) -> None:
        """End the stream of text with the final response."""
        self._stream.show(response, final=True)

    async def guarded(self, result: RunResult) -> RunResult:
        """Through the host's output guardrails, where no model can be asked to try again."""
        if "output" not in self._crew.guarded:
            return result
        guardrails, data = self._crew.host.output_guardrails, self._state.data
        text = await checked_output(self._run, guardrails, result.response, lambda: data)
        changes = {"response": text, "next_steps": []}
        return result if text == result.response else result.model_copy(update=changes)

    def asking_back(self, question: str) -> RunResult:
        return self._result("needs_clarification", question)

    def paused(self) -> RunResult:
        pending = [call for call in self._calls() if call.is_pending]
        notices = pause_notices(pending, self._notice)
        questions = [call.question or "" for call in pending if call.status == "awaiting_input"]
        status = "awaiting_approval" if notices else "awaiting_input"
        return self._result(status, "\n\n".join(filter(None, (" ".join(notices), *questions))))

    async def finished(self) -> RunResult:
        state = self._state
        done = [task for task in self._tasks if task in state.outputs]
        last = self._workflow.answer if self._workflow.answer in done else done[-1]
        if state.request.output_schema and state.data is None:
            raise ModelOutputError(f"The {last} step gave no data of the run's output_type.")
        # The check reads all the evidence, which takes a second for a million characters.
        check = partial(self._grounded, state.outputs[last])
        text, more = check() if state.passages is None else await in_pool("check", check)
        if (grounding := more.get("grounding")) and self._crew.answer_check != "off":
            self._run.gate("answer_check", "passed" if grounding == "supported" else "degraded")
        only_quotes = grounding == "quoted" and text.startswith(self._notice("unsupported"))
        warnings, asides = self._warnings(shows_model_text=not only_quotes), list(self._asides())
        if grounding == "unconfirmed" and self._crew.answer_check == "enforce":
            notice = self._notice("suggested" if state.passages else "unconfirmed")
            (asides if self._is_plain else warnings).append(notice)
        elif grounding != "quoted" and more.get("doubts"):
            doubted = "; ".join(doubt.text for doubt in more["doubts"])
            asides.append(
                self._notice("objection" if state.objection else "doubted", doubts=doubted)
            )
        if masks := self._masks(more.get("citations", ())):
            asides.append(self._notice("masked", masks=" ".join(masks)))
        if self._crew.scenario and more.get("citations"):
            more["citations"] = await in_pool("search", partial(self._marked, more["citations"]))
        response = "\n\n".join(filter(None, (text, *warnings)))
        unclear = grounding == "not_found" or (state.intent and state.intent.type == "unclear")
        status = "needs_clarification" if unclear else "completed"
        return self._result(status, response, warnings=[*warnings, *asides], **more)

    def _marked(self, cited: list[Citation]) -> list[Citation]:
        from ...knowledge.store import for_run_of
        from .samples import ScenarioKnowledge

        knowledge = self._crew.knowledge and for_run_of(
            self._crew.knowledge, self._run.record.tenant_id
        )
        if not isinstance(knowledge, ScenarioKnowledge):
            return cited
        samples = knowledge.samples_among(citation.source_ref for citation in cited)
        return [c.model_copy(update={"is_sample": c.source_ref in samples}) for c in cited]

    def _show_once_checked(self, evidence: "Evidence", text: str) -> None:
        """Of the texts that arrive during a check, only the latest is checked next."""

        async def check_latest() -> None:
            while (latest := self._unchecked) is not None:
                self._unchecked = None
                check = partial(evidence.supported_part, latest, finished=False)
                self._stream.show(await in_pool("check", check))

        self._unchecked = text
        if self._checker is None or self._checker.done():
            self._checker = asyncio.create_task(check_latest())

    def _grounded(self, text: str) -> tuple[str, dict[str, Any]]:
        """The text to show, and the result's fields that go with it."""
        state = self._state
        if self._found_nothing():
            not_found = state.thought and state.thought.not_found
            return not_found or "", {"grounding": "not_found"}
        evidence = evidence_of(self._crew, state)
        if evidence and self._cuts() and not state.data:
            return self._checked(text, evidence)
        if self._crew.is_gated or evidence is None:
            return text, self._annotated(text, evidence)
        more = self._annotated(shown := without_mark(text), evidence)
        # The step that words the reply may have dropped the mark, but then it cites nothing.
        marked, named = any(map(has_mark, state.outputs.values())), self._named(text)
        if has_mark(text) or (marked and not named):
            more |= {"grounding": "not_found", "citations": _citations(named)}
            shown = shown or ask_for_topic(self._crew.thinker.templates, (), self._language())
        return shown, more

    def _annotated(self, text: str, evidence: "Evidence | None") -> dict[str, Any]:
        """For text that is kept whole."""
        state, check = self._state, self._crew.answer_check
        organized, data = state.organized, state.data
        more: dict[str, Any] = {"data": data.json, "output": data.output} if data else {}
        if organized:
            more["next_steps"] = organized.next_steps
        if evidence is None:
            return more
        more["citations"] = self._cited(text, evidence)
        if check == "off":
            return more
        doubted = [*filter(None, [state.objection])] if check == "verify" else evidence.doubts(text)
        if doubted:
            return more | {"grounding": "unconfirmed", "doubts": self._doubts(doubted)}
        has_sources = evidence.passages if self._crew.is_gated else more["citations"]
        return more | {"grounding": "supported"} if has_sources else more

    def _checked(self, text: str, evidence: "Evidence") -> tuple[str, dict[str, Any]]:
        """The answer, if the evidence bears it out. Otherwise it loses its unsupported
        sentences, and the documents speak for themselves."""
        from ...knowledge.grounding import sources_of

        organized, supported = self._state.organized, evidence.supported_part(text)
        if supported == text:
            steps = organized.next_steps if organized else ()
            return text, {
                "grounding": "supported",
                "citations": self._cited(text, evidence),
                "next_steps": [step for step in steps if evidence.supports(step)],
            }
        quotes = evidence.quotes(text)
        own = without_repeats(supported, [sentence for sentence, _ in quotes])
        lines = (f"> {sentence}" for sentence, _ in quotes)
        blocks = (own.strip(), self._notice("unsupported"), *lines)
        passages = [*(passage for _, passage in quotes), *sources_of(own, evidence.passages)]
        return "\n\n".join(filter(None, blocks)), {
            "grounding": "quoted",
            "citations": _citations(passages),
            "doubts": self._doubts(evidence.doubts(text)),
        }

    def _doubts(self, texts: Iterable[str]) -> list[Doubt]:
        places = places_of(self._crew, self._state)
        return [Doubt(text=text, looked_in=places) for text in texts]

    def _named(self, text: str) -> "list[Snippet]":
        cited = organized.citations if (organized := self._state.organized) else ()
        return named_passages(text, cited, numbered_passages(self._crew, self._state))

    def _cited(self, text: str, evidence: "Evidence") -> list[Citation]:
        from ...knowledge.grounding import sources_of

        named = self._named(text)
        # Among many weak passages, shared words would find a source by chance.
        trusted = named and not self._crew.is_gated
        return _citations(named if trusted else sources_of(text, evidence.passages, named))

    def _found_nothing(self) -> bool:
        state = self._state
        asked = state.intent is not None and state.intent.type == "question"
        has_other_matter = self._calls() or self._has_files() or state.request.output_schema
        return asked and self._crew.is_gated and state.passages == [] and not has_other_matter

    def _has_files(self) -> bool:
        state = self._state
        return bool(state.request.files) or any(turn.files for turn in state.conversation.turns)

    def _cuts(self) -> bool:
        """What a model read in a picture cannot be checked, so nothing is cut beside files."""
        may_cut = self._crew.answer_check == "enforce" and self._state.passages
        return bool(may_cut) and not (self._is_plain or self._has_files())

    def _asides(self) -> Iterator[str]:
        """What the models were not shown as it was."""
        state = self._state
        loops = [loop for each in state.loops.values() for loop in each]
        if state.conversation.was_summarised:
            yield self._notice("summarised")
        if state.was_shortened or any(loop.was_shortened for loop in loops):
            yield self._notice("shortened")
        notices = (
            self._notice(
                "read_as_text" if "text_hash" in file else "not_seen",
                name=file["name"],
                model=loop.model.name,
            )
            for loop in loops
            for message in loop.messages
            for file in message.get("files", ())
            if "hash" in file and not takes_bytes(loop.model.capabilities, file)
        )
        yield from dict.fromkeys(notices)

    def _language(self) -> Language:
        thought, question = self._state.thought, self._state.question
        return self._crew.language or (thought.language if thought else language_of(question))

    def _notice(self, name: str, /, **values: object) -> str:
        return self._crew.template.wording.notice(self._language(), name, **values)

    def _calls(self) -> list[ToolCall]:
        return [*self._state.tool_calls(self._tasks), *self._state.crewais_calls]

    def _masks(self, citations: Sequence[Citation]) -> list[str]:
        if not (citations and (knowledge := self._crew.knowledge)):
            return []
        from ...knowledge.store import policy_of

        policy = policy_of(knowledge, self._run.record.tenant_id)
        masks = (f"[{name}]" for name in (*policy.redact, *policy.redact_patterns))
        return [mask for mask in masks if any(mask in each.text for each in citations)]

    def _warnings(self, shows_model_text: bool) -> list[str]:
        loops = (t for task in self._tasks for t in self._state.loops.get(task, ()))
        warnings = [
            self._notice(
                "cut" if loop.was_cut else "tool_limit", task=loop.step, limit=loop.max_rounds
            )
            for loop in loops
            if loop.hit_limit or (loop.was_cut and shows_model_text)
        ]
        called, intent = {call.name for call in self._calls()}, self._state.intent
        unused = (
            self._crew.tools[name] for name in self._crew.unusable_tools if name not in called
        )
        idle = [tool.name for tool in unused if was_asked_for(tool, self._state)]
        if idle and intent and intent.type == "action":
            warnings.append(self._notice("no_tools", tools=", ".join(idle)))
        small = [x for each in self._state.loops.values() for x in each if _picks_badly(x)]
        if small and not called and not self._state.passages:
            warnings.append(self._notice("no_tool_picked"))
        return warnings

    def _result(self, status: Any, response: str, **more: Any) -> RunResult:
        state = self._state
        result = RunResult(
            run_id=self._run.id,
            status=status,
            response=response,
            intent=state.intent,
            tool_calls=[*state.missing_tools, *self._calls()],
            outputs={t: state.outputs[t] for t in self._tasks if t in state.outputs},
            files=sorted(state.files),
            usage=self._run.meter.usage,
            **more,
        )
        if "tool" not in self._run.journal.past_kinds:
            return result
        wording = self._crew.template.wording
        return with_unreached_calls(result, self._run, wording, self._language())


def _picks_badly(loop: AgentLoop) -> bool:
    """Such a model may say that it has done what it has not."""
    can = loop.model.capabilities
    return bool(loop.tools) and "small" in can and "tools" not in can


def _citations(passages: "Iterable[Snippet]") -> list[Citation]:
    each_once = {(p.source_ref, p.text): p for p in passages}.values()
    return [Citation(source_ref=p.source_ref, score=p.score, text=p.text) for p in each_once]
