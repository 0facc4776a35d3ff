"""Azure OpenAI, Bedrock and Vertex. Their identity libraries sign in to servers on loopback."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from core.llm.providers import clouds
from core.llm.providers.endpoint import base_url
from crewyard import MissingExtraError, MissingKeyError, UsageError
from support.hosted import CATALOG, KEY, call

PROVIDERS = {provider.name: provider for provider in CATALOG.providers}
PROJECT = "/v1/projects/p/locations/global"
BEARER = ("Authorization", f"Bearer {KEY}")


@pytest.fixture
def cloud(server, monkeypatch):
    root = server.url.removesuffix("/v1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{root}/openai/deployments/x?api-version=1")
    monkeypatch.setenv("AWS_BEDROCK_BASE_URL", root)
    monkeypatch.setenv("VERTEX_BASE_URL", root + PROJECT)
    for signer in clouds._SIGNERS.values():
        signer.cache_clear()
    return server


@pytest.fixture
def tokens():
    """The address of a server that hands out an access token, and the requests that it got."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(
                self.path + self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            )
            token = {"access_token": "granted", "expires_in": 3600, "expires_on": "4102444800"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(token).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/token", asked
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "path", "model", "header"),
    [
        ("azure/gpt-4o", "/openai/v1/chat/completions", "gpt-4o", ("api-key", KEY)),
        (
            "azure_openai/claude-opus-5",
            "/anthropic/v1/messages",
            "claude-opus-5",
            ("x-api-key", KEY),
        ),
        (
            "bedrock/us.anthropic.claude-sonnet-5",
            "/anthropic/v1/messages",
            "us.anthropic.claude-sonnet-5",
            ("x-api-key", KEY),
        ),
        (
            "bedrock/global.openai.gpt-6-luna",
            "/openai/v1/responses",
            "global.openai.gpt-6-luna",
            BEARER,
        ),
        (
            "aws/openai.gpt-oss-20b-1:0",
            "/openai/v1/chat/completions",
            "openai.gpt-oss-20b-1:0",
            BEARER,
        ),
        (
            "vertex_ai/gemini-3.8-flash",
            f"{PROJECT}/endpoints/openapi/chat/completions",
            "google/gemini-3.8-flash",
            ("x-goog-api-key", KEY),
        ),
        (
            "vertex_ai/claude-haiku-4-5",
            f"{PROJECT}/publishers/anthropic/models/claude-haiku-4-5:rawPredict",
            None,
            ("x-goog-api-key", KEY),
        ),
    ],
)
def test_by_key(cloud, name, path, model, header):
    reply = call(name)
    assert (reply.text, reply.usage.cost_usd > 0) == ("ok", True)
    assert (cloud.paths, cloud.requests[0].get("model")) == ([path], model)
    assert cloud.headers[0][header[0]] == header[1]


def test_addresses_come_from_the_clouds_own_variables(monkeypatch):
    for name, variable in (("bedrock", "AWS_REGION"), ("azure", "AZURE_OPENAI_ENDPOINT")):
        with pytest.raises(UsageError, match=f"Set {variable}"):
            call(f"{name}/m")
    for name, value in {"AWS_REGION_NAME": "eu-west-1", "VERTEXAI_PROJECT": "p"}.items():
        monkeypatch.setenv(name, value)
    assert base_url(PROVIDERS["bedrock"]) == "https://bedrock-runtime.eu-west-1.amazonaws.com"
    assert base_url(PROVIDERS["vertex_ai"]) == f"https://aiplatform.googleapis.com{PROJECT}"


def test_azures_identity(cloud, tokens, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
    monkeypatch.setenv("IDENTITY_ENDPOINT", tokens[0])
    monkeypatch.setenv("IDENTITY_HEADER", "secret")
    assert [call("azure/gpt-4o").text for _ in range(2)] == ["ok"] * 2
    assert cloud.headers[1]["Authorization"] == "Bearer granted"
    assert ["cognitiveservices" in asked for asked in tokens[1]] == [True]


def test_googles_identity(cloud, tokens, monkeypatch, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "p", "client_email": "a@example.com"}
    account |= {"private_key": key.decode(), "token_uri": tokens[0]}
    (path := tmp_path / "account.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    monkeypatch.delenv("VERTEX_API_KEY")
    assert [call("vertex_ai/gemini-3.8-flash").text for _ in range(2)] == ["ok"] * 2
    assert (cloud.headers[1]["Authorization"], len(tokens[1])) == ("Bearer granted", 1)


def test_amazons_identity(cloud, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with pytest.raises(MissingKeyError, match="NoCredentialsError"):
        call("bedrock/m")
    given = {"ACCESS_KEY_ID": "AKID", "SECRET_ACCESS_KEY": "s", "SESSION_TOKEN": "t"}
    for name, value in (given | {"REGION": "us-east-2"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    call("bedrock/m")
    signature = cloud.headers[0]["Authorization"]
    assert "Credential=AKID/" in signature and "/us-east-2/bedrock/aws4_request" in signature
    assert cloud.headers[0]["X-Amz-Security-Token"] == "t"


def test_without_the_extra(cloud, monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    with pytest.raises(MissingExtraError, match=r'AZURE_OPENAI_API_KEY needs the "azure" extra'):
        call("azure/gpt-4o")
