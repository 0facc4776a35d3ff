"""Real providers' recorded responses, served again."""

import json

import pytest

from core.errors import ModelAuthError, ModelError
from support.hosted import call
from support.model_server import Raw, in_turn

DENVER = {"city": "Denver"}
SEARCHES = [
    (f"parallel_local_search_{number}", {"query": f"latest {maker} model release notes"})
    for number, maker in (("one", "OpenAI"), ("two", "Anthropic"), ("three", "Gemini"))
]
JOKE = (
    "Why did the train break up with the track?\n\n"
    "Because it felt like their relationship was going nowhere."
)

# The text, the tool calls, and the input and output tokens.
ANSWERS = {
    "anthropic_parallel_tool_calls": (
        "I'll get the weather and elevation information for Denver.",
        [("get_weather", DENVER), ("get_elevation", DENVER)],
        (612, 101),
    ),
    "anthropic_plain": ("4", [], (14, 5)),
    "anthropic_stream_text": ("2", [], (20, 5)),
    "anthropic_tool_call": ("", [("get_user_country", {})], (445, 23)),
    "deepseek_parallel_tool_calls": (
        "Let me get your name and roll the die!",
        [("get_player_name", {}), ("roll_dice", {})],
        (875, 79),
    ),
    "deepseek_stream_reasoning": ("Hello there! 😊 How can I help you today?", [], (6, 212)),
    "deepseek_tool_call": (
        "Let me load the dice rolling capability!",
        [("load_capability", {"id": "DICE_ROLL"})],
        (563, 116),
    ),
    "groq_plain": ("The capital of France is Paris.", [], (48, 8)),
    "groq_tool_call": ("", [("get_something_by_name", {"name": "test"})], (301, 52)),
    "ollama_cloud_plain": ('{"name":"Loki","animal":"cat","age":3}', [], (172, 88)),
    "ollama_cloud_tool_call": (
        "",
        [("final_result", {"city": "Paris", "country": "France"})],
        (206, 194),
    ),
    "ollama_local_json_output": ('{ "city": "Paris", "country": "France" }', [], (136, 15)),
    "openai_json_output": ('{"city":"Mexico City","country":"Mexico"}', [], (92, 15)),
    "openai_parallel_tool_calls": ("", SEARCHES, (378, 1497)),
    "openai_plain": ("Paris.", [], (13, 11)),
    "openai_stream_parallel_tool_calls": (
        "",
        [("get_country", {}), ("get_product_name", {})],
        (364, 40),
    ),
    "openai_stream_text": ("The capital of the UK is London.", [], (78, 9)),
    "openai_stream_tool_call": ("", [("get_capital", {"country": "UK"})], (53, 15)),
    "openai_tool_call": ("", [("get_user_country", {})], (71, 12)),
    "openrouter_plain": (JOKE, [], (31, 21)),
    "openrouter_stream_reasoning": ("2 + 2 = 4", [], (43, 36)),
    "openrouter_tool_call": (
        "",
        [("divide", {"numerator": 123, "denominator": 456, "on_inf": "infinity"})],
        (134, 43),
    ),
    "zai_reasoning": ("2 + 2 = 4", [], (20, 67)),
    "zai_stream_reasoning": ("4", [], (13, 564)),
}
# The error, its words, and the number of requests.
ERRORS = {
    "anthropic_error_404": (ModelError, "404: model: claude-sonet-4-5", 1),
    "gemini_error_404": (ModelError, "404: models/gemini-3.6-flahs is not found", 1),
    "groq_error_400_tool_use_failed": (ModelError, "400: Tool call validation failed", 3),
    "groq_stream_error_in_200": (ModelError, "400: Tool call validation failed", 3),
    "openai_error_400": (ModelError, "400: .*does not support 'system'", 1),
    "openai_error_404": (ModelError, "404: The model `gpt-5.2-proo` does not exist", 1),
    "openrouter_error_401": (ModelAuthError, "OPENROUTER_API_KEY", 1),
    "openrouter_error_429": (ModelError, "429: .*rate-limited upstream", 3),
    "openrouter_stream_error_in_200": (ModelError, "400: Token limit reached", 1),
}
# Gemini's own protocol, which we do not speak.
FOREIGN = ["gemini_empty_max_tokens", "gemini_plain", "gemini_stream_text", "gemini_tool_call"]


@pytest.fixture
def replay(server, test_data):
    def replay(name, on_text=None):
        recording = json.loads((test_data / "wire" / f"{name}.json").read_text(encoding="utf-8"))
        data = recording["body"].encode()
        chunks = (data[i : i + 97] for i in range(0, len(data), 97))
        server.handler = in_turn(Raw(**recording))
        if name in ANSWERS:
            server.handler = in_turn(Raw(**recording | {"body": chunks}))
        provider = name.split("_")[0]
        return call({"groq": "openai", "zai": "zhipu"}.get(provider, provider), on_text)

    return replay


def test_no_recording_is_left_out(test_data):
    names = {path.stem for path in (test_data / "wire").glob("*.json")}
    assert names == {*ANSWERS, *ERRORS, *FOREIGN, "deepseek_reasoning"}


@pytest.mark.parametrize("name", ANSWERS)
def test_answers(replay, name):
    shown = []
    reply = replay(name, shown.append if "stream" in name else None)
    calls = [(request.name, request.arguments) for request in reply.tool_calls]
    tokens = (reply.usage.input_tokens, reply.usage.output_tokens)
    assert (reply.text, calls, tokens) == ANSWERS[name]
    assert not reply.truncated
    assert all(reply.text.startswith(text) for text in shown)


def test_a_long_answer_comes_without_its_reasoning(replay):
    reply = replay("deepseek_reasoning")
    assert reply.text.startswith("Crossing the street safely involves")
    assert reply.text.endswith("stay alert until you've fully crossed.")
    assert (reply.usage.output_tokens, reply.provider_state) == (789, {})


def test_cached_tokens_and_reported_cost(replay):
    assert replay("deepseek_tool_call").usage.cached_input_tokens == 512
    assert replay("openrouter_stream_reasoning").usage.cost_usd == 0.000669


@pytest.mark.parametrize("name", ERRORS)
def test_errors(replay, server, name):
    kind, words, requests = ERRORS[name]
    with pytest.raises(kind, match=words):
        replay(name)
    assert len(server.requests) == requests


@pytest.mark.parametrize("name", FOREIGN)
def test_another_protocol_is_an_error(replay, name):
    with pytest.raises(ModelError):
        replay(name)
