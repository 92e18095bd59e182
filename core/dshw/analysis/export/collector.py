"""Sends spans to one collector, by OTLP over HTTP. Needs the `otel` extra."""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Self
from urllib.parse import unquote

import httpx
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span, Status

from dshw.analysis.export.genai import Attributes, OtelSpan
from dshw.base.errors import DshwError, UsageError
from dshw.base.text import encodable, one_line
from dshw.base.version import __version__
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import retry_after_s
from dshw.llm.http import http_client
from dshw.llm.proxies import proxy_for

_PROTOBUF = "application/x-protobuf"
_REQUEST_BYTES = 2_000_000  # collectors commonly refuse 4 MiB
_TIMEOUT_S = 30
_PAUSES_S = (0.5, 1, 2)
_LONGEST_PAUSE_S = 30
_BUSY = frozenset({429, 502, 503, 504})  # the protocol allows another try after these
_DISCONNECTED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)  # and after these
_LATEST_MS = 2**63 // 1_000_000


class UnreachableError(DshwError):
    """The collector is down or busy, so the same spans may get through later."""


class Collector:
    """Use it with `with`. Redirects are not followed, so the headers go to no other host."""

    def __init__(self, address: str) -> None:
        endpoint = Endpoint(address)
        try:
            self.origin = endpoint.origin
        except DshwError:
            raise UsageError(
                "bad_collector", "{url!r} is not a collector's address, like http://127.0.0.1:4318.", url=address
            ) from None
        url = httpx.URL(address.strip())
        self._url = url.copy_with(path="/v1/traces") if url.path == "/" else url
        resource: Attributes = {"service.name": "dsh", **_pairs_in("OTEL_RESOURCE_ATTRIBUTES")}
        resource["service.name"] = os.environ.get("OTEL_SERVICE_NAME") or resource["service.name"]
        self._resource = Resource(attributes=_key_values(resource))
        pairs = _pairs_in("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or _pairs_in("OTEL_EXPORTER_OTLP_HEADERS")
        pairs |= {"content-type": _PROTOBUF}
        self._headers = [(os.fsencode(name), os.fsencode(value)) for name, value in pairs.items()]
        self._proxy = proxy_for(self._url)
        self._http = http_client(self._url, self._proxy)
        self._runner = asyncio.Runner()  # a blocking client would wait for ever on a SOCKS proxy that says nothing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._http.aclose())

    def check(self) -> None:
        """Raise unless a collector answers there. No span is sent."""
        self._post([])

    def send(self, spans: Sequence[OtelSpan]) -> Iterator[list[bytes]]:
        """After each request, yields the ids of the spans that it carried."""
        batch: list[Span] = []
        size = 0
        for number, span in enumerate(spans, 1):
            batch.append(_encoded(span))
            size += batch[-1].ByteSize()
            if size >= _REQUEST_BYTES or number == len(spans):
                self._post(batch)
                yield [each.span_id for each in batch]
                batch, size = [], 0

    def _post(self, spans: list[Span]) -> None:
        scope = ScopeSpans(scope=InstrumentationScope(name="dshw", version=__version__), spans=spans)
        request = ExportTraceServiceRequest(
            resource_spans=[ResourceSpans(resource=self._resource, scope_spans=[scope])]
        )
        body = request.SerializeToString()
        for pause_s in (*_PAUSES_S, None):
            try:
                sending = self._http.post(self._url, content=body, headers=self._headers)
                reply = self._runner.run(asyncio.wait_for(sending, _TIMEOUT_S))
            except (httpx.HTTPError, TimeoutError) as error:
                why = one_line(str(error)) or type(error).__name__
                if not isinstance(error, _DISCONNECTED):
                    break
                asked_s = None
            else:
                if reply.status_code not in _BUSY:
                    return self._check_reply(reply)
                why, asked_s = f"HTTP {reply.status_code}", retry_after_s(reply)
            if pause_s is not None:
                time.sleep(pause_s if asked_s is None else min(asked_s, _LONGEST_PAUSE_S))
        if self._proxy:
            wording = "Cannot send to {origin} through the proxy {proxy}: {why}"
            raise UnreachableError("collector_down", wording, origin=self.origin, proxy=str(self._proxy.url), why=why)
        raise UnreachableError("collector_down", "Cannot send to {origin}: {why}", origin=self.origin, why=why)

    def _check_reply(self, reply: httpx.Response) -> None:
        if not reply.is_success:
            raise DshwError(
                "collector_refused",
                "{origin} refused the traces with HTTP {status}. {text}",
                origin=self.origin,
                status=reply.status_code,
                text=one_line(_status_message(reply)),
            )
        kind = reply.headers.get("content-type", "").partition(";")[0]
        try:
            outcome = ExportTraceServiceResponse.FromString(reply.content) if kind == _PROTOBUF else None
        except DecodeError:
            outcome = None
        if outcome is None and reply.content.strip() not in (b"", b"{}"):  # a web page, as a rule
            raise DshwError(
                "not_a_collector",
                "{origin} answers at {path}, but not as a collector does. The usual path is /v1/traces.",
                origin=self.origin,
                path=self._url.path,
            )
        if outcome and outcome.partial_success.rejected_spans:
            raise DshwError(
                "collector_refused",
                "{origin} rejected {count} spans. {text}",
                origin=self.origin,
                count=outcome.partial_success.rejected_spans,
                text=one_line(outcome.partial_success.error_message),
            )


def _status_message(reply: httpx.Response) -> str:
    """Return the words of a refusal, which the protocol sends as a `google.rpc.Status`."""
    if not reply.headers.get("content-type", "").startswith(_PROTOBUF):
        return reply.text
    with suppress(DecodeError):
        return str(Status.FromString(reply.content).message)  # a span's status has its message in the same field
    return reply.text


def _pairs_in(variable: str) -> dict[str, str]:
    """OpenTelemetry's `name=value,name=value`. An error names only the variable, which may hold a key."""
    items = [item.partition("=") for item in os.environ.get(variable, "").split(",") if item.strip()]
    pairs = {name.strip(): unquote(value).strip() for name, _, value in items}
    if not all(name and value and (name + value).isprintable() for name, value in pairs.items()):
        raise DshwError("bad_config", "${name} must look like name=value,name=value.", name=variable)
    return pairs


def _encoded(span: OtelSpan) -> Span:
    return Span(
        trace_id=span.ids.trace,
        span_id=span.ids.span,
        parent_span_id=span.ids.parent,
        name=encodable(span.name),
        kind=Span.SPAN_KIND_CLIENT if span.is_client else Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=min(span.start_ms, _LATEST_MS) * 1_000_000,
        end_time_unix_nano=min(span.end_ms, _LATEST_MS) * 1_000_000,
        attributes=_key_values(span.attributes),
        status=None if span.error is None else Status(code=Status.STATUS_CODE_ERROR, message=encodable(span.error)),
    )


def _key_values(attributes: Attributes) -> list[KeyValue]:
    return [KeyValue(key=name, value=_any_value(value)) for name, value in attributes.items() if value is not None]


def _any_value(value: str | int | float | bool) -> AnyValue:
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, float):
        return AnyValue(double_value=value)
    if isinstance(value, int) and abs(value) < 2**63:
        return AnyValue(int_value=value)
    return AnyValue(string_value=encodable(str(value)))
