"""Properties of the forms in which tools and their calls travel."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from core.llm.providers.plain_tools import PlainTools
from core.llm.text_tools import holds_a_call, may_be_a_call, with_calls_from_text
from core.llm.types import ModelReply, ModelRequest, ToolRequest

TOOLS = [{"name": "pay"}]
names = st.text("a_1[] 页", min_size=1, max_size=3)
values = st.recursive(
    st.integers(0, 9), lambda inner: st.dictionaries(names, inner, max_size=4), max_leaves=8
)


def schema_of(value):
    if not isinstance(value, dict):
        return {"type": "integer"}
    return {"type": "object", "properties": {name: schema_of(v) for name, v in value.items()}}


@given(st.dictionaries(names, values, max_size=6), st.booleans())
def test_arguments_come_back_as_they_went_out_under_plain_names(arguments, closed):
    tool = {"name": "t", "description": "", "parameters": schema_of(arguments)}
    call = {"id": "1", "name": "t", "arguments": arguments}
    plain = PlainTools(ModelRequest([{"role": "assistant", "tool_calls": [call]}], [tool]), closed)
    [sent] = plain.request.messages[0]["tool_calls"]
    assert all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in sent["arguments"])
    assert plain.restored(ToolRequest(**sent)).arguments == arguments


@given(
    st.dictionaries(names, values),
    st.sampled_from(["{}", "[{}]", "```json\n{}\n```", "<tool_call>{}</tool_call>"]),
    st.sampled_from(["", " Done."]),
)
def test_a_written_call_is_held_back_and_runs_only_when_it_stands_alone(arguments, frame, after):
    text = frame.format(json.dumps({"name": "pay", "arguments": arguments})) + after
    assert all(may_be_a_call(text[:end]) for end in range(1, len(text)))
    calls = with_calls_from_text(ModelReply(model="m", text=text), TOOLS).tool_calls
    assert [call.arguments for call in calls] == ([] if after else [arguments])
    assert holds_a_call(text, TOOLS)
