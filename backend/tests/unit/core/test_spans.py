from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from core.engine import events


def test_names_are_those_of_the_conventions(monkeypatch):
    provider = TracerProvider()
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setattr(events, "_tracer", provider.get_tracer("test"))
    with events.span("chat", "m", {"gen_ai.provider.name": "gemini"}) as chat:
        assert chat.attributes["gen_ai.provider.name"] == "gcp.gemini"
    with events.span("invoke_workflow", "crew", {}) as workflow:
        assert workflow.attributes["gen_ai.workflow.name"] == "crew"
