"""Write a large synthetic harness home (format v4) for benchmarks.

    python big_home.py long HOME [--scale 10]    one session of 10,000 steps
    python big_home.py many HOME [--scale 10]    1,000 sessions in 40 workspaces over 90 days

Event shapes and framing follow logs of harness 0.2.1. Tool output is cut from the
running Python's standard library, so it compresses and indexes like real code.
Every 100th session (or every 1,000th step of the long one) has a tool result that
holds NEEDLE. Needs `zstandard`.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sysconfig
import uuid
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]
NEEDLE = "quokka_ledger 对账"
START_MS = 1_790_000_000_000
ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
PROMPTS = ("Fix the failure in {}", "Explain what {} does", "给 {} 补上单元测试", "重构 {} 并检查性能")
TOOLS = ("read", "read", "bash", "bash", "grep", "edit")


class Writer:
    """Builds one session log, a frame per flush."""

    def __init__(self, rng: random.Random, source: str, cwd: str, time: int) -> None:
        self.rng, self.source, self.time = rng, source, time
        self.id = f"session-{self._uuid()}"
        self._zstd = zstandard.ZstdCompressor(write_checksum=True, write_content_size=False)
        self.frames: list[bytes] = []
        self.seq = self._context = 0
        header = {"type": "session", "version": 4, "id": self.id, "createdAt": time, "cwd": cwd}
        self._rows: list[Json] = [header | {"isSeeded": False, "delegationDepth": 0}]
        self._flush()

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def _text(self, typical: int) -> str:
        size = min(50_000, int(self.rng.lognormvariate(0, 1) * typical) + 8)
        start = self.rng.randrange(len(self.source) - size)
        return self.source[start : start + size]

    def _flush(self) -> None:
        lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in self._rows)
        self.frames.append(self._zstd.compress("".join(lines).encode()))
        self._rows = []

    def _emit(self, kind: str, data: Json, after_ms: int = 1, **envelope: Any) -> int:
        self.time += after_ms
        self._rows.append({"type": kind, "seq": self.seq, "time": self.time, "data": data, **envelope})
        self.seq += 1
        return self.seq - 1

    def turn(self, turn: int, steps: int, needle: bool) -> None:
        name = self.rng.choice(re.findall(r"[a-z_]{6,}", self._text(400)) or ["main"])
        prompt = self.rng.choice(PROMPTS).format(name)
        self._emit("turn/start", {"turn": turn}, self.rng.randrange(5_000, 300_000))
        for step in range(1, steps + 1):
            place = {"turn": turn, "step": step}
            self._emit("step/start", place, 20)
            if step == 1:
                self._prompt(place, prompt)
            self._flush()
            for call in self._answer(place, 0 if step == steps else self.rng.choice((1, 1, 1, 2, 3))):
                self._run(place, call, needle)
                needle = False
            self._emit("step/end", place)
        self._emit("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
        self._flush()

    def _prompt(self, place: Json, prompt: str) -> None:
        first = place["turn"] == 1
        if first:
            content = [{"type": "text", "text": self.source[:2_500]}]
            message = {"role": "system", "content": content, "source": {"kind": "system-prompt"}, "id": self._uuid()}
            self._emit("system/message", place | {"message": message}, surfaceOp="append")
        message = {"content": [{"type": "text", "text": prompt}], "source": {"kind": "user"}, "role": "user"}
        seq = self._emit("user/message", message | {"id": self._uuid()}, surfaceOp="append")
        if first:
            names = [*sorted(set(TOOLS)), *(f"tool_{n}" for n in range(16))]
            tools = [
                {"name": name, "description": self.source[900 * n : 900 * n + 900], "parameters": {"type": "object"}}
                for n, name in enumerate(names)
            ]
            self._emit("request/header", {"header": {"config": ROUTE, "tools": tools}, "reason": "initial"})
            self._emit("request/context", ROUTE | {"contextWindow": 1_000_000})
            self._emit("session/title", {"title": prompt, "messageSeqs": [seq], "source": {"kind": "fallback"}})

    def _call(self) -> Json:
        name = self.rng.choice(TOOLS)
        path = f"src/module_{self.rng.randrange(300)}.py"
        arguments = {
            "read": {"file_path": path},
            "bash": {"description": "Run the tests", "command": f"python -m pytest {path}"},
            "grep": {"pattern": self._text(6), "path": "src"},
            "edit": {"file_path": path, "old_string": self._text(60), "new_string": self._text(60)},
        }[name]
        call_id = f"call_{self.rng.getrandbits(96):024x}"
        return {"type": "tool-call", "id": call_id, "name": name, "arguments": json.dumps(arguments)}

    def _answer(self, place: Json, call_count: int) -> list[Json]:
        calls = [self._call() for _ in range(call_count)]
        blocks = [{"type": "reasoning", "text": self._text(250)}, {"type": "text", "text": self._text(80)}, *calls]
        self.time += self.rng.randrange(300, 2_500)
        stream: list[Json] = []
        output = 0
        for index, block in enumerate(blocks):
            pieces = re.findall(r"\s*\S{1,5}|\s+", block.get("text") or block["arguments"])
            gaps = self.rng.choices(range(25), k=len(pieces) - 1)
            run = {"type": f"{block['type']}-chunks", "time0": self.time, "index": index, "dt": gaps}
            run |= {"texts": pieces} if "text" in block else {"id": block["id"], "name": block["name"], "args": pieces}
            opening = {"type": "block-start", "index": index, "blockType": block["type"]}
            stream += [{"type": "chunk", "time": self.time, "chunk": opening}, run]
            self.time += sum(gaps)
            stream.append(
                {"type": "chunk", "time": self.time, "chunk": {"type": "block-end", "index": index, "block": block}}
            )
            output += len(pieces)
        fresh = self.rng.randrange(100, 1_500)
        usage = {"inputTokens": fresh, "outputTokens": output, "cacheReadTokens": self._context}
        self._context = (self._context + fresh + output) % 800_000
        finish = {"type": "finish", "reason": {"kind": "tool-calls" if calls else "stop"}}
        stream += [
            {"type": "chunk", "time": self.time, "chunk": c} for c in ({"type": "usage", "usage": usage}, finish)
        ]
        message = {"role": "assistant", "content": blocks, "source": {"kind": "model", **ROUTE}, "id": self._uuid()}
        self._emit(
            "assistant/message", place | {"message": message, "usage": usage, "stream": stream}, surfaceOp="append"
        )
        return calls

    def _run(self, place: Json, call: Json, needle: bool) -> None:
        seq = self._emit(
            "tool/call", place | {"callId": call["id"], "name": call["name"], "arguments": call["arguments"]}
        )
        self._flush()
        message = {
            "role": "tool",
            "source": {"kind": "tool", "callId": call["id"]},
            "toolCallId": call["id"],
            "content": [{"type": "text", "text": self._text(1_000) + (f"\n{NEEDLE}\n" if needle else "")}],
            "isError": self.rng.random() < 0.03,
            "id": self._uuid(),
        }
        took = self.rng.randrange(200, 9_000) if call["name"] == "bash" else self.rng.randrange(5, 80)
        self._emit("tool/result", place | {"message": message}, took, sourceEventSeqs=[seq], surfaceOp="append")


def sample_text() -> str:
    return "".join(path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))


def write_home(shape: str, home: Path, scale: float = 1) -> None:
    source, rng = sample_text(), random.Random(1)
    for number in range(1 if shape == "long" else int(1_000 * scale)):
        project = f"project-{number % 40}"
        writer = Writer(rng, source, f"/srv/demo/{project}", START_MS + rng.randrange(90 * 86_400_000))
        if shape == "long":
            for turn in range(int(500 * scale)):
                writer.turn(turn + 1, 20, needle=turn % 50 == 0)
        else:
            for turn in range(rng.randrange(1, 6)):
                writer.turn(turn + 1, rng.randrange(2, 19), needle=turn == 0 and number % 100 == 0)
        folder = home / "sessions" / f"--srv-demo-{project}--" / writer.id
        folder.mkdir(parents=True)
        (folder / "session.v4.jsonl.zstd").write_bytes(b"".join(writer.frames))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a large synthetic harness home.")
    parser.add_argument("shape", choices=("long", "many"))
    parser.add_argument("home", type=Path)
    parser.add_argument("--scale", type=float, default=1)
    args = parser.parse_args()
    write_home(args.shape, args.home, args.scale)
