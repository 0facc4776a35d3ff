"""Azure OpenAI, Bedrock and Vertex: their addresses, and signing in with their identity libraries.

Each serves the makers' own protocols, under a path of its own.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import quote, urlsplit

from ...config.catalog import Cloud
from ...errors import MissingExtraError, MissingKeyError, UsageError
from ...util.threads import lock_per_process

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_AWS_REGION = ("AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION")
_GOOGLE_PROJECT = ("GOOGLE_CLOUD_PROJECT", "VERTEXAI_PROJECT")
_GOOGLE_LOCATION = ("GOOGLE_CLOUD_LOCATION", "VERTEXAI_LOCATION")
_BEDROCK_HOST = re.compile(r"bedrock-(runtime|mantle)(?:-fips)?\.([a-z0-9-]+)\.")

_Signer = Callable[[str, bytes], dict[str, str]]


def default_address(cloud: Cloud) -> str:
    """From the cloud's usual variables, or empty."""
    if cloud == "aws" and (region := _variable(_AWS_REGION)):
        return f"https://bedrock-runtime.{region}.amazonaws.com"
    if cloud == "google" and (project := _variable(_GOOGLE_PROJECT)):
        location = _variable(_GOOGLE_LOCATION) or "global"
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        host = hosts.get(location, f"{location}-aiplatform")
        return f"https://{host}.googleapis.com/v1/projects/{project}/locations/{location}"
    return ""


def address_variable(cloud: Cloud | None) -> str | None:
    return {"aws": "AWS_REGION", "google": _GOOGLE_PROJECT[0]}.get(cloud or "")


def routed(cloud: Cloud, base: str, path: str, body: dict[str, Any]) -> tuple[str, str, Any]:
    """The base URL, the path and the body, from those that the model's maker would take."""
    is_messages, parts = path == "/v1/messages", urlsplit(base)
    # Azure's portal and CrewAI projects give an address with a deployment and a version.
    root = re.split(r"/(?:openai|anthropic|endpoints)(?:/|$)", parts.path)[0].rstrip("/")
    base, model = parts._replace(path=root, query="").geturl(), body["model"]
    if cloud != "google":
        return f"{base}/anthropic" if is_messages else f"{base}/openai/v1", path, body
    if not is_messages:
        named = model if "/" in model else f"google/{model}"
        return f"{base}/endpoints/openapi", path, body | {"model": named}
    action = "streamRawPredict" if body.get("stream") else "rawPredict"
    fields = {name: value for name, value in body.items() if name != "model"}
    path = f"/publishers/anthropic/models/{quote(model, safe='@')}:{action}"
    return base, path, fields | {"anthropic_version": "vertex-2023-10-16"}


def key_headers(cloud: Cloud | None, key: str, is_messages: bool) -> dict[str, str]:
    if cloud == "google":  # an access token, as from gcloud, may stand in for a key
        is_token = key.startswith("ya29.")
        return {"Authorization": f"Bearer {key}"} if is_token else {"x-goog-api-key": key}
    if is_messages:
        return {"x-api-key": key}
    return {"Authorization": f"Bearer {key}"} | ({"api-key": key} if cloud == "azure" else {})


def identity_headers(cloud: Cloud, variable: str | None, url: str, data: bytes) -> dict[str, str]:
    """It blocks while the library finds or renews its credentials. `variable` is the key's."""
    try:
        with _signing_in():
            return _SIGNERS[cloud]()(url, data)
    except ImportError:
        extra = {"azure": "azure", "aws": "bedrock", "google": "vertex"}[cloud]
        raise MissingExtraError(f"Signing in with no key in {variable}", extra) from None
    except UsageError:
        raise
    except Exception as error:  # each library has its own classes, whose texts may hold secrets
        raise MissingKeyError(
            f"{variable} is not set, and signing in to the cloud failed with "
            f"{type(error).__name__}. Set the key, or sign in with the cloud's own tools."
        ) from None


@cache
def _azure() -> _Signer:
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    token = get_bearer_token_provider(DefaultAzureCredential(), _AZURE_SCOPE)
    return lambda _url, _data: {"Authorization": f"Bearer {token()}"}


@cache
def _aws() -> _Signer:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.exceptions import NoCredentialsError
    from botocore.session import Session

    if (credentials := Session().get_credentials()) is None:
        raise NoCredentialsError

    def sign(url: str, data: bytes) -> dict[str, str]:
        host = _BEDROCK_HOST.search(urlsplit(url).netloc)
        service = "bedrock-mantle" if host and host[1] == "mantle" else "bedrock"
        if not (region := host[2] if host else _variable(_AWS_REGION)):
            raise UsageError("Signing for Bedrock needs a region. Set AWS_REGION.")
        request = AWSRequest("POST", url, data=data)
        SigV4Auth(credentials.get_frozen_credentials(), service, region).add_auth(request)
        return dict(request.headers.items())

    return sign


@cache
def _google() -> _Signer:
    import google.auth
    from google.auth.transport.requests import Request

    credentials: Any = google.auth.default(scopes=[_GOOGLE_SCOPE])[0]
    transport = Request()

    def sign(url: str, _data: bytes) -> dict[str, str]:
        credentials.before_request(transport, "POST", url, headers := {})
        return headers

    return sign


def _variable(names: tuple[str, ...]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


_SIGNERS = {"azure": _azure, "aws": _aws, "google": _google}
_signing_in = lock_per_process()
