"""KoboldCpp says 200 to almost anything. None of its bad answers may come through as good."""

import asyncio
import base64
import io
import os
import random
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dshw.kobold import checks, tasks
from dshw.kobold.model import LocalModel
from dshw.kobold.status import Monitor
from dshw.kobold.tasks import Picture, Sampling
from dshw.llm.chat import Chat, ChatMessage
from tests.support.attached import until
from tests.support.canned import Answer, canned
from tests.support.cli import dshw, dshw_json
from tests.support.kobold import picture, refusal, soon
from tests.support.llama import PROJECTOR, VISION_MODEL, llama_server

pytestmark = pytest.mark.anyio

PLAIN = Sampling()
PELICAN = "The code word is PELICAN." + " This line is filler." * 32
HELLO = Picture("hello.png", picture())


def external(rig, **settings):
    rig.start_external()
    return rig.server(exe_path=None, **settings)


async def begun(server, prompt):
    """A job that has written its first token."""
    writing = asyncio.Event()
    task = asyncio.create_task(tasks.run(server, prompt, PLAIN, on_delta=lambda _: writing.set()))
    await asyncio.wait_for(writing.wait(), 60)
    return task


async def queued(rig, server, prompt):
    before = rig.perf()["queue"]
    task = asyncio.create_task(tasks.run(server, prompt, PLAIN))
    await soon(lambda: rig.perf()["queue"] > before)
    return task


@pytest.mark.parametrize("model", [{}, {"old": True}])
async def test_the_prompt_is_never_cut(rig, model):
    rig.set_model(**model)
    async with external(rig) as server:
        answer = await tasks.run(server, PELICAN, Sampling(max_tokens=8192))
        assert ("PELICAN" in answer.text, answer.prompt_tokens, answer.truncated) == (True, 175, False)
        error = await refusal(tasks.run(server, PELICAN * 4, PLAIN))
    assert (error.code, error.problem.params["context"]) == ("CONTEXT_WINDOW_EXCEEDED", 512)
    assert len(rig.calls("completions")) == 1


@given(st.integers(1, 10**6), st.integers(64, 10**6), st.floats(0, 1), st.booleans())
def test_max_tokens_leaves_the_prompt_whole(wanted, context, share, has_images):
    counted = int(share * (context - 2))
    capped = checks.capped_max_tokens(wanted, counted, context, has_images)
    assert 1 <= capped <= wanted
    assert counted + capped < context
    assert capped >= min(wanted, (context - counted) // 2)


async def test_why_an_answer_ended(rig):
    async with external(rig) as server:
        stopped = await tasks.run(server, "#say one two three", Sampling(stop=("three",)))
        assert (stopped.text, stopped.truncated) == ("one two", False)
        cut = await tasks.run(server, "#write 9", Sampling(max_tokens=2))
        assert (cut.text, cut.truncated, cut.warnings[0].code) == (" word word", True, "truncated")
        assert (await refusal(tasks.run(server, "#say", PLAIN))).code == "EMPTY_RESPONSE"
        assert (await refusal(tasks.run(server, " \n", PLAIN))).code == "INVALID_REQUEST"

        job = await begun(server, "#hold")
        rig.request("/api/extra/abort", {})  # another client's
        assert (await refusal(job)).code == "ABORTED"


async def test_a_stop_sequence_is_not_taken_for_an_abort_when_the_next_job_has_begun(rig):
    async with external(rig) as server:
        blocker = await begun(server, "#hold")
        stopped = asyncio.create_task(tasks.run(server, "#say one two", Sampling(stop=("two",))))
        await soon(lambda: rig.perf()["queue"])
        following = await queued(rig, server, "#hold")
        blocker.cancel()
        assert (await stopped).text == "one"
        following.cancel()
        await asyncio.wait([blocker, following])


async def test_thinking_is_kept_apart(rig):
    async with external(rig) as server:
        answer = await tasks.run(server, "#say <think>hm</think> yes", PLAIN)
        assert (answer.text, answer.reasoning) == ("yes", "hm")
        error = await refusal(tasks.run(server, "#say <think>hm hm hm hm", Sampling(max_tokens=5)))
        assert (error.code, "max_tokens" in str(error)) == ("EMPTY_RESPONSE", True)


async def test_an_unknown_chat_template_comes_with_a_warning(rig):
    rig.set_model(unknown_template=True)
    async with rig.server() as server:
        assert [warning.code for warning in (await tasks.run(server, "hi", PLAIN)).warnings] == ["unknown_template"]


async def test_logprobs_are_asked_for_without_sampling_filters(rig):
    async with external(rig) as server:
        await LocalModel(server).chat(Chat((ChatMessage("user", "hi"),), temperature=0, top_logprobs=20))
    [sent] = rig.calls("completions")
    assert (sent["temperature"], sent["top_k"], sent["top_p"], sent["logprobs"]) == (1, 0, 1, True)


async def test_cancelling_aborts_our_own_job_and_no_other(rig):
    async with external(rig) as server:
        first = await begun(server, "#hold")
        second, third = await queued(rig, server, "#hold"), await queued(rig, server, "#say third")
        status = await Monitor(server).look()
        assert (status.state, status.queue, [job.running for job in status.jobs]) == ("busy", 2, [True] * 3)
        second.cancel()
        await asyncio.wait([second])
        assert not first.done()
        server.records.cancel(status.jobs[-1].key)  # as the pane does, from another process
        assert (await refusal(first)).code == "ABORTED"
        assert (await third).text == "third"
    keys = [sent["genkey"] for sent in rig.calls("completions")]
    assert rig.calls("abort") == [{"genkey": keys[1]}, {"genkey": keys[0]}]


def test_ctrl_c_aborts_the_job(rig):
    rig.start_external()
    command = [sys.executable, "-m", "dshw_tui", "kobold", "run", "#hold", "--base-url", rig.url]
    with subprocess.Popen(command) as process:
        [sent] = until(lambda: rig.calls("completions"))
        process.send_signal(signal.SIGINT)
    assert (process.returncode, rig.calls("abort")) == (130, [{"genkey": sent["genkey"]}])


async def test_a_full_queue(rig):
    rig.set_kcpps(multiuser=1, contextsize=8192)
    async with external(rig) as server:
        job = await begun(server, "#hold")
        assert (await refusal(tasks.run(server, "hi", PLAIN))).code == "busy"
        patient = asyncio.create_task(tasks.run(server, "#say at last", PLAIN))
        await soon(lambda: len(rig.calls("completions")) > 5)
        job.cancel()
        assert (await patient).text == "at last"


async def test_a_hung_server_of_ours_is_replaced(rig):
    async with rig.server(stall_s=1) as server:
        assert (await refusal(tasks.run(server, "#wedge", PLAIN))).code == "stalled"
        assert not rig.processes()
    async with rig.server() as server:
        assert (await tasks.run(server, "#say again", PLAIN)).text == "again"


async def test_a_hung_external_server_is_reported_and_left_alone(rig):
    async with external(rig, stall_s=1) as server:
        assert (await refusal(tasks.run(server, "#wedge", PLAIN))).code == "stalled"
        assert (await Monitor(server).look()).state == "stalled"
        assert (await refusal(tasks.run(server, "queued behind it", PLAIN))).code == "stalled"
    assert rig.request("/ping").json() == {"status": "healthy"}


async def test_waiting_behind_a_job_that_advances_is_not_a_stall(rig):
    rig.set_model(token_s=0.05)
    async with external(rig, stall_s=2) as server:
        long = await begun(server, "#write 80")
        assert (await tasks.run(server, "#say next", PLAIN)).text == "next"
        assert (await long).completion_tokens == 80


async def test_reading_a_long_prompt_in_silence_is_not_a_stall(rig):
    async with rig.server(stall_s=2) as server:
        assert (await tasks.run(server, "#read 4 #say done", PLAIN)).text == "done"


async def test_a_job_that_outlasts_its_time_is_aborted(rig):
    async with external(rig, timeout_s=0.5) as server:
        assert (await refusal(tasks.run(server, "#hold", PLAIN))).code == "TIMEOUT"
    assert len(rig.calls("abort")) == 1


async def test_the_record_of_a_job_holds_no_secret(rig, tmp_path):
    secret = "sk-" + "a1" * 16
    async with external(rig) as server:
        await tasks.run(server, f"Translate {secret}", PLAIN)
        assert server.records.jobs()[0].label == "Translate [REDACTED]"
    assert not any(secret.encode() in path.read_bytes() for path in (tmp_path / "state").glob("kobold.sqlite*"))


async def test_vision_needs_a_projector(rig):
    async with external(rig) as server:
        assert (await refusal(tasks.vision(server, [HELLO], PLAIN))).code == "no_vision"
    assert not rig.calls("completions")


async def test_an_image_that_the_server_drops_or_cuts_is_an_error(rig):
    rig.set_kcpps(mmproj=rig.projector)
    async with rig.server() as server:
        assert (await refusal(tasks.vision(server, [HELLO] * 3, PLAIN))).code == "CONTEXT_WINDOW_EXCEEDED"
        rig.set_model(blind=True)
        await server.restart()
        assert (await refusal(tasks.vision(server, [HELLO], PLAIN))).code == "image_dropped"


async def test_a_server_restarted_with_other_settings_is_not_taken_for_the_old_one(rig):
    rig.set_kcpps(mmproj=rig.projector)
    first = rig.start_external()
    async with rig.server(exe_path=None) as server:
        assert (await tasks.vision(server, [HELLO], PLAIN)).images == 1
        first.kill()
        first.wait()
        rig.set_kcpps()
        rig.start_external()
        assert (await refusal(tasks.vision(server, [HELLO], PLAIN))).code == "no_vision"


async def test_modes_and_counts(rig):
    rig.set_kcpps(mmproj=rig.projector, contextsize=4096)
    webp = Picture("named.png", picture("WEBP"))
    async with external(rig) as server:
        assert (await tasks.vision(server, [HELLO, webp], PLAIN, "compare")).images == 2
        await tasks.vision(server, [HELLO], PLAIN, "ocr", prompt=" ")
        await tasks.vision(server, [HELLO], PLAIN, prompt="Which colour?")
        for pictures, mode in (([HELLO], "compare"), ([HELLO] * 5, "compare"), ([], "ocr")):
            assert (await refusal(tasks.vision(server, pictures, PLAIN, mode))).code == "INVALID_REQUEST"
        assert (await refusal(tasks.vision(server, [Picture("x.png", b"no")], PLAIN))).code == "bad_image"
    sent = [call["messages"][0]["content"] for call in rig.calls("completions")]
    assert [parts[0]["text"] for parts in sent] == [tasks.TEMPLATES["compare"], tasks.TEMPLATES["ocr"], "Which colour?"]
    assert [part["image_url"]["url"][:14] for part in sent[0][1:]] == ["data:image/png"] * 2


async def test_two_images_near_the_limit_still_fit_in_one_request(rig):
    rig.set_kcpps(mmproj=rig.projector, contextsize=4096)
    noise = io.BytesIO()
    Image.frombytes("RGB", (2500, 2500), random.Random(1).randbytes(18_750_000)).save(noise, "PNG", compress_level=0)
    async with external(rig) as server:
        assert (await tasks.vision(server, [Picture("big.png", noise.getvalue())] * 2, PLAIN, "compare")).images == 2


def test_images_from_files_and_urls(rig, tmp_path):
    rig.set_kcpps(mmproj=rig.projector, contextsize=4096)
    rig.start_external()
    rig.configure(exe_path=None)
    (file := tmp_path / "图 1.bmp").write_bytes(picture("BMP"))
    data_url = "data:image/gif;base64," + base64.encodebytes(picture("GIF")).decode()
    with canned(Answer(b"", 302, {"location": "/moved"}), Answer(picture("JPEG")), Answer(b"", 404)) as web:
        answer = dshw_json("kobold", "vision", file, f"{web.url}/a.jpg", data_url, "--mode", "compare")
        assert (answer["images"], [path for path, *_ in web.requests]) == (3, ["/a.jpg", "/moved"])
        assert "HTTP 404" in dshw("kobold", "vision", web.url).stderr
    os.mkfifo(pipe := tmp_path / "pipe.png")
    for source, code in ((pipe, "unreadable_file"), ("gone.png", "unreadable_file"), ("data:,?", "bad_image_url")):
        assert dshw_json("kobold", "vision", source, code=1)["error"]["code"] == code


def test_the_command_keeps_escape_sequences_off_the_terminal(rig):
    rig.start_external()
    done = dshw("kobold", "run", "-", "--system", "Be brief.", "--base-url", rig.url, input="#say 你好\x1b]0;x")
    assert (done.stdout, "koboldcpp/tiny" in done.stderr) == ("你好␛]0;x\n", True)
    assert rig.calls("completions")[0]["messages"][0] == {"role": "system", "content": "Be brief."}


def test_another_openai_server():
    said = {"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]}
    with canned(Answer(b"", 404), Answer(b"", 404), Answer({"data": [{"id": "qwen"}]}), Answer(said)) as other:
        answer = dshw_json("kobold", "run", "hi", "--base-url", other.url)
    assert (answer["text"], answer["model"], answer["usage"]) == ("hi", "qwen", None)
    assert other.requests[-1][2]["model"] == "qwen"


def test_a_real_text_model(llama, tmp_path):
    url = ("--base-url", llama)
    answer = dshw_json("kobold", "run", "What is the capital of France?", "--temperature=0", "--stop=.", *url)
    assert ("Paris" in answer["text"], answer["truncated"], answer["usage"]["prompt_tokens"]) == (True, False, 37)
    status = dshw_json("kobold", "status", *url)
    assert (status["owned"], status["model"], status["context_size"]) == (False, "smollm2-135m.gguf", 4096)
    (file := tmp_path / "hello.png").write_bytes(HELLO.data)
    for command, code in (
        (("run", "filler " * 5000), "CONTEXT_WINDOW_EXCEEDED"),
        (("vision", file), "no_vision"),
        (("stop",), "not_ours"),
    ):
        assert dshw_json("kobold", *command, *url, code=1)["error"]["code"] == code


def test_a_real_vision_model_reads_a_webp(tmp_path, write_config):
    (file := tmp_path / "hello.webp").write_bytes(picture("WEBP"))
    write_config("kobold: {stall_s: 600}")
    with llama_server("--mmproj", PROJECTOR, model=VISION_MODEL) as url:
        answer = dshw_json("kobold", "vision", file, "--mode=ocr", "--max-tokens=24", "--base-url", url, timeout=600)
    assert "HELLO 42" in answer["text"]
