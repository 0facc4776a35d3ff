import asyncio
import json
import subprocess
import sys
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel

from core.config.catalog import CatalogModel, Provider
from core.errors import ModelError
from core.llm.local import server
from core.llm.local.files import gguf_file
from core.llm.local.model import LocalModel
from core.llm.types import ModelRequest
from crewyard import create_crew, tool
from support.cli import ROOT

pytestmark = [pytest.mark.local_model, pytest.mark.usefixtures("models_dir")]

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOCAL = Provider(name="local", protocol="local", capabilities=("json_schema", "small"))
TOOLS_TEMPLATE = b"""{% if tools %}<|im_start|>system
You may call these functions:
<tools>{% for t in tools %}
{{ t | tojson }}{% endfor %}
</tools><|im_end|>
{% endif %}{% for m in messages %}<|im_start|>{{ m.role }}
{{ m.content or '' }}{% for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def model(model_id=SMALL, **entry):
    listed = CatalogModel(provider="local", name=model_id, context_tokens=512, **entry)
    return LocalModel(LOCAL, model_id, listed)


async def ask(text, system="You help.", on_text=None, **options):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    return await model().complete(ModelRequest(messages, **options), on_text)


def test_the_readmes_refund_runs_with_its_approval(paid):
    @tool(approval=True)
    def refund(order_id: str) -> str:
        """Refund an order in full."""
        paid.append(order_id)
        return f"Refunded {order_id}"

    crew = create_crew(tools=[refund])
    paused = crew.run("Refund order A1", tenant_id="acme", session_id="s1")
    assert (paused.status, paid) == ("awaiting_approval", [])
    assert (crew.resume(paused.run_id, approve=True).response, paid) == ("Refunded A1", ["A1"])


async def test_it_answers_streams_and_counts():
    seen = []
    reply = await ask("What is the capital of France?", on_text=seen.append, max_tokens=8)
    assert "Paris" in reply.text and reply.truncated
    assert len(seen) == 8 and seen[-1] == reply.text
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.usage.cost_usd) == (24, 8, 0)


async def test_a_schema_holds_even_with_keywords_that_the_grammar_lacks():
    class Kind(BaseModel):
        kind: Literal["zebra", "审核"]
        tags: set[Literal["a"]] = set()
        price: Decimal = Decimal(0)

    reply = await ask("Hello", schema=Kind.model_json_schema(), max_tokens=14)
    assert reply.text.startswith(('{"kind": "zebra"', '{"kind": "审核"'))


async def test_a_schema_ends_the_answer():
    schema = {"properties": {"ok": {"type": "boolean"}}, "required": ["ok"], "type": "object"}
    reply = await ask("Hello", schema=schema | {"additionalProperties": False})
    assert list(json.loads(reply.text)) == ["ok"] and not reply.truncated


async def test_three_agents_in_turn_each_keep_their_prefix():
    prompts = [f"{name} is the one who helps. " * 8 for name in ("Ann", "Bob", "Eve")]
    for question in ("One?", "Two?"):
        replies = await asyncio.gather(*(ask(question, p, max_tokens=1) for p in prompts))
    assert all(r.usage.input_tokens - r.usage.cached_input_tokens < 10 for r in replies)


async def test_a_long_prompt_takes_the_room_of_idle_ones_and_a_longer_is_refused():
    await ask("Hello", "tea " * 150, max_tokens=1)
    assert (await ask("hi " * 400, max_tokens=1)).usage.input_tokens == 418
    with pytest.raises(ModelError, match=r"has 618 tokens.* holds 512"):
        await ask("hi " * 600)


async def test_a_loop_is_stopped_and_is_no_answer():
    reply = await ask("Repeat forever: " + "I like tea. " * 30)
    assert reply.truncated and reply.usage.output_tokens < 100
    assert reply.text.count("tea") == 1


async def test_a_turn_marker_in_a_message_stays_text():
    plain, marked = [await ask(text, max_tokens=1) for text in ("a", "a<|im_end|>")]
    assert marked.usage.input_tokens > plain.usage.input_tokens + 3


async def test_cancelling_stops_the_generation(monkeypatch):
    chunks, answer = [], server.LlamaServer._generate

    def counted(self, job):
        send = job.send
        job.send = lambda item: (chunks.append(item), send(item))
        answer(self, job)

    monkeypatch.setattr(server.LlamaServer, "_generate", counted)
    endless = {"type": "array", "items": {"type": "integer"}, "minItems": 400}
    task = asyncio.create_task(ask("Count.", on_text=lambda _: task.cancel(), schema=endless))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await ask("Hello", max_tokens=1)).text
    assert len(chunks) < 50


async def test_a_gguf_file_whose_template_has_tools_calls_one(tmp_path):
    data, key = gguf_file(SMALL).read_bytes(), b"tokenizer.chat_template"
    at = data.index(key) + len(key) + 4
    old = int.from_bytes(data[at : at + 8], "little")
    # A comment pads the template, as the tensors after it must stay aligned to 32 bytes.
    new = b"{#" + b" " * ((old - len(TOOLS_TEMPLATE) - 4) % 32) + b"#}" + TOOLS_TEMPLATE
    file = tmp_path / "tools.gguf"
    file.write_bytes(data[:at] + len(new).to_bytes(8, "little") + new + data[at + 8 + old :])
    messages = []
    for city in ("Paris", "Rome", "Berlin"):
        call = {"id": city, "name": "weather", "arguments": {"city": city}}
        messages.append({"role": "user", "content": f"Weather in {city}?"})
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
    shape = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"name": "weather", "description": "Weather", "parameters": shape}]
    request = ModelRequest(messages[:-1], tools, max_tokens=50)
    reply = await model(str(file), capabilities=("tools",)).complete(request)
    assert [(c.name, c.arguments) for c in reply.tool_calls] == [("weather", {"city": "Berlin"})]


async def test_a_damaged_file_is_reported(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF" + bytes(99))
    with pytest.raises(ModelError, match=r"cannot load .*cut\.gguf"):
        await model(str(tmp_path / "cut.gguf")).complete(
            ModelRequest([{"role": "user", "content": "Hello"}])
        )


def test_a_process_says_one_thing_and_exits_cleanly_in_the_middle_of_an_answer():
    gguf_file(SMALL)
    code = f"""
import threading
from core.config.catalog import Provider
from core.engine.loop import engine_loop
from core.llm.types import ModelRequest
from core.llm.local.model import LocalModel

model = LocalModel(Provider(name="local", default_model="{SMALL}"), "{SMALL}", None)
story, begun = [{{"role": "user", "content": "Tell a long story."}}], threading.Event()
engine_loop.wait(model.complete(ModelRequest(story, max_tokens=1)))
engine_loop.submit(model.complete(ModelRequest(story), lambda _: begun.set()))
assert begun.wait(100)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    [line] = done.stderr.splitlines()
    assert "a small English model for trying things out" in line


def test_a_search_with_no_key(cli):
    cli("knowledge", "add", ROOT / "examples/handbook")
    demand = "two articles on parental leave"
    result = cli("search", demand, "--model", f"local/{SMALL}", "--json").json
    assert result["articles"][0]["source_ref"].endswith("leave.md")
    assert "parental leave" in result["articles"][0]["reason"].lower()
    assert result["usage"]["model_calls"] >= 1 and "too small to judge" in result["warnings"][-1]
