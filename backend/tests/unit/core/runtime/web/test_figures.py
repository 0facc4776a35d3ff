from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from core.engine.history import DayUsage
from core.runtime.server.web.page import UNKNOWN, money
from core.runtime.server.web.runs import usage_chart

TODAY = date(2030, 3, 1)


def row(day, read, written, model="m"):
    tokens = {"input_tokens": read, "output_tokens": written}
    return DayUsage(day=day, tenant_id="t", model=model, unknown_cost_calls=0, **tokens)


def test_a_small_cost_is_never_shown_as_nothing_nor_an_unknown_one_as_zero():
    costs = (None, 0, 0.000084, 0.0443, 0.25, 1234.5)
    assert list(map(money, costs)) == [
        UNKNOWN,
        "$0.00",
        "$0.000084",
        "$0.044",
        "$0.25",
        "$1,234.50",
    ]


def test_a_day_adds_up_its_models_and_idle_days_stay():
    rows = [row("2030-02-27", 2000, 1000), row("2030-02-27", 1000, 0, "n")]
    chart = usage_chart([*rows, row("2030-03-01", None, None)], TODAY, 3)
    assert [(bar.input, bar.output) for bar in chart.bars] == [(75, 25), (0, 0), (0, 0)]
    assert chart.bars[-1].usage.input_tokens is None
    assert chart.ticks == ["0", "1k", "2k", "3k", "4k"]


@given(st.integers(4, 10**12), st.integers(0, 10**12))
def test_the_tallest_bar_fits_and_fills_half_the_chart(read, written):
    (bar,) = usage_chart([row("2030-03-01", read, written)], TODAY, 1).bars
    assert 49.9 < bar.input + bar.output < 100.1
