"""A proxy on loopback that speaks HTTP and SOCKS5. It takes any name under `.test` for loopback, and refuses the rest.

No resolver knows such a name, so a request for one arrives only if it went through the proxy.
"""

import os
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


def remote(url):
    """The address of a server on loopback, as if it were on another machine."""
    return url.replace("127.0.0.1", "server.test")


def use_proxies(monkeypatch, **variables):
    """Set these variables, in place of any that the developer has."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            first = self.request.recv(65536)
            if self.server.garbage is not None:
                self.request.sendall(self.server.garbage)
                self.request.shutdown(socket.SHUT_WR)
                while self.request.recv(65536):  # closing with unread data would reset the connection
                    pass
            elif first.startswith(b"\x05"):
                self.socks()
            else:
                self.http(first)

    def http(self, head):
        method, target, _ = head.decode("latin-1").split(" ", 2)
        address = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if not (upstream := self.connect("http", address.hostname, address.port)):
            self.request.sendall(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n")
            return
        if method == "CONNECT":
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            upstream.sendall(head.replace(f"http://{address.netloc}".encode(), b"", 1))
        self.relay(upstream)

    def socks(self):
        self.request.sendall(b"\x05\x00")
        asked = self.request.recv(512)
        upstream = self.connect("socks", asked[5:-2].decode("latin-1"), int.from_bytes(asked[-2:]))
        self.request.sendall(bytes([5, 0 if upstream else 5, 0, 1, 0, 0, 0, 0, 0, 0]))
        if upstream:
            self.relay(upstream)

    def connect(self, protocol, host, port):
        self.server.asked.append((protocol, host))
        with suppress(ConnectionRefusedError):
            if host.endswith(".test") and port:
                return socket.create_connection(("127.0.0.1", port))
        return None

    def relay(self, upstream):
        with upstream:
            other = {self.request: upstream, upstream: self.request}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(65536)):
                    return
                other[ready].sendall(data)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64


@contextmanager
def proxy():
    """It has an `address`, and lists what it was `asked` for. Set `garbage` to have it say only that."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.address, server.asked, server.garbage = f"127.0.0.1:{server.server_address[1]}", [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
