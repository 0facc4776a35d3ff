import subprocess
import sys

import pytest

from core.config.catalog import read_catalog_files, value_fault
from core.config.folder import STATIC_ROOT
from core.errors import ConfigError

BAD_LLMS = """\
providers:
  - name: acme
    base_url: llm.acme.example/v1
    api_key_env: sk-secret123
  - name: acme
    protocol: local
    max_concurrency: none
  - name: a/b
models:
  - {provider: acne, name: one, context_tokens: 99999999999}
  - provider: acme
    name: two
    context_token: 5
    fallbacks:
      - acme/two
      - nobody/x
      - acme
      - acme/unlisted
"""
BAD_AGENTS = """\
agents:
  - {name: support, tenant_id: 7}
  - {name: support, model: gpt}
  - {name: support, tenant_id: "7"}
"""


def write(folder, name, text, encoding="utf-8"):
    (folder / "database").mkdir(exist_ok=True)
    (folder / "database" / f"{name}_catalog.yaml").write_bytes(text.encode(encoding))


def test_all_problems_of_both_files_come_at_once(tmp_path):
    write(tmp_path, "llm", BAD_LLMS)
    write(tmp_path, "user_agent", BAD_AGENTS)
    with pytest.raises(ConfigError) as caught:
        read_catalog_files(tmp_path).checked()
    assert [(p.line, p.field) for p in caught.value.problems] == [
        (3, "providers[0].base_url"),
        (4, "providers[0].api_key_env"),
        (5, "providers[1].name"),
        (7, "providers[1].max_concurrency"),
        (8, "providers[2].name"),
        (8, "providers[2]"),
        (8, "providers[2]"),
        (10, "models[0].context_tokens"),
        (10, "models[0].provider"),
        (13, "models[1].context_token"),
        (15, "models[1].fallbacks[0]"),
        (16, "models[1].fallbacks[1]"),
        (17, "models[1].fallbacks[2]"),
        (3, "agents[1].model"),
        (4, "agents[2].name"),
    ]
    assert 'Did you mean "acme"?' in str(caught.value)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("field", "value", "fine"),
    [
        ("api_key_env", "AZURE_OPENAI_EASTUS2_API_KEY", True),
        ("api_key_env", "my_key", True),
        ("api_key_env", "${OPENAI_API_KEY}", False),
        ("api_key_env", "gsk_" + "aB3" * 12, False),
        ("base_url", "http://[::1]:8000/v1", True),
        ("base_url", "https://me:pw@example.com/v1", False),
        ("base_url", "https://example.com/v1?key=abc", False),
        ("base_url", "https://example.com:port/v1", False),
        ("base_url", "https://example.com/v1/chat/completions", False),
    ],
)
def test_variables_and_urls(field, value, fine):
    assert (value_fault(field, value) is None) == fine


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_files_as_people_save_them(tmp_path, encoding):
    write(tmp_path, "user_agent", "agents:\r\n  - name: a\r\n    role: 审核员\r\n", encoding)
    files = read_catalog_files(tmp_path)
    assert files.checked()[1].agents[0].role == "审核员"
    assert files.user_agent_document.line(("agents", 0, "role")) == 3


def test_an_emptied_file_is_refused(tmp_path):
    write(tmp_path, "llm", "")
    with pytest.raises(ConfigError, match="the file is empty"):
        read_catalog_files(tmp_path).checked()


def test_the_commented_example_is_valid(tmp_path):
    shipped = (STATIC_ROOT / "database/user_agent_catalog.yaml").read_text()
    example = shipped[shipped.index("# agents:") :].splitlines()[:-1]
    write(tmp_path, "user_agent", "\n".join(line[2:] for line in example))
    assert [agent.tenant_id for agent in read_catalog_files(tmp_path).checked()[1].agents] == [
        None,
        "acme",
    ]


def test_reading_needs_no_sqlalchemy():
    code = "import sys, core.config.catalog; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
