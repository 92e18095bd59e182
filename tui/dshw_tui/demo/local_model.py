"""The demo's local model. There is no server: its jobs are written straight into a store."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from msgspec.structs import replace

from dshw.kobold.api import Info
from dshw.kobold.status import Status
from dshw.kobold.store import ServerJob, ServerStore, new_job
from dshw.kobold.tasks import LocalAnswer
from dshw.llm.chat import Delta, OnDelta
from dshw_tui.demo.cues import Cue

LOG = ["Scripted for the demo: no server wrote this.", "Loading qwen3-vl-8b.gguf", "Load Text Model OK: True"]

_INFO = Info("koboldcpp", "qwen3-vl-8b (scripted)", 16_384, vision=True)
_REPLY = "This answer is scripted. With a server of your own, its model would answer here, word by word."
_READING_MS, _TICK_MS = 900, 400
_WORD_S = 0.06


@contextmanager
def open_ledger() -> Iterator[ServerStore]:
    store = ServerStore("demo")
    with closing(store.store):
        yield store


def finished_job(label: str, began_ms: int, took_ms: int, tokens: int, images: int = 0) -> ServerJob:
    return replace(
        new_job(label, images),
        began_at=began_ms / 1000,
        ended_at=(began_ms + took_ms) / 1000,
        output_tokens=tokens,
        tokens_per_s=1000 * tokens / (took_ms - _READING_MS),
    )


def past_jobs(now_ms: int) -> Iterator[ServerJob]:
    yield finished_job("把这 40 条读者留言按主题分类", now_ms - 2_700_000, 14_800, 512)
    yield finished_job("Copy out the text in the image", now_ms - 1_500_000, 6_100, 148, images=1)
    yield replace(finished_job("Sum up logger.log", now_ms - 600_000, 6_600, 256), truncated=True)


def job_cues(store: ServerStore, job: ServerJob) -> Iterator[Cue]:
    """Yield the cues that take a job from waiting to finished."""
    assert job.ended_at is not None
    assert job.tokens_per_s is not None
    began_ms, ended_ms = round(job.began_at * 1000), round(job.ended_at * 1000)
    for time_ms in range(began_ms, ended_ms, _TICK_MS):
        tokens = int(max(0, time_ms - began_ms - _READING_MS) * job.tokens_per_s / 1000)
        yield Cue(time_ms, partial(store.save, replace(job, ended_at=None, output_tokens=tokens)))
    yield Cue(ended_ms, partial(store.save, job))


def status(store: ServerStore) -> Status:
    jobs = store.jobs()
    return Status(
        state="busy" if any(job.running for job in jobs) else "ready",
        owned=True,
        info=_INFO,
        queue=0,
        tokens_per_s=jobs[0].tokens_per_s if jobs else None,
        memory_bytes=6_100_000_000,
        jobs=jobs,
    )


def answer(prompt: str, on_delta: OnDelta) -> LocalAnswer:
    words = re.findall(r"\S+ ?", _REPLY)
    for word in words:
        time.sleep(_WORD_S)
        on_delta(Delta(text=word))
    return LocalAnswer(
        text=_REPLY,
        model=str(_INFO.model),
        prompt_tokens=len(prompt) // 4,
        completion_tokens=len(words),
        elapsed_ms=round(1000 * _WORD_S * len(words)),
    )
