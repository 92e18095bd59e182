"""Holds the fake KoboldCpp to recordings of the real one, in all that the other tests rely on."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.attached import until

ANSWERS = "version model models ping health_404 perf_idle true_max_context_length tokencount tokencount_messages"
CHATS = "chat_length chat_stop_sequence chat_overlong_prompt chat_max_tokens_eats_prompt chat_image_without_mmproj"
LAUNCHES = {
    "plain": ({}, f"{ANSWERS} {CHATS} chat_fits_small_max_tokens chat_malformed_json chat_bad_part abort_idle"),
    "password": (
        {"password": "example-key"},
        "password_version password_model password_chat_401 password_chat_ok password_tokencount_401",
    ),
    "no model": ({"nomodel": True}, "nomodel_version nomodel_model nomodel_models nomodel_chat nomodel_tokencount"),
    "vision": ({"mmproj": "/"}, "vision_version vision_ocr vision_webp vision_corrupt_image vision_http_url_ignored"),
    "admin": ({"admin": True}, "admin_version admin_list_options admin_reload_unknown"),
}
# These depend on the clock, or on what the model wrote.
VARYING = {"uptime", "idletime", "content", "completion_tokens", "total_tokens", "finish_reason", "model", "id"}
# Here the reason comes from the server and not from the model.
REASONED = {"chat_length", "chat_stop_sequence", "nomodel_chat", "password_chat_ok"}


def recording(corpus, name):
    return json.loads((corpus / "koboldcpp" / name).read_text())


def assert_within(ours, theirs, where):
    """The fake may leave fields out. Those it gives have the real type and, unless they vary, the real value."""
    if isinstance(ours, dict):
        for key, value in ours.items():
            assert type(value) is type(theirs[key]), (where, key)
            if key == "prompt_tokens":  # the fake counts words
                assert abs(value - theirs[key]) <= 3, where
            elif key not in VARYING:
                assert_within(value, theirs[key], (where, key))
    elif isinstance(ours, list):
        for pair in zip(ours, theirs, strict=True):
            assert_within(*pair, where)
    else:
        assert ours == theirs, where


@pytest.mark.parametrize("launch", LAUNCHES)
def test_exchanges(rig, corpus, launch):
    values, names = LAUNCHES[launch]
    (admin := rig.folder / "admin").mkdir()
    for name in ("bigger.kcpps", "broken.kcpps"):
        (admin / name).touch()
    rig.set_kcpps(model_param=rig.model.rename(rig.folder / "smollm2-135m.gguf"), admindir=admin, **values)
    rig.start_external()
    for name in names.split():
        real = recording(corpus, f"http/{name}.json")
        sent = real["request"]
        options = {"headers": sent.get("headers"), "content": sent.get("body_text")}
        if real["status"] is None:
            with pytest.raises(httpx.RemoteProtocolError):
                rig.request(sent["path"], sent["body"], **options)
            continue
        response = rig.request(sent["path"], sent.get("body"), **options)
        assert response.status_code == real["status"], name
        if "body" in real:
            assert_within(response.json(), real["body"], name)
        if name in REASONED:
            assert response.json()["choices"][0]["finish_reason"] == real["body"]["choices"][0]["finish_reason"]
        if name == "chat_stop_sequence":
            assert (
                rig.perf()["stop_reason"]
                == recording(corpus, "http/perf_after_stop_sequence.json")["body"]["stop_reason"]
            )


def test_a_stream_ends_as_the_real_one_does(rig, corpus):
    def ending(text):
        *_, last_piece, usage, done = [line.removeprefix("data: ") for line in text.split("\n\n") if line]
        return json.loads(last_piece), json.loads(usage), done

    real = recording(corpus, "http/chat_stream.json")
    rig.start_external()
    ours = rig.request("/v1/chat/completions", real["request"]["body"]).text
    assert_within(list(ending(ours)), list(ending(real["body_text"])), "stream")


def test_the_queue_and_aborts(rig, corpus):
    def same_as(name, response):
        real = recording(corpus, f"http/{name}.json")
        assert response.status_code == real["status"]
        assert_within(response.json(), real["body"], name)
        return response.json()

    def job(key):
        body = {"messages": [{"role": "user", "content": "#hold it right there"}], "max_tokens": 400, "genkey": key}
        return rig.request("/v1/chat/completions", body)

    rig.set_kcpps(multiuser=2)
    rig.start_external()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job, "job-1")
        until(lambda: rig.perf()["total_gens"])
        queued = pool.submit(job, "job-4")
        until(lambda: rig.perf()["queue"])
        real = recording(corpus, "http/perf_queued.json")["body"]
        assert [rig.perf()[key] for key in ("idle", "queue", "stop_reason")] == [real["idle"], 1, real["stop_reason"]]
        same_as("chat_busy_503", job("job-3"))
        same_as("abort_no_key_with_queue", rig.request("/api/extra/abort", {}))
        same_as("abort_queued", rig.request("/api/extra/abort", {"genkey": "job-4"}))
        same_as("abort", rig.request("/api/extra/abort", {"genkey": "job-1"}))
        assert same_as("chat_aborted", running.result())["choices"][0]["finish_reason"] == "length"
        assert same_as("chat_aborted_while_queued", queued.result())["usage"]["total_tokens"] == 0
        anybodys = pool.submit(job, "job-5")
        until(lambda: rig.perf()["total_gens"] == 2)
        same_as("abort_no_key_hits_other_client", rig.request("/api/extra/abort", {}))
        assert anybodys.result().json()["usage"]["completion_tokens"] < 400


def test_failures_to_start(rig, corpus):
    (rig.folder / "models").mkdir()
    files = {"models/smollm2-135m.gguf": "GGUF{}", "broken.gguf": "GGUF{", "notgguf.gguf": "x", "bad.kcpps": "{"}
    for name, text in files.items():
        (rig.folder / name).write_text(text)
    rig.start_external()  # so that the port is taken
    for name, case in recording(corpus, "process/start_failures.json")["cases"].items():
        argv = case["argv"]
        argv[argv.index("--port") + 1] = str(rig.port)
        done = subprocess.run([rig.exe, *argv], cwd=rig.folder, capture_output=True, text=True, timeout=60)
        assert done.returncode == case["exit_code"], name
        last_words = (done.stdout + done.stderr).strip().rpartition("\n")[2]
        assert last_words[:30] in (corpus / "koboldcpp" / case["log"]).read_text(), name


def test_with_admin_a_signal_to_the_launched_process_leaves_the_server_up(rig, corpus):
    cases = recording(corpus, "process/signals.json")["cases"]
    real = next(case for case in cases if (case["form"], case["signal"]) == ("script --admin", "SIGTERM"))
    rig.set_kcpps(admin=True, admindir=rig.folder)
    launched = rig.start_external()
    launched.terminate()
    assert (launched.wait(), bool(rig.perf())) == (real["exit_code"], real["port_still_open"])
