"""From a question to a thought: task type, slots, search, gaps and the next step."""

import copy
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..config.initial.init_data import open_database
from ..config.schema import suggest
from ..config.settings import DEFAULT_TENANT, Settings, load_settings
from ..config.thought_templates import (
    DEFAULT_RISK_PROFILE,
    GENERAL,
    Strictness,
    ThoughtTemplates,
    in_language,
    load_thought_templates,
)
from ..db.audit import new_id
from ..db.database import Database
from ..engine.checks import check_id
from ..errors import UsageError
from ..knowledge.audit.auditor import current_trace_id, unaudited_searches
from ..knowledge.audit.records import Gap, strategy_of
from ..knowledge.results import SearchResult, Snippet
from ..util.language import language_of
from .auditor import ThoughtAuditor
from .messages import (
    HINT_CHARACTERS,
    MAX_CHARACTERS,
    answers_follow_up,
    find_slots,
    join_follow_up,
    words_beside_slots,
    words_of,
)
from .passages import WideSearch, choose_passages
from .result import Thought, ask_for_slots, ask_for_topic, summarise
from .task_types import Examples, Prediction, word_classifier

if TYPE_CHECKING:
    from ..knowledge.store import Knowledge

Context = Mapping[str, Any] | str | None
"""Values by slot name, or text in which to look for them."""

TOP_K = 5
_EARLIER_MESSAGES = 3
_TRACE_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)


class Thinker:
    """Any number of threads may share one. Building it blocks, and raises ConfigError."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self._set_templates(load_thought_templates(settings.config_dir))
        self.auditor = ThoughtAuditor(settings, database, self.templates)

    def stored(self) -> str | None:
        """Its templates, for a run to keep. None stands for the packaged ones."""
        packaged = self.templates is load_thought_templates(None)
        return None if packaged else self.templates.model_dump_json()

    def restored(self, stored: str | None) -> "Thinker":
        if stored == self.stored():
            return self
        packaged = load_thought_templates(None)
        return self.with_templates(
            packaged if stored is None else ThoughtTemplates.model_validate_json(stored)
        )

    def with_templates(self, templates: ThoughtTemplates) -> "Thinker":
        other = copy.copy(self)
        other._set_templates(templates)
        return other

    def _set_templates(self, templates: ThoughtTemplates) -> None:
        self.templates = templates
        types = templates.task_types if self.settings.thought_engine else {}
        examples = tuple((name, task.examples) for name, task in types.items() if task.examples)
        self._classify = self._classifier(examples)

    def _classifier(self, examples: Examples) -> Callable[[str], Prediction]:
        if self.templates.embeddings and examples:
            from .embedding_classifier import embedding_classifier

            return embedding_classifier(examples, self.templates.embeddings, self.database).classify
        return word_classifier(examples).classify

    def intent_of(self, message: str, examples: Examples) -> Prediction:
        """Which of a team's intents the message has, by their examples alone. It blocks."""
        return self._classifier(examples)(message)

    def think(
        self,
        question: str,
        *,
        tenant_id: str | None = None,
        trace_id: str | None = None,
        context: Context = None,
        earlier: Sequence[str] = (),
        risk_profile: str | None = None,
        knowledge: "Knowledge | None" = None,
        top_k: int = TOP_K,
        topics: Sequence[str] = (),
        wide: WideSearch | None = None,
    ) -> Thought:
        """It audits nothing. `earlier` holds the user's earlier messages, oldest first. `topics`
        are searched for as well as the question, each by itself. With `wide`, weak passages are no
        reason to ask back, and a budget of tokens takes the place of `top_k`."""
        started = time.perf_counter()
        if tenant_id is None:
            tenant_id = (None if knowledge is None else knowledge.tenant_id) or DEFAULT_TENANT
        _check_arguments(question, tenant_id, trace_id, context, earlier)
        rules = self.strictness(tenant_id, risk_profile)
        thought = Thought(
            id=new_id(),
            trace_id=trace_id or current_trace_id(),
            tenant_id=tenant_id,
            template_version=self.templates.revision,
            risk_profile=risk_profile or DEFAULT_RISK_PROFILE,
            language=self.settings.language or language_of(question, earlier),
        )
        recent = earlier[-_EARLIER_MESSAGES:][::-1]
        if self.settings.thought_engine:
            self._classify_and_fill(thought, question, context, recent, rules)
        asked = list(dict.fromkeys(filter(str.strip, (question, *topics))))
        if knowledge is not None and asked:
            from ..knowledge.store import for_run_of

            knowledge = for_run_of(knowledge, tenant_id)
            with unaudited_searches():
                if wide:
                    _search_widely(thought, knowledge, asked, recent, wide)
                else:
                    _search(thought, knowledge, asked, recent, rules, top_k)
            if not thought.confident_snippets:
                thought.not_found = ask_for_topic(
                    self.templates, thought.snippets, thought.language
                )
        if self.settings.thought_engine:
            self._decide(thought, asks_back=wide is None)
        thought.latency_ms = round((time.perf_counter() - started) * 1000, 3)
        return thought

    def think_and_record(self, question: str, **arguments: Any) -> Thought:
        """Call `think`, and audit the thought or its failure."""
        try:
            thought = self.think(question, **arguments)
        except Exception as error:
            self.auditor.failed(error, arguments.get("tenant_id"), arguments.get("trace_id"))
            raise
        self.auditor.record(thought)
        return thought

    def strictness(self, tenant_id: str, risk_profile: str | None) -> list[Strictness]:
        """The rules of the profile and the tenant. Raises UsageError for an unknown profile."""
        profiles, tenants = self.templates.risk_profiles, self.templates.tenants
        name = DEFAULT_RISK_PROFILE if risk_profile is None else risk_profile
        if not isinstance(name, str) or name not in profiles:
            shown = str(name)[:64]
            raise UsageError(f'There is no risk profile "{shown}".{suggest(shown, profiles)}')
        return [profiles[name], tenants[tenant_id]] if tenant_id in tenants else [profiles[name]]

    def _classify_and_fill(
        self,
        thought: Thought,
        question: str,
        context: Context,
        recent: Sequence[str],
        rules: Sequence[Strictness],
    ) -> None:
        name, thought.confidence = self._task_type(question, recent, rules)
        task, wanted = self.templates.task_types[name], self._slots_of(name, rules)
        thought.task_type, thought.next_step = name, task.next_step
        thought.hypotheses = [in_language(phrase, thought.language) for phrase in task.hypotheses]
        # What the host passes by name is more reliable than what a pattern finds.
        given = (question, context) if isinstance(context, str) else (context or {}, question)
        limit = MAX_CHARACTERS if any(wanted.values()) else HINT_CHARACTERS
        thought.slots = find_slots(self.templates.slots, wanted, (*given, *recent), limit)
        thought.gaps = [
            Gap(kind="slot", name=slot, blocking=required)
            for slot, required in wanted.items()
            if slot not in thought.slots
        ]

    def _task_type(
        self, question: str, recent: Sequence[str], rules: Sequence[Strictness]
    ) -> Prediction:
        """A reply that only supplies what an earlier request lacked keeps its task type."""
        slots = self.templates.slots
        extra_words = words_beside_slots(slots, question) if recent else None
        for message in recent:
            if extra_words is None:
                break
            if not extra_words or extra_words <= words_of(message):
                before = self._predict(message)
                wanted = self._slots_of(before.task_type, rules)
                lacking = wanted.keys() - find_slots(slots, wanted, [message]).keys()
                if find_slots(slots, lacking, [question]):
                    return before
            more_words = words_beside_slots(slots, message)
            extra_words = None if more_words is None else extra_words | more_words
        prediction = self._predict(question)
        if (
            prediction.task_type == GENERAL
            and recent
            and (both := join_follow_up(recent[0], question))
        ):
            return self._predict(both)
        return prediction

    def _predict(self, text: str) -> Prediction:
        prediction = self._classify(text)
        sure = prediction.task_type and prediction.confidence >= self.templates.min_confidence
        return prediction if sure else Prediction(GENERAL, prediction.confidence)

    def _slots_of(self, task_type: str, rules: Sequence[Strictness]) -> dict[str, bool]:
        """The task type's slots, and whether each is required."""
        strict = any(rule.require_slots for rule in rules)
        wanted = dict.fromkeys(self.templates.task_types[task_type].slots, strict)
        for rule in rules:
            wanted |= dict.fromkeys(rule.required_slots.get(task_type, ()), True)
        return wanted

    def _decide(self, thought: Thought, asks_back: bool) -> None:
        lacks_evidence = thought.not_found is not None and thought.next_step == "answer"
        if lacks_evidence:
            thought.gaps.append(Gap(kind="evidence", name="documents"))
        if required := [gap.name for gap in thought.gaps if gap.blocking]:
            asked = ask_for_slots(self.templates, required, thought.language)
            thought.next_step, thought.clarification = "clarify", asked
        elif lacks_evidence and asks_back:
            thought.next_step, thought.clarification = "clarify", thought.not_found
        thought.summary = summarise(self.templates, thought)


def think(
    question: str,
    *,
    tenant_id: str | None = None,
    trace_id: str | None = None,
    context: Context = None,
    earlier: Sequence[str] = (),
    risk_profile: str | None = None,
    knowledge: "Knowledge | None" = None,
    config_dir: str | os.PathLike[str] | None = None,
    database_url: str | None = None,
) -> Thought:
    """Work out what a question needs, with no chat model, and audit the result. It blocks."""
    if isinstance(question, str) and not question.strip():
        raise UsageError("The question is empty.")
    if knowledge is not None:
        from ..knowledge.store import Knowledge

        if not isinstance(knowledge, Knowledge):
            raise UsageError('knowledge must be a collection, such as Knowledge("handbook").')
    settings = load_settings(config_dir=config_dir, database_url=database_url)
    return Thinker(settings, open_database(settings)).think_and_record(
        question,
        tenant_id=tenant_id,
        trace_id=trace_id,
        context=context,
        earlier=earlier,
        risk_profile=risk_profile,
        knowledge=knowledge,
    )


def _search_widely(
    thought: Thought,
    knowledge: "Knowledge",
    asked: Sequence[str],
    recent: Sequence[str],
    wide: WideSearch,
) -> None:
    found, thought.is_whole, is_follow_up = choose_passages(knowledge, asked, recent, wide)
    thought.strategy, thought.snippets = strategy_of(knowledge.collection, found), found.snippets
    thought.strategy.follow_up = is_follow_up


def _search(
    thought: Thought,
    knowledge: "Knowledge",
    asked: Sequence[str],
    recent: Sequence[str],
    rules: Sequence[Strictness],
    top_k: int,
) -> None:
    threshold = max(rule.threshold for rule in rules)
    results = [knowledge.search(text, top_k=top_k, threshold=threshold) for text in asked]
    question, found = asked[0], _merged(results, top_k)
    strategy = strategy_of(knowledge.collection, found)
    unsure = all(snippet.low_confidence for snippet in found.snippets)
    may_follow = unsure and recent and thought.next_step != "reply"
    if may_follow and (both := join_follow_up(recent[0], question)):
        again = knowledge.search(both, top_k=top_k, threshold=threshold)
        strategy.latency_ms = round((found.seconds + again.seconds) * 1000, 1)
        strategy.degraded = found.degraded or again.degraded
        if any(not s.low_confidence and answers_follow_up(question, s) for s in again.snippets):
            strategy.mode, strategy.reason = again.mode, again.reason
            found, strategy.follow_up = again, True
    thought.strategy, thought.snippets = strategy, found.snippets


def _merged(results: Sequence[SearchResult], top_k: int) -> SearchResult:
    """The best passages of several searches, each once."""
    if len(results) == 1:
        return results[0]
    best: dict[tuple[str, str], Snippet] = {}
    for snippet in sorted((s for r in results for s in r.snippets), key=lambda s: -s.score):
        best.setdefault((snippet.source_ref, snippet.text), snippet)
    lead = next((result for result in results if result.degraded), results[0])
    seconds = sum(result.seconds for result in results)
    return lead.model_copy(update={"snippets": list(best.values())[:top_k], "seconds": seconds})


def _check_arguments(
    question: Any, tenant_id: Any, trace_id: Any, context: Any, earlier: Any
) -> None:
    if not isinstance(question, str):
        raise UsageError(f"The question must be text, not {type(question).__name__}.")
    check_id("tenant_id", tenant_id)
    if trace_id is not None and not (isinstance(trace_id, str) and _TRACE_ID.fullmatch(trace_id)):
        raise UsageError("A trace id must be 1 to 128 letters, digits or any of . : _ -")
    if not (context is None or isinstance(context, str | Mapping)):
        raise UsageError(f"context must be a mapping or text, not {type(context).__name__}.")
    listed = isinstance(earlier, list | tuple)
    if not (listed and all(isinstance(text, str) for text in earlier[-_EARLIER_MESSAGES:])):
        raise UsageError("earlier must be a list of messages, each of them text.")
