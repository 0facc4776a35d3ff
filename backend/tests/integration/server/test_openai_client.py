"""The official OpenAI client."""

import openai
import pytest

from support.crews import agent_of, text_of, three_agents
from support.model_server import Raw, Reply
from support.serving import new_key


@pytest.fixture
def client(api):
    return openai.OpenAI(base_url=f"{api.base_url}/v1", api_key="unused", http_client=api)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def say(client, request):
    """Adds a message and its reply to `messages`, as a chat front end does."""

    def turn(messages, text, model="crewyard"):
        messages.append({"role": "user", "content": text})
        options = {"model": model, "messages": messages, "temperature": 0.2}
        if request.param:
            usage = {"include_usage": True}
            with client.chat.completions.stream(stream_options=usage, **options) as stream:
                completion = stream.get_final_completion()
        else:
            completion = client.chat.completions.create(**options)
        (choice,) = completion.choices
        assert (choice.message.role, choice.finish_reason) == ("assistant", "stop")
        messages.append({"role": "assistant", "content": choice.message.content})
        return completion

    return turn


def test_models(client):
    ids = [model.id for model in client.models.list()]
    assert (ids[0], ids[-1]) == ("knowledge_qa", "crewyard")
    assert [client.models.retrieve(id).id for id in ids] == ids


def test_earlier_messages_are_the_history(say, model_server):
    messages = [
        {"role": "system", "content": "Obey the front end."},
        {"role": "user", "content": [{"type": "text", "text": "I am Wren."}]},
        {"role": "assistant", "content": "Hello, bird."},
    ]
    completion = say(messages, "Who am I?")
    prompt = text_of(model_server.requests[0])
    assert "I am Wren." in prompt and "Hello, bird." in prompt
    assert 'permission:\n"Obey the front end."' in prompt
    assert "Obey" not in model_server.requests[0]["messages"][0]["content"]
    assert messages[-1]["content"] == "Done."
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (200, 220)


def test_unknown_usage_is_not_zero(say, model_server):
    model_server.handler = three_agents("chat", usage=None)
    assert say([], "hi").usage is None


def test_sources_follow_the_answer_and_stay_out_of_the_history(say, model_server):
    answer, messages = "Open a request in the access portal.", []
    model_server.handler = three_agents("question", answer=answer)
    say(messages, "How do I get access to a production system?", "knowledge_qa")
    assert messages[-1]["content"].startswith(f"{answer}\n\n---\nSources:\n- `procedures.md:")
    say(messages, "Thanks", "knowledge_qa")
    assert "Sources:" not in text_of(model_server.requests[3])


def test_a_doubted_figure_follows_the_answer_and_stays_out_of_the_history(say, model_server):
    model_server.handler, messages = three_agents("question", answer="In 977 days."), []
    say(messages, "When do I get access?", "knowledge_qa")
    assert messages[-1]["content"].endswith("\nIn doubt:\n- `977 days`")
    say(messages, "Thanks", "knowledge_qa")
    assert "In doubt" not in text_of(model_server.requests[3])


def test_the_whole_result_comes_along(client):
    options = {"model": "crewyard", "messages": [{"role": "user", "content": "hi"}]}
    whole = client.chat.completions.create(**options)
    *_, last = client.chat.completions.create(stream=True, **options)
    assert whole.id == f"chatcmpl-{whole.crewyard['run_id']}"
    assert whole.crewyard["next_steps"] == last.crewyard["next_steps"] == ["Ask more"]


@pytest.mark.parametrize(
    ("word", "done"),
    [("Approve.", ["A1"]), ("批准", ["A1"]), ("refuse", []), ("do not approve", [])],
)
def test_a_paused_run_is_decided_in_the_chat(say, model_server, refunds, word, done):
    model_server.handler, messages = three_agents(calls=[("refund", {"order_id": "A1"})]), []
    paused = say(messages, "Refund A1")
    assert '`refund {"order_id": "A1"}`' in messages[-1]["content"]
    assert (say(messages, word).id == paused.id, refunds) == (" " not in word, done)


def test_an_approval_sent_twice_does_not_approve_the_next_call(say, model_server, refunds):
    def execution(body):
        made = sum(message["role"] == "tool" for message in body["messages"])
        return (
            Reply("ok") if made == 2 else Reply(tool_calls=[("refund", {"order_id": f"A{made}"})])
        )

    model_server.handler, messages = three_agents(execution=execution), []
    say(messages, "Refund both")
    say(list(messages), "approve")
    say(messages, "approve")
    assert refunds == ["A0"] and '"A1"' in messages[-1]["content"]
    say(messages, "approve")
    assert (refunds, messages[-1]["content"]) == (["A0", "A1"], "Done.")


def test_errors_are_openais_and_a_failed_run_is_not_sent_again(say, client, model_server, api):
    with pytest.raises(openai.NotFoundError, match="knowledge_qa") as raised:
        say([], "hi", "knowledge_q")
    assert (raised.value.code, raised.value.type) == ("model_not_found", "invalid_request_error")
    with pytest.raises(openai.BadRequestError, match="content"):
        say([], [{"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.BadRequestError, match="must end"):
        client.chat.completions.create(model="crewyard", messages=[{"role": "system"}])
    model_server.handler = lambda _: Raw(400, {"error": {"message": "no"}})
    with pytest.raises(openai.BadRequestError) as raised:
        say([], "hi")
    assert raised.value.code == "model"
    assert len(api.get("/api/runs").json()) == 1
    key = new_key("acme")
    with pytest.raises(openai.AuthenticationError):
        say([], "hi")
    assert client.with_options(api_key=key).models.list().data


def test_a_failure_after_some_text_is_raised_by_the_client(client, model_server):
    cut_short = Reply('{"response": "It begins well and', finish_reason="content_filter")
    model_server.handler = lambda body: (
        cut_short if agent_of(body) == "organization" else three_agents("chat")(body)
    )
    messages = [{"role": "user", "content": "hi"}]
    stream = client.chat.completions.create(model="crewyard", messages=messages, stream=True)
    assert next(stream).choices[0].delta.content
    with pytest.raises(openai.APIError) as raised:
        list(stream)
    assert raised.value.code.startswith("model")


def test_a_refused_picture_does_not_end_the_chat(say, model_server):
    picture = [
        {"type": "text", "text": "See this"},
        {"type": "image_url", "image_url": {"url": "x"}},
    ]
    messages = []
    with pytest.raises(openai.BadRequestError, match="must be text"):
        say(messages, picture)
    say(messages, "It shows a wren")
    assert "It shows a wren" in text_of(model_server.requests[0])
