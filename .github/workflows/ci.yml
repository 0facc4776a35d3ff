name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    # .ci/run installs Debian's Chromium, and the tests keep PostgreSQL's files in shared memory.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --shm-size=2g --init
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/crewyard-test-models
          key: models-${{ hashFiles('backend/src/core/llm/local/convert.py', 'backend/src/core/knowledge/encoder.py') }}
      - run: .ci/run
