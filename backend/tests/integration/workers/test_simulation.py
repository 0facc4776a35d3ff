"""The invariants hold through random faults."""

from support.simulation import FAULTS, simulate


def test_a_short_simulation(empty_postgres_url, model_server, tmp_path, monkeypatch):
    size = {"seed": 1, "runs": 60, "at_once": 30, "pause": 0.5}
    report = simulate(empty_postgres_url, model_server, tmp_path, monkeypatch.setenv, **size)
    assert not report.broken
    assert report.faults.keys() == set(FAULTS) and report.seen["awaiting_approval"]
