import jsonschema
import pytest
import yaml

from core.config.folder import STATIC_ROOT
from core.config.thought_templates import TEMPLATES_FILE, ThoughtTemplates, load_thought_templates
from core.errors import ConfigError

PACKAGED = (STATIC_ROOT / TEMPLATES_FILE).read_text(encoding="utf-8")
OWN = """\
slots:
  plate: {patterns: ['[A-Z]{2}-\\d{3}'], ask: 车牌号是多少？}
task_types:
  parking:
    slots: [plate]
    examples: [I need a parking space, register my car for the garage, 我要申请停车位]
  refund:
    examples: [chargeback now]
"""


def test_a_file_adds_task_types_and_examples_to_the_packaged_ones(make_thinker):
    think = make_thinker(OWN).think
    assert think("a parking space for AB-123 please").slots == {"plate": "AB-123"}
    assert think("chargeback").task_type == think("I want a refund").task_type == "refund"
    assert [gap.name for gap in think("chargeback").gaps] == ["record_id"]


def test_a_file_can_replace_the_packaged_task_types(make_thinker):
    assert set(make_thinker(f"extend: false\n{OWN}").templates.task_types) == {
        "general",
        "parking",
        "refund",
    }
    assert make_thinker("extend: false").think("hello").task_type == "general"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_the_revision_follows_the_contents_alone(configure, encoding):
    plain = load_thought_templates(configure(OWN)).revision
    saved = configure(f"# 说明\n{OWN}".replace("\n", "\r\n"), encoding)
    assert load_thought_templates(saved).revision == plain
    assert load_thought_templates(configure(OWN.replace("{3}", "{4}"))).revision != plain


def test_the_packaged_file_passes_the_checks_and_its_schema(configure):
    assert load_thought_templates(configure(PACKAGED)).revision == (
        load_thought_templates(None).revision
    )
    jsonschema.validate(yaml.safe_load(PACKAGED), ThoughtTemplates.model_json_schema())


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("task_types:\n  refund:\n    slots: [amuont]", 3, 'Did you mean "amount"'),
        ("task_types:\n  parking: {}", 2, "has no examples"),
        ("task_types:\n  car park:\n    examples: [a]", 2, "no spaces"),
        ("task_types:\n  chat:\n    exmples: [a]", 3, 'Did you mean "examples"'),
        ("slots:\n  a:\n    patterns: ['(']", 3, "not a regular expression"),
        ("slots:\n  a:\n    ask: {fr: Quoi}", 3, 'cannot be "fr"'),
        ("tenants:\n  a:\n    required_slots: {refnd: [amount]}", 3, 'Did you mean "refund"'),
        ("risk_profiles:\n  high: {threshold: 80}", 2, "less than or equal to 1"),
        ("wording:\n  nearest_topics: Try {topic}", 2, 'Did you mean "topics"'),
        ("wording:\n  notfound: No", 2, "notfound"),
    ],
)
def test_a_fault_is_given_with_its_line_and_fix(configure, text, line, message):
    with pytest.raises(ConfigError) as caught:
        load_thought_templates(configure(text))
    [problem] = caught.value.problems
    assert problem.line == line
    assert message in str(problem)
