"""A collector on a free port, for faults and for seeing exactly what is sent."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ACCEPTED = 200, {"Content-Type": "application/x-protobuf"}, b""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        request = ExportTraceServiceRequest.FromString(body)
        spans = list(request.resource_spans[0].scope_spans[0].spans)
        reply = server.answer(spans)
        server.requests.append((self.path, self.headers, request))
        if reply is None:  # hangs up
            return
        if reply is ACCEPTED:
            server.spans += spans
        self.send_response(reply[0])
        for name, value in (reply[1] | {"Content-Length": len(reply[2])}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply[2])

    def log_message(self, *_):
        pass


@contextmanager
def collector(answer=lambda spans: ACCEPTED):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.spans = answer, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}
