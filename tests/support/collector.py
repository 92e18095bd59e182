"""A collector on a free port, for faults and for seeing exactly what is sent."""

from contextlib import contextmanager

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.serving import QuietHandler, serving

ACCEPTED = 200, {"Content-Type": "application/x-protobuf"}, b""


class _Handler(QuietHandler):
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


@contextmanager
def collector(answer=lambda spans: ACCEPTED):
    with serving(_Handler) as server:
        server.answer, server.requests, server.spans = answer, [], []
        yield server


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}
