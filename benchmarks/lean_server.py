"""A web server on loopback that does as little as it can, as its CPU time is lost to the loader beside it."""

import os
import re
import socket
import socketserver
import threading
import time
from pathlib import Path


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while request := self.request.recv(4096):  # a client's request comes in one piece
            time.sleep(self.server.delay)
            if (name := request.split(None, 2)[1]) not in self.server.files:
                self.request.sendall(b"HTTP/1.1 404\r\nContent-Length: 0\r\n\r\n")
                continue
            file, size = self.server.files[name]
            wanted = re.search(rb"bytes=(\d+)-(\d+)", request)
            start, end = (int(wanted[1]), min(int(wanted[2]) + 1, size)) if wanted else (0, size)
            head = b'HTTP/1.1 %d\r\nETag: "1"\r\nContent-Length: %d\r\n' % (206 if wanted else 200, end - start)
            self.request.sendall(
                head + b"Content-Range: bytes %d-%d/%d\r\n\r\n" % (start, end - 1, size), socket.MSG_MORE
            )
            while start < end:
                start += os.sendfile(self.request.fileno(), file, start, end - start)


class LeanServer(socketserver.ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 1024

    def __init__(self, folder: Path, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files = {
            f"/{path.name}".encode(): (os.open(path, os.O_RDONLY), path.stat().st_size) for path in folder.iterdir()
        }
        self.delay, self.url = delay, f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: object, address: object) -> None:
        """A loader that stops hangs up."""
