import signal
import socket
import subprocess
import sys
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

import dshw
from dshw.analysis.export import collector as collecting
from dshw.analysis.export.collector import Collector
from dshw.analysis.export.sender import session_lister
from dshw.base.errors import DshwError
from dshw.home import FullHome
from dshw.redaction import Redactor
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call
from tests.support import planted
from tests.support.attached import until
from tests.support.cli import dshw_json
from tests.support.collector import ACCEPTED, attributes, collector
from tests.support.logs import append, framed, put, simple, writer


def send(home, url, session=None, with_text=False):
    home = FullHome(home)
    with Collector(url) as to:
        sender = home.span_sender(to, Redactor(), with_text=with_text, following=False)
        for each in session_lister(home, session, "")():
            sender.send(each)


def sent(home, session=None, **options):
    with collector() as server:
        send(home, server.url, session, **options)
    return server.spans


def wire(spans):
    return b"".join(span.SerializeToString() for span in spans).decode("utf-8", "replace")


def test_a_secret_that_was_handed_down_is_not_sent(home):
    heirs, secrets = planted.handed_down(home)
    for session in (*heirs, None):
        text = wire(sent(home, session, with_text=True))
        assert "With [REDACTED]." in text
        assert secrets.leaked_in(text) == []


def test_a_turn_is_a_tree_in_the_genai_conventions(home):
    log = simple()
    log.save(home)
    spans = sent(home, log.id)
    names = {span.span_id: span.name for span in spans}
    assert [(span.name, names.get(span.parent_span_id)) for span in spans] == [
        ("invoke_agent dsh", None),
        ("step 1", "invoke_agent dsh"),
        ("chat deepseek-v4-pro", "step 1"),
        ("execute_tool read", "step 1"),
        ("execute_tool bash", "step 1"),
        ("step 2", "invoke_agent dsh"),
        ("chat deepseek-v4-pro", "step 2"),
    ]
    assert {(span.trace_id, attributes(span)["gen_ai.conversation.id"]) for span in spans} == {
        (spans[0].trace_id, log.id)
    }
    bash, (session,) = spans[4], dshw.Home(home).sessions()
    assert (bash.status.code, attributes(bash)["process.exit.code"]) == (bash.status.STATUS_CODE_ERROR, 2)
    assert bash.end_time_unix_nano - bash.start_time_unix_nano == 700_000_000

    def total(name):
        return sum(attributes(span).get(name, 0) for span in spans)

    assert total("gen_ai.usage.input_tokens") == session.input_tokens + session.cache_read_tokens
    assert total("gen_ai.usage.output_tokens") == session.output_tokens
    assert total("dshw.cost_usd") == pytest.approx(session.cost_usd)


def test_ids_outlast_growth_and_renumbering_and_are_never_shared(home, tmp_path):
    log = simple()
    log.save(home)
    before = [(span.trace_id, span.span_id) for span in sent(home)]
    log.turn("More.")
    log.step("", Call("read", {}), Call("read", {}))
    log.step("Done.")
    log.records.insert(1, {"type": "plan/mode", "time": log.records[1]["time"], "data": {}})
    for seq, record in enumerate(log.records[1:]):
        record["seq"] = seq
        record["data"].update({"callId": "reused"} if record["type"] == "tool/call" and seq > 20 else {})
    fork = log.fork("fork", 10)
    fork.turn("Again.")
    fork.step("Fine.")
    for each in (log, fork):
        each.save(tmp_path / "elsewhere")
    after = [(span.trace_id, span.span_id) for span in sent(tmp_path / "elsewhere")]
    assert after[: len(before)] == before
    assert len({span for _, span in after}) == len(after) == 17
    assert len({trace for trace, _ in after}) == 3


def test_text_goes_only_on_request_and_then_without_secrets(home):
    session, secrets = planted.with_secrets(home)
    silent, talking = wire(sent(home, session)), wire(sent(home, session, with_text=True))
    for text in (
        "Deploy with the new key",
        "I will use",
        "The token is",
        "DEBUG=1",
        "mysql",
        "Incorrect API",
        " right?",
    ):
        assert (text in silent, text in talking) == (False, True)
    assert secrets.leaked_in(silent + talking) == []


def test_half_a_surrogate_pair_is_sent(home):
    assert "\ufffd 数据" in wire(sent(home, planted.hostile(home), with_text=True))


def rejection():
    reply = ExportTraceServiceResponse()
    reply.partial_success.rejected_spans, reply.partial_success.error_message = 3, "too old"
    return 200, ACCEPTED[1], reply.SerializeToString()


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((401, {}, b"who are you"), "HTTP 401. who are you"),
        ((307, {"Location": "/elsewhere"}, b""), "HTTP 307"),
        ((503, {"Retry-After": "0"}, b""), "Cannot send .* HTTP 503"),
        ((200, {"Content-Type": "text/html"}, b"<h1>Welcome</h1>"), "not as a collector does"),
        (rejection(), "rejected 3 spans. too old"),
        (None, "Cannot send .* disconnected"),
        ((400, {"Content-Type": "application/x-protobuf"}, b"\x08\x03\x12\x07too old"), r"HTTP 400\. too old$"),
    ],
)
def test_whatever_is_not_accepted_is_an_error(demo, monkeypatch, reply, said):
    monkeypatch.setattr(collecting, "_PAUSES_S", (0,))
    with collector(lambda spans: reply) as server, pytest.raises(DshwError, match=said):
        send(demo, server.url)
    assert {path for path, _, _ in server.requests} == {"/v1/traces"}


def test_it_tries_again_after_a_disconnect_and_at_the_date_that_is_asked(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=all")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "x-team=traces")
    pauses = []
    monkeypatch.setattr(collecting, "time", SimpleNamespace(sleep=pauses.append))
    replies = iter([None, (503, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}, b""), ACCEPTED])
    with collector(lambda spans: next(replies)) as server, Collector(server.url) as to:
        to.check()
    assert pauses == [0.5, 30]
    assert [headers["x-team"] for _, headers, _ in server.requests] == ["traces"] * 3


def test_after_a_failure_only_the_rest_is_sent(home, monkeypatch):
    monkeypatch.setattr(collecting, "_REQUEST_BYTES", 1)
    simple().save(home)
    replies = iter([ACCEPTED, (429, {"Retry-After": "0"}, b""), ACCEPTED, (500, {}, b"")])
    (session,) = dshw.Home(home).sessions()
    with collector(lambda spans: next(replies, ACCEPTED)) as server, Collector(server.url) as to:
        sender = FullHome(home).span_sender(to, None, with_text=False, following=False)
        with pytest.raises(DshwError):
            sender.send(session)
        assert len(server.spans) == 2
        sender.send(session)
    assert server.spans == sent(home)


def test_a_run_that_seems_dead_is_given_time_and_then_sent_as_unfinished(home, monkeypatch):
    log = writer()
    log.turn("Go.")
    log.begin_step()
    log.save(home)
    (session,) = dshw.Home(home).sessions()
    with collector() as server, Collector(server.url) as to:
        sender = FullHome(home).span_sender(to, None, with_text=False, following=True)
        for minutes, expected in ((1, []), (20, ["unfinished"] * 3)):
            monkeypatch.setattr(time, "time", lambda minutes=minutes: log.time_ms / 1000 + 60 * minutes)
            sender.send(session)
            assert [attributes(span)["dshw.status"] for span in server.spans] == expected


def test_the_command_sends_a_fleet_with_the_standard_variables(demo, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20made-up, x-team=shop")
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "host.name=build-7")
    with collector() as server:
        export = "--home", demo, "export", "-o", f"{server.url}/otlp/v1/traces"
        done = dshw_json(*export, "--all")
        assert (done["sessions"], done["spans"]) == (len(dshw.Home(demo).sessions()), len(server.spans))
        assert dshw_json(*export, "--filter", "is:failed")["sessions"] == 1
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "made-up")
        assert "made-up" not in dshw_json(*export, "--all", code=1)["error"]["message"]
    path, headers, request = server.requests[-1]
    assert (path, headers["Authorization"], headers["x-team"]) == ("/otlp/v1/traces", "Bearer made-up", "shop")
    assert attributes(request.resource_spans[0].resource) == {"service.name": "dsh", "host.name": "build-7"}


def test_a_collector_that_is_down_is_an_error_even_with_nothing_to_send(home):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # and does not listen
        url = f"http://ann:made-up@127.0.0.1:{ours.getsockname()[1]}"
        error = dshw_json("--home", home, "export", "--all", "-o", url, code=1)["error"]
    assert error["code"] == "collector_down"
    assert "made-up" not in error["message"]


def test_following_sends_each_span_once_and_outlasts_an_outage(home):
    log = writer(ago_ms=0)
    log.time_ms = log.records[0]["createdAt"] = int(time.time() * 1000)
    log.turn("Go.")
    log.step("", Call("bash", {"command": "make"}, "built"))
    path, written = put(home, log, framed(log.records)), len(log.records)

    with collector() as server:
        command = ["--home", home, "export", "--all", "--follow", "--with-text", "-o", server.url]
        with subprocess.Popen(
            [sys.executable, "-m", "dshw_tui", *command], stderr=subprocess.PIPE, text=True
        ) as follower:
            try:
                assert "Following" in follower.stderr.readline()
                assert [span.name for span in server.spans] == ["step 1", "chat deepseek-v4-pro", "execute_tool bash"]
                server.answer = lambda spans: None
                log.step("Built.")
                append(path, frame(log.records[written:]))
                assert "Trying again" in follower.stderr.readline()
                server.answer = lambda spans: ACCEPTED
                assert "is back" in follower.stderr.readline()
                simple("another").save(home)
                until(lambda: len(server.spans) == 13)
            finally:
                follower.send_signal(signal.SIGTERM)
            assert f"Sent to {server.url}." in follower.stderr.read()
    assert follower.returncode == 0
    by_id = lambda span: span.span_id  # noqa: E731
    assert sorted(server.spans, key=by_id) == sorted(sent(home, with_text=True), key=by_id)
