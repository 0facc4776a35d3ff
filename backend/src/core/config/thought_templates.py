"""`react/thought_templates.yaml`: task types, their slots, and how strict a thought is."""

import re
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, PositiveInt

from ..errors import ConfigError
from ..util.hashing import digest
from ..util.language import Language
from .folder import STATIC_ROOT, config_file
from .placeholders import names_in
from .schema import Section, Text, load, suggest
from .yaml_reader import Key, YamlDocument, read_yaml

TEMPLATES_FILE = "react/thought_templates.yaml"
GENERAL = "general"
DEFAULT_RISK_PROFILE = "low"
MAX_EXAMPLES = 20_000

S = TypeVar("S", bound=Section)


def _compiled(pattern: Any) -> Any:
    try:
        return re.compile(pattern) if isinstance(pattern, str) else pattern
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}.") from None


def _named(name: str) -> str:
    # As a `pattern`, pydantic would take a fifth of a second to compile this.
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ValueError("a name is up to 64 letters, digits or any of _ . - with no spaces.")
    return name


Name = Annotated[str, AfterValidator(_named)]
Share = Annotated[float, Field(ge=0, le=1)]
Pattern = Annotated[re.Pattern[str], BeforeValidator(_compiled)]
Phrase = Annotated[
    dict[Language, Text],
    Field(min_length=1),
    BeforeValidator(
        lambda phrase: {"en": phrase} if isinstance(phrase, str) else phrase,
        json_schema_input_type=str | dict[Language, str],
    ),
]
"""A text for each language, or one for both."""


def in_language(phrase: Phrase, language: Language) -> str:
    return phrase.get(language) or next(iter(phrase.values()))


class Slot(Section):
    patterns: tuple[Pattern, ...] = ()
    """Regular expressions. The value is the first group that matched, or else the whole match."""
    ask: Phrase | None = None
    """The question to ask when it is missing."""


class TaskType(Section):
    examples: tuple[Text, ...] = ()
    """Messages of this type: ten or more in each language that your users write."""
    slots: tuple[Name, ...] = ()
    """What such a request should state."""
    hypotheses: tuple[Phrase, ...] = ()
    """What is likely to be true of such a request."""
    next_step: Literal["reply", "answer", "act"] = "answer"
    """With `answer`, a search that finds nothing confident is a gap."""


class Strictness(Section):
    threshold: Share = 0
    """Raises the score that a snippet needs. It never lowers that of routing.yaml."""
    require_slots: bool = False
    """Whether a missing slot stops the run."""
    required_slots: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    """By task type, slots whose absence stops the run."""


class AlertRules(Section):
    window_minutes: Annotated[PositiveFloat, Field(le=10_080)] = 15
    """Rates are taken over this long."""
    min_sample: PositiveInt = 20
    """A rate over fewer than this raises nothing."""
    cooldown_minutes: PositiveFloat = 30
    """After an alert, no process sends the same one for this long."""
    thought_failure_rate: Share = 0.01
    search_timeout_rate: Share = 0.05
    low_confidence_rate: Share = 0.3


class ThoughtTemplates(Section):
    version: Annotated[Text, Field(max_length=64)] = "1"
    """Your own label. Audit records hold it, with a hash of the contents."""
    extend: bool = True
    """Whether this file adds to the packaged slots and task types. If not, it replaces them."""
    embeddings: Text | None = None
    """`local` or a provider/model, to tell task types by meaning as well as by words."""
    min_confidence: Share = 0.35
    """Below this, the task type is `general`."""
    risk_profiles: dict[Name, Strictness] = Field(default_factory=dict)
    tenants: dict[Text, Strictness] = Field(default_factory=dict)
    """By tenant id. Whichever of the tenant and the risk profile is stricter holds."""
    alerts: AlertRules = AlertRules()
    slots: dict[Name, Slot] = Field(default_factory=dict)
    task_types: dict[Name, TaskType] = Field(default_factory=dict)
    wording: dict[str, Phrase] = Field(default_factory=dict)

    @cached_property
    def revision(self) -> str:
        """The version and a hash, such as `1+5f0c2a9b71de`. Comments and layout do not count."""
        return f"{self.version}+{digest(self.model_dump_json())[:12]}"


def load_thought_templates(config_dir: Path | None) -> ThoughtTemplates:
    """The packaged templates, overridden by the folder's file. Raises ConfigError."""
    path = config_file(config_dir, TEMPLATES_FILE)
    return thought_templates_in(None if path == STATIC_ROOT / TEMPLATES_FILE else read_yaml(path))


def thought_templates_in(document: YamlDocument | None) -> ThoughtTemplates:
    if document is None:
        return _packaged()
    templates = _overlay(_packaged(), load(document, ThoughtTemplates))
    _check_names(templates, document)
    _check_wording(templates, document)
    if document.problems:
        raise ConfigError(sorted(document.problems, key=lambda problem: problem.line))
    return templates


@cache
def _packaged() -> ThoughtTemplates:
    return load(read_yaml(STATIC_ROOT / TEMPLATES_FILE), ThoughtTemplates)


def _overlay(packaged: ThoughtTemplates, own: ThoughtTemplates) -> ThoughtTemplates:
    slots = packaged.slots if own.extend else {}
    types = packaged.task_types if own.extend else {GENERAL: packaged.task_types[GENERAL]}
    task_types = _merged(types, own.task_types)
    for name in types.keys() & own.task_types.keys():
        examples = tuple(dict.fromkeys(types[name].examples + own.task_types[name].examples))
        task_types[name] = task_types[name].model_copy(update={"examples": examples})
    merged = {
        "risk_profiles": _merged(packaged.risk_profiles, own.risk_profiles),
        "slots": _merged(slots, own.slots),
        "task_types": task_types,
        "wording": packaged.wording | own.wording,
    }
    return own.model_copy(update=merged)


def _merged(base: Mapping[str, S], own: Mapping[str, S]) -> dict[str, S]:
    merged = dict(base)
    for name, entry in own.items():
        given = {key: getattr(entry, key) for key in entry.model_fields_set}
        merged[name] = base.get(name, entry).model_copy(update=given)
    return merged


def _check_names(templates: ThoughtTemplates, document: YamlDocument) -> None:
    def check_slots(key: Key, names: tuple[str, ...]) -> None:
        for index, name in enumerate(names):
            if name not in templates.slots:
                fix = suggest(name, templates.slots) or ' Add it under "slots".'
                document.report((*key, index), f'no slot "{name}".{fix}')

    for name, task in templates.task_types.items():
        check_slots(("task_types", name, "slots"), task.slots)
        if not task.examples and name != GENERAL:
            document.report(("task_types", name), 'has no examples. Add "examples: [...]".')
    if sum(len(task.examples) for task in templates.task_types.values()) > MAX_EXAMPLES:
        document.report(("task_types",), f"has over {MAX_EXAMPLES:,} examples. Remove some.")
    for part in ("risk_profiles", "tenants"):
        for owner, strictness in getattr(templates, part).items():
            for name, slots in strictness.required_slots.items():
                key = (part, owner, "required_slots", name)
                check_slots(key, slots)
                if name not in templates.task_types:
                    fix = suggest(name, templates.task_types)
                    document.report(key, f'no task type "{name}".{fix}')


def _check_wording(templates: ThoughtTemplates, document: YamlDocument) -> None:
    packaged = _packaged().wording
    for key, phrase in templates.wording.items():
        if key not in packaged:
            document.report(("wording", key), f'unknown key "{key}".{suggest(key, packaged)}')
            continue
        known = names_in(in_language(packaged[key], "en"))
        for name in dict.fromkeys(names_in(" ".join(phrase.values()))):
            if name not in known:
                fix = suggest(name, known) or f" Write {{{{{name}}}}} for literal braces."
                document.report(("wording", key), f"nothing fills {{{name}}} here.{fix}")
