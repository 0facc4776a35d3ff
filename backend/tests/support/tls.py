"""A certificate that signs itself, for servers on 127.0.0.1 and 127.0.0.2."""

import ssl
import subprocess


def make_authority(folder):
    """Write `key` and `cert`, which is also under the name that OpenSSL looks for in a folder."""

    def openssl(line):
        return subprocess.run(["openssl", *line.split()], cwd=folder, capture_output=True).stdout

    openssl(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1,IP:127.0.0.2"
    )
    hashed = openssl("x509 -noout -hash -in cert").decode().strip()
    (folder / f"{hashed}.0").write_bytes((folder / "cert").read_bytes())
    return folder


def server_tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "cert", authority / "key")
    return context
