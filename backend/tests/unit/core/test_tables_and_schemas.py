"""Properties of the readers of batch tables and of JSON Schemas."""

import contextlib
import csv
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.errors import UsageError
from core.runtime.tables import read_rows
from core.util.json_schema import checked_schema, embedded, schema_check

reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
cells = st.text('ab 1,;\t"\n发票', min_size=1).map(str.strip).filter(bool)
values = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["a", "#", "object", "#/$defs/a", "("]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)
keywords = st.sampled_from(
    ["type", "$ref", "$defs", "items", "properties", "pattern", "anyOf", "enum", "required"]
)
schemas = st.recursive(
    values, lambda inner: st.dictionaries(keywords | st.just("a"), inner, max_size=3), max_leaves=8
)


@reusing_files
@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, rows, delimiter, encoding):
    with (path := tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *rows])
    assert list(read_rows(path)) == [{"id": a, "text": b} for a, b in rows]


@reusing_files
@given(st.binary(max_size=60), st.sampled_from([".csv", ".jsonl", ".xlsx"]))
def test_any_bytes_give_rows_or_an_error_that_names_the_file(tmp_path, data, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(data)
    try:
        assert len(list(read_rows(path))) <= len(data)
    except UsageError as error:
        assert path.name in str(error)


@given(st.dictionaries(keywords, schemas, max_size=3), values)
def test_a_schema_is_refused_or_judges_the_same_inside_a_reply(schema, value):
    def accepts(schema, value):
        with contextlib.suppress(ValueError):
            return schema_check(schema)(value) == value
        return False

    try:
        schema = json.loads(checked_schema({"anyOf": [{}]} | schema))
    except ValueError:
        return
    inner, definitions = embedded(schema)
    outer = {"properties": {"data": inner}, "$defs": definitions}
    assert accepts(outer, {"data": value}) == accepts(schema, value)
