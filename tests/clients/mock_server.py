"""A server on loopback that answers as a test tells it to."""

import threading
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Canned(NamedTuple):
    status: int = 200
    body: bytes = b"<html>Please log in</html>"
    media_type: str = "text/html"


class Received(NamedTuple):
    peer: tuple
    path: str
    headers: Message
    body: bytes


@contextmanager
def mock_server(respond):
    """Give the URL, and the requests so far. `respond` gives a `Canned`, or None to hang up."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append(Received(self.client_address, self.path, self.headers, body))
            if (answer := respond(seen[-1])) is None:
                self.close_connection = True
                return
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.media_type)
            self.send_header("Content-Length", str(len(answer.body)))
            self.end_headers()
            self.wfile.write(answer.body)

        def do_GET(self):
            self.do_POST()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()
