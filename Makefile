# Needs only Python 3.11 to 3.13, git and make. Without uv, one is installed into .tools/.
PYTHON ?= python3
UV := $(shell command -v uv 2>/dev/null || echo .tools/bin/uv)
# Tests start many processes, each of which would otherwise compile CrewAI if bytecode is off.
export UV_COMPILE_BYTECODE = 1
# The same goes for our own code, which uv does not compile.
unexport PYTHONDONTWRITEBYTECODE
# One worker more than CI has cores, as many tests wait. In the order of collection, so that the
# slow integration tests do not come last.
PYTEST = $(UV) run pytest -n 3 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-crewai lint docs pins

demo: $(UV)
	$(UV) run crewyard run "How many days of annual leave do full-time employees get?" --docs examples/handbook

# The tests that open a database then run again on PostgreSQL, if its programs can be found.
test: $(UV)
	$(PYTEST)
	@if $(UV) run python backend/tests/support/postgres.py; then $(PYTEST) --postgres; fi

# The adapter beside the oldest and the newest CrewAI.
test-crewai: $(UV)
	$(UV) sync -q
	scripts/test_crewai_versions.sh $(UV)

lint: $(UV)
	$(UV) run ruff check .
	$(UV) run ruff format --check .
	$(UV) run basedpyright
	$(UV) run lint-imports

docs: $(UV)
	$(UV) run python scripts/reference.py
	$(UV) run mkdocs build

# Resolve afresh, and write the versions into pyproject.toml.
pins: $(UV)
	$(PYTHON) scripts/pin_versions.py $(UV)

# Some systems' Python can make no virtual environment with pip in it, but has pip itself.
.tools/bin/uv:
	($(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv) \
		|| (rm -rf .tools && $(PYTHON) -m pip install --quiet --target .tools uv)
