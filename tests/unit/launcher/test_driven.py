"""Following a launched harness by its driver's report."""

import asyncio

from dshw.launcher.driven import DrivenHarness
from dshw.launcher.processes import ProcessResult


def test_a_message_is_given_once_and_only_when_its_line_is_finished(tmp_path):
    report, go_on = tmp_path / "report.jsonl", asyncio.Event()
    report.write_bytes(b'"from an earlier start"\n')

    async def launch():
        with report.open("ab", buffering=0) as file:
            file.write('"一"\n"t'.encode())
            await go_on.wait()
            file.write(b'wo"\n"cut sh')
        return ProcessResult(3, "")

    async def follow():
        async with DrivenHarness(launch, report, str) as harness:
            assert (await harness.poll(0), await harness.poll(0), harness.result) == (["一"], [], None)
            go_on.set()
            assert (await harness.poll(60), harness.result.code) == (["two"], 3)

    asyncio.run(follow())


def test_the_end_of_the_block_stops_the_harness(tmp_path):
    stopped = []

    async def launch():
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    async def follow():
        async with DrivenHarness(launch, tmp_path / "report.jsonl", str) as harness:
            await harness.poll(0)
        assert (stopped, harness.result, harness.has_reported) == ([True], None, False)

    asyncio.run(follow())
