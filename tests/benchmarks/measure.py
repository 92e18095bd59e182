"""Ways to time whole processes, and the form that results take."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

DSHW = str(Path(sys.executable).with_name("dshw"))
ROUNDS = 5


@dataclass
class Result:
    job: str
    value: float
    unit: str
    required: float | None = None  # the most that `value` may be
    detail: str = ""
    at_least: bool = False  # `required` is the least instead

    @property
    def missed(self):
        if self.required is None:
            return False
        return self.value < self.required if self.at_least else self.value > self.required


def ratio(job, seconds, baseline, unit, required):
    return Result(job, seconds / baseline, unit, required, f"{seconds * 1000:.1f} ms against {baseline * 1000:.1f} ms")


def medians(*jobs, rounds=ROUNDS):
    """Run the jobs in turn, so that a change in the machine's load falls on all alike. Each returns its seconds."""
    return [statistics.median(times) for times in zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)]


def wall_time(*command):
    """The seconds that a command takes. What it says is shown only if it fails."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        sys.stderr.buffer.write(done.stderr)
        done.check_returncode()
    return time.perf_counter() - start


def peak_megabytes(*command):
    """The resident memory of the process and its children together, sampled every 5 ms."""
    process, peak = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.005)
    return peak / 1e6


class Terminal:
    """A program on a pseudo-terminal of 160 by 45."""

    def __init__(self, *command):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        self._seen = b""
        self._mark = time.perf_counter()
        env = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = psutil.Popen(list(map(str, command)), stdin=slave, stdout=slave, stderr=slave, env=env)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()
        os.close(self._master)

    def mark(self):
        """Forget what has been drawn, and start the clock again."""
        self.drain(0)
        self._seen, self._mark = b"", time.perf_counter()

    def until(self, text=""):
        """Seconds from the start or the last mark until `text`, or anything at all, has been drawn."""
        deadline = time.monotonic() + 120  # not reset by output: a clock on screen never stops ticking
        while not self._seen or text.encode() not in self._seen:
            if not select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise TimeoutError(text)
            self._seen += os.read(self._master, 1 << 16)
        return time.perf_counter() - self._mark

    def drain(self, quiet_s):
        while select.select([self._master], [], [], quiet_s)[0]:
            os.read(self._master, 1 << 16)

    def press(self, keys):
        self.mark()
        os.write(self._master, keys.encode())

    @property
    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])

    def cpu_share(self, seconds):
        before, deadline = self.cpu_seconds, time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(0.1)
            self.drain(0)
        return (self.cpu_seconds - before) / seconds
