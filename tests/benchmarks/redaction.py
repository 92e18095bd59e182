"""The redactor against that of 0.1.0, on input made to be slow, and on code that it should leave alone."""

import json
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from dshw.redaction import Memory, Redactor, StreamRedactor
from tests.benchmarks.measure import Result, medians, ratio
from tests.support.paths import ROOT

RELEASE = "1d83162"  # 0.1.0
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
TIMER = """
import importlib, json, sys, time
values, redactor = json.load(open(sys.argv[1])), importlib.import_module(sys.argv[2]).Redactor()
start = time.process_time()
for value in values:
    redactor.value(value)
print(time.process_time() - start)
"""
# Each is repeated to make a text. `#` stands for a number that differs each time.
HOSTILE = [
    *("a", "\\", '"', "\\n", '"\\n', "\x1b[", "%3D", "密码", "密码是", "key", "key ", "key=", 'key="a', "token:\n"),
    *("password ", "password=", "password:\n ", "user,password\n", "a,password#\n", "name: TOKEN\n", "secrets: ["),
    *("://a:", "eyJ", "sk-", "-eyJaaaaaaaaaaaa", "curl ", "echo ", "machine a ", "cookie: a=", "login a ", ":5432:a"),
    *("kind: Secret\n", '"kind": "Secret"', "-----BEGIN PRIVATE KEY-----", "insert into a (pass) values (", "bearer "),
    *('"kty"', "${PASSWORD:", "key  a", "admin/", "create secret ", '"random_password"', "密码（", "echo a > "),
    *("DB_PASSWORD=Kfo7wm#\n", "TOKEN=aaaaaaaaKfo7#-\n", "[REDACTED].Xk9Bn4", "Zq8x3Lm9" * 8 + "\n"),
]


def run(folder):
    yield against_the_release(folder)
    slowest = max((growth(Redactor().text, unit), unit) for unit in HOSTILE)
    yield Result("redacting hostile text, against a tenth of it", slowest[0], "×", 15, f"worst: {slowest[1]!r}")
    yield Result("  a streamed text", growth(stream, "Line # holds no TOKEN.\n"), "×", 15)
    yield changed_lines("lines changed in Python's standard library", python_files())
    if package := os.environ.get("DSHW_BENCHMARK_JS"):  # the folder of a large package, such as `typescript`
        yield changed_lines(f"  in {Path(package).name}", Path(package).rglob("*.js"))


def python_files():
    return sorted(path for path in STANDARD_LIBRARY.rglob("*.py") if "site-packages" not in path.parts)


def against_the_release(folder, files=600):
    """On tool results as a request holds them: the start of source files, and the pages of the manual."""
    (old := folder / "release").mkdir(exist_ok=True)
    archive = subprocess.run(["git", "archive", RELEASE, "core"], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    paths = [*python_files()[::3][:files], *(ROOT / "docs").rglob("*.md")]
    texts = [path.read_text("utf-8", "replace")[:20_000] for path in paths]
    messages = [{"role": "tool", "content": [{"type": "text", "text": text}], "isError": False} for text in texts]
    (values := folder / "messages.json").write_text(json.dumps(messages))

    def seconds(root, module):
        return float(subprocess.check_output([sys.executable, "-c", TIMER, values, module], cwd=root / "core"))

    now, then = medians(lambda: seconds(ROOT, "dshw.redaction"), lambda: seconds(old, "dshw.base.redaction"), rounds=3)
    return ratio("redacting tool results", now, then, "× 0.1.0", 0.5)


def growth(redact, unit, length=200_000):
    def seconds(size):
        text = "".join(unit.replace("#", str(number)) for number in range(size // len(unit)))
        start = time.process_time()
        redact(text)
        return time.process_time() - start

    whole, tenth = medians(lambda: seconds(length), lambda: seconds(length // 10), rounds=3)
    return whole / tenth


def stream(text):
    streaming = StreamRedactor(Redactor().remembering(Memory()))
    for start in range(0, len(text), 200):
        streaming.feed(text[start : start + 200])
        streaming.shown()


def changed_lines(job, paths):
    lines = changed = 0
    for path in paths:
        text = path.read_text("utf-8", "replace")
        kept = set(Redactor().text(text).split("\n"))
        lines, changed = lines + text.count("\n"), changed + sum(line not in kept for line in text.split("\n"))
    return Result(job, 10_000 * changed / lines, "in 10,000", 1, f"{changed} of {lines:,}")
