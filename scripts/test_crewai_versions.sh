#!/usr/bin/env bash
# Run the adapter's tests beside the oldest CrewAI that we accept and the newest that installs, and
# resume runs across the two. `make test` covers the pinned one. The argument is the path of uv.
set -euo pipefail
uv="$(realpath "$(command -v "$1")")"
root="$(cd "$(dirname "$0")/.." && pwd)"
oldest="$(sed -n 's/^ *"crewai>=\([0-9.]*\),.*/\1/p' "$root/pyproject.toml")"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT

# Outside the project, whose pins uv would otherwise apply.
cd "$work"
"$uv" build -q --wheel -o . "$root"
wheel="$(echo ./*.whl)"
for pair in "oldest crewai==$oldest" "newest crewai"; do
    read -r name wanted <<<"$pair"
    "$uv" venv -q -p "$root/.venv/bin/python" "$name"
    "$uv" pip install -q -p "$name" "$wanted" "${wheel}[server]" \
        hypothesis pytest pytest-asyncio pytest-timeout
done

cd "$root"
tests=(backend/tests/integration/test_{approval,application,crewai_hooks,good_guest,mcp,resuming}.py
    backend/tests/integration/test_{crew,crewai_versions}.py backend/tests/promises/test_prompts.py
    backend/tests/integration/durable/test_{service,yaml}.py
    backend/tests/integration/llm/test_choosing.py::test_a_{crewai_llm_runs_tools_is_metered_and_is_needed_for_a_resume,subclass_of_crewais_base_llm}
    "backend/tests/integration/durable/test_killed.py::test_killed_after_journal_writes["{hierarchy,knowledge,ManyWays,Feedback}"]")

run_tests() {
    local name="$1" other="$2"
    "$uv" pip show -p "$work/$name" crewai 2>/dev/null | sed -n "s/^Version:/The $name CrewAI is/p"
    # An older CrewAI cannot open the files that a newer one has left in the home folder.
    CREWAI_STORAGE_DIR="$work/$name-storage" \
        CREWYARD_TEST_KILL_STRIDE=1000 CREWYARD_TEST_OTHER_PYTHON="$work/$other/bin/python" \
        "$work/$name/bin/python" -m pytest -q -p no:cacheprovider \
        --basetemp "$work/$name-tmp" "${tests[@]}"
}

# Side by side, with one process each: every further one would import CrewAI again.
run_tests newest oldest >"$work/newest.log" 2>&1 &
newest=$!
status=0
run_tests oldest newest || status=$?
wait "$newest" || status=$?
cat "$work/newest.log"
exit "$status"
