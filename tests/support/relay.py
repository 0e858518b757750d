"""A proxy on loopback before a test's own service, which can misbehave and keeps the requests."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Relay(ThreadingHTTPServer):
    """`faults` maps a method to what its next requests meet: None for nothing, "cut" before the
    body is read, "lost" after the service has answered, or a (status, headers) reply."""

    def __init__(self, service_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.service = httpx.Client(base_url=service_url, timeout=120, trust_env=False)
        self.faults, self.requests = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.service.close()

    def headers(self, name, method=None):
        return [headers[name] for each, headers in self.requests if method in (None, each)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.headers))
        waiting = self.server.faults.get(self.command)
        fault = waiting.pop(0) if waiting else None
        if fault == "cut":
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if isinstance(fault, tuple):
            self._reply(*fault, b"")
            return
        answer = self.server.service.request(
            self.command, self.path, headers=dict(self.headers), content=body
        )
        if fault != "lost":
            self._reply(answer.status_code, answer.headers, answer.content)

    do_POST = do_GET

    def _reply(self, status, headers, content):
        self.send_response(status)
        for name, value in headers.items():
            if name.lower() not in ("content-encoding", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
