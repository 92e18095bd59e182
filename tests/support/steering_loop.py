"""The real gates, steward and stores around a log that the test writes and a judge in this process."""

from contextlib import asynccontextmanager

import msgspec

from dshw.extension.hooks import BeforeStop, BeforeTool, HookResult
from dshw.judge.store import JudgeStore
from dshw.sessions.dsh.writer import frame
from dshw.settings import Config
from dshw.steering.gates import Gates
from dshw.steering.review_runner import ReviewRunner
from dshw.steering.store import ReviewStore
from dshw_tui.demo.writer import Call
from tests.support.judging import judge
from tests.support.logs import writer
from tests.support.steering import by_proof, story


def edit(name="a.py"):
    return Call("write", {"file_path": name, "content": "x"}, "ok")


def bash(command, output="ok"):
    return Call("bash", {"command": command}, output)


def todos(*statuses):
    return Call(
        "todo_write", {"todos": [{"content": f"item {at}", "status": each} for at, each in enumerate(statuses)]}
    )


class Loop:
    def __init__(self, home, answer=by_proof, judging=None, name="test", **steering):
        settings = {
            "judge": {"models": [{"via": "session"}], "cache": False} | (judging or {}),
            "steering": {"mode": "smart"} | steering,
        }
        self.home, self.config, self.log = home, msgspec.convert(settings, Config), writer(name)
        self.judge, self.tasks, self._written = judge(answer), 0, 0
        self.restart()
        self.task("Fix it.")

    def restart(self):
        """As a new worker, which has only the stores."""
        self.ledger = ReviewStore(self.home)
        self.steward = ReviewRunner(self.home, self.config, self.ledger, JudgeStore())
        self.steward.judges = self._judges
        self.gates = Gates(self.steward)

    def task(self, prompt):
        self.tasks += 1
        self.log.turn(prompt)

    def do(self, *calls):
        self.log.step("", *calls)

    async def stop(self, words="Done.", **standing):
        self.log.begin_step()
        self.log.answer(words)
        return await self.gates.before_stop(BeforeStop(**self.place, **standing), self._bridge) or HookResult()

    async def hold(self, tool, **arguments):
        self.do(Call("read", {"file_path": "a.py"}, "x"))
        gate = self.gates.before_plan if tool == "exit_plan_mode" else self.gates.before_team_update
        return await gate(BeforeTool(**self.place, tool=tool, arguments=arguments), self._bridge) or HookResult()

    @property
    def place(self):
        return {"session": self.log.id, "task_id": f"task {self.tasks}"} | self.log.place

    @property
    def cycles(self):
        return self.ledger.reviews(self.log.id)

    @property
    def story(self):
        return story(self.cycles)

    @property
    def prompts(self):
        return [chat.messages[0].text for chat in self.judge.model.chats]

    @asynccontextmanager
    async def _judges(self, _):
        yield [self.judge]

    async def _bridge(self, method, _):
        if method == "teamTask":
            return {"subject": "Parser", "description": "Write it.", "status": "in_progress"}
        self.flush()
        return self.log.records[-1]["seq"]

    def flush(self):
        """Appends to the log, as the harness does."""
        if self._written:
            with self.path.open("ab") as file:
                file.write(frame(self.log.records[self._written :]))
        else:
            self.path = self.log.save(self.home)
        self._written = len(self.log.records)
