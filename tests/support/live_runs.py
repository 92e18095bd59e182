"""Made-up live runs: logs that grow while their lock is held, and a stand-in for what a harness says of them."""

import json
import os
from contextlib import ExitStack, closing

from dshw.live import runs
from dshw.live.store import ControlStore
from dshw.sessions.dsh.writer import frame
from dshw.sessions.locks import holding
from dshw_tui.demo.writer import Call
from tests.support.logs import append, writer


class LiveHome(ExitStack):
    def __init__(self, home):
        super().__init__()
        self.home, self._written = home, {}
        self._store = self.enter_context(closing(ControlStore(home)))

    def begin(self, name, ago_ms=60_000, **options):
        """A titled session whose turn is open. Nothing is written until `save`."""
        log = writer(name, ago_ms=ago_ms, **options)
        log.title(name)
        log.turn(f"Prompt of {name}")
        return log

    def save(self, log):
        """Writes what is new in the log, and holds its lock."""
        folder = log.folder(self.home)
        if log.id in self._written:
            append(next(folder.glob("*.zstd")), frame(log.records[self._written[log.id] :]))
        else:
            folder.mkdir(parents=True)
            self.enter_context(holding(folder))
            log.save(self.home)
        self._written[log.id] = len(log.records)
        return log

    def working(self, name, command="make", **options):
        return self.save(calling(self.begin(name, **options), bash(command)))

    def waiting(self, name, command="deploy", **options):
        return self.save(calling(self.begin(name, **options), needing_approval(command)))

    def looping(self, name, **options):
        log = self.begin(name, **options)
        for _ in range(6):
            log.step("", bash("curl localhost", "refused"))
        log.begin_step()
        return self.save(log)

    def asking(self, name, words="I found two databases. Which one should I migrate?", **options):
        log = self.begin(name, **options)
        log.step(words)
        return self.save(log)

    def publish(self, *states, receipts=None):
        self._store.publish(os.getpid(), states, receipts)

    def take_orders(self, *states, receipt=""):
        """Returns the new orders. If there are any, `states` are published with their receipts."""
        orders = self._store.take_orders(os.getpid())
        if orders:
            self.publish(*states, receipts=dict.fromkeys(orders, receipt))
        return [order for order in orders.values() if order.action != "sync"]


def bash(command, output=""):
    return Call("bash", {"command": command}, output)


def needing_approval(command):
    return Call("bash", {"command": command, "justification": "It needs the network"}, approval=(0, None))


def todos(*statuses):
    items = [{"content": f"Task {number}", "status": status} for number, status in enumerate(statuses, 1)]
    return Call("todo_write", {"todos": items})


def calling(log, call):
    """Leaves the log in the middle of a call."""
    log.begin_step()
    log.answer("", call)
    (log.run if call.approval else log.start)(call)
    return log


def held_call(id, tool, verdict=None, matched=False, **arguments):
    written = json.dumps(arguments, ensure_ascii=False)
    return runs.RunCall(id=id, tool=tool, arguments=written, verdict=verdict, matched=matched)


def stands(log, id, kind, **facts):
    """What a harness says of a run that waits for one thing."""
    pending = runs.Pending(**{"id": id, "session": log.id, "kind": kind, "since_ms": log.time_ms, **facts})
    return runs.Run(session=log.id, state="paused" if pending.is_hold else "waiting", pending=(pending,))
