"""Over https, the client talks only to a service whose certificate it trusts."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.certificates import self_signed


class NoChallenges(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b"[]")


@pytest.fixture
def certificate(tmp_path, monkeypatch):
    """That of a server on this machine, which BRATSCORE_SERVER names."""
    certificate, key = self_signed(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), NoChallenges) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("BRATSCORE_SERVER", f"https://localhost:{server.server_port}")
        yield certificate
        server.shutdown()


def test_a_certificate_must_be_trusted(run, certificate, monkeypatch):
    refused = run("challenges")
    assert refused.status == 1 and "CERTIFICATE_VERIFY_FAILED" in refused.err

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert run.json("challenges") == []
