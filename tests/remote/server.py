"""A web server on loopback that serves a folder, counts what it sends, and fails on demand.

It also answers S3's listing, with the folder's subfolders as buckets.
"""

import contextlib
import email.utils
import hashlib
import os
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

STALL_SECONDS = 30


class Request(NamedTuple):
    name: str
    start: int
    size: int
    headers: dict
    query: str


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments): ...

    def setup(self):
        super().setup()
        self.server.connections.add(self.connection)

    def finish(self):
        self.server.connections.discard(self.connection)
        super().finish()

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        path, query = server.folder / unquote(url.path).lstrip("/"), dict(parse_qsl(url.query))
        server.asked.append((self.path, {name.title(): value for name, value in self.headers.items()}))
        if routed := server.route(self.path):
            return self.answer(routed[0], *routed[2:], **routed[1])
        if server.delay:
            time.sleep(server.delay)
        if "list-type" in query:
            return self.answer(200, listing(path, query.get("prefix", ""), "delimiter" in query))
        fault = server.fault(path.name)
        if isinstance(fault, int):  # as S3 does, it repeats what it was sent
            return self.answer(fault, f"<Error><Code>Refused</Code>{self.path} {self.headers}</Error>")
        if isinstance(fault, tuple):
            return self.answer(fault[0], **fault[1])
        if fault == "hang up":
            return self.connection.shutdown(socket.SHUT_RDWR)
        if str(fault).startswith("http://"):
            return self.answer(302, Location=fault)
        if not path.is_file():
            return self.answer(404)
        with path.open("rb") as file:
            self.send_file(file, fault, url.query)

    def send_file(self, file, fault, query):
        stat = os.fstat(file.fileno())
        tag = f'"{hashlib.md5(repr((stat.st_ino, stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()}"'
        if self.headers.get("If-Match", tag) != tag and fault != "no If-Match":
            return self.answer(412)
        wanted = fault != "no Range" and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start, end = (int(wanted[1]), min(int(wanted[2] or 2**62) + 1, stat.st_size)) if wanted else (0, stat.st_size)
        if wanted and start >= end:
            return self.answer(416)
        self.server.requests.append(Request(Path(file.name).name, start, end - start, dict(self.headers), query))
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(end - start))
        if fault != "no version":
            self.send_header("Last-Modified", email.utils.formatdate(stat.st_mtime, usegmt=True))
        if fault not in ("no ETag", "no version"):
            self.send_header("ETag", f"W/{tag}" if fault == "weak ETag" else tag)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{stat.st_size}")
        self.end_headers()
        self.close_connection = fault in ("cut", "stall")
        if count := (end - start) // (2 if self.close_connection else 1):
            self.connection.sendfile(file, start, count)
        if fault == "stall":
            self.server.has_stopped.wait(STALL_SECONDS)

    def answer(self, status, text="", **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        if "Transfer-Encoding" not in headers:
            self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def listing(bucket, prefix, is_shallow):
    names = [path.relative_to(bucket).as_posix() for path in bucket.rglob("*") if path.is_file()]
    found = "".join(
        f"<Contents><Key>{escape(name)}</Key><Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified></Contents>"
        for name in names
        if name.startswith(prefix) and not (is_shallow and "/" in name.removeprefix(prefix))
    )
    return f"<ListBucketResult>{found}</ListBucketResult>"


class Server(ThreadingHTTPServer):
    """`fault` gets each request's file name, and may give a status, a redirect's URL or a word of `send_file`.

    Before that, `route` gets the whole path, and may give a status, headers and a text.
    """

    request_queue_size = 1024

    def __init__(self, folder, port=0, delay=0, tls=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.folder, self.delay, self.fault = Path(folder), delay, lambda name: None
        self.requests, self.connections, self.has_stopped = [], set(), threading.Event()
        self.asked, self.route = [], lambda path: None
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, address):
        """Clients hang up at any moment."""

    def stop(self):
        self.shutdown()
        self.server_close()
        self.has_stopped.set()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def bytes_sent(self, suffix=""):
        return sum(request.size for request in self.requests if request.name.endswith(suffix))
