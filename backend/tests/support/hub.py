"""A model hub on loopback."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(ThreadingHTTPServer):
    """Serves `files` as the repository acme/model, and notes each download's name and offset."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.downloads = {}, []
        self.stall_at = None
        self.bytes_per_response = None
        self.failures = []
        """The statuses with which the next downloads are refused."""
        self.released = threading.Event()

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.removeprefix("/acme/model/resolve/main/")
        if self.path.split("?")[0] == "/api/models/acme/model":
            listing = {"id": "acme/model", "siblings": [{"rfilename": n} for n in hub.files]}
            data = json.dumps(listing).encode()
        elif (data := hub.files.get(name)) is None:
            self.send_error(404)
            return
        if self.command == "GET" and hub.failures:
            self.send_error(hub.failures.pop(0))
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:].split("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
        self.end_headers()
        if self.command == "GET":
            if name in hub.files:
                hub.downloads.append((name, start))
            stall_at = hub.stall_at
            with contextlib.suppress(OSError):
                self.wfile.write(data[start:stall_at][: hub.bytes_per_response])
                if stall_at:
                    hub.released.wait()
                    self.wfile.write(data[stall_at:])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_hub(monkeypatch):
    """Point this process and its children at a new hub."""
    from huggingface_hub import HfApi, constants, hf_hub_url

    hub = Hub()
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        assert hf_hub_url("a/b", "c").startswith(hub.url) and HfApi().endpoint == hub.url
        yield hub
    finally:
        hub.stop()
