"""A program or a file that works with one release works with every later one."""

import pytest

import crewyard
from core.config import settings
from support.surface import broken, facts, recorded

pytestmark = pytest.mark.one_pass


def test_nothing_is_removed_and_nothing_lands_unrecorded():
    found = facts()
    assert broken(recorded(), found) == []
    assert sorted(found - recorded()) == [], "Record these: python backend/tests/support/surface.py"


def test_a_removal_or_a_new_demand_is_noticed(monkeypatch):
    def cancel(self, run_id, why, *, tenant_id=None, gently=False) -> bool: ...

    monkeypatch.setattr(crewyard.Crew, "cancel", cancel)
    monkeypatch.delattr(crewyard.Crew, "to_crewai")
    monkeypatch.delitem(settings.Settings.model_fields, "pagerduty_url")
    assert broken(recorded(), facts()) == [
        "gone: Crew.to_crewai",
        "gone: Crew.to_crewai is not async",
        "gone: variable CREWYARD_PAGERDUTY_URL",
        "new: Crew.cancel needs why",
    ]
