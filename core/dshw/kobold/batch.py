"""Runs one prompt over many inputs. Each answer is saved, so running the batch again resumes it."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, UsageError
from dshw.base.files import as_text, read_start
from dshw.base.limits import IMAGE_BYTES, PROMPT_BYTES
from dshw.base.store import Store
from dshw.kobold import tasks
from dshw.kobold.api import Info
from dshw.kobold.server import Server, failure
from dshw.kobold.tasks import LocalAnswer, Picture, Sampling

Locate = Callable[[str], Awaitable[Path]]  # checks a path just before it is read

PLACEHOLDER = "{input}"
_KEY_VERSION = 2  # raise it when answers that were saved before can no longer be trusted
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp")


class Item(Struct, frozen=True):
    """One input of a batch: a text, a file to read when its turn comes, or the reason why there is neither."""

    name: str
    source: str | Path | Problem


class Outcome(Struct, frozen=True):
    """The answer for one item, or the problem that it met."""

    name: str
    answer: LocalAnswer | None = None
    problem: Problem | None = None
    resumed: bool = False

    def to_json(self) -> dict[str, Any]:
        if self.answer:
            return {"id": self.name, "resumed": self.resumed} | self.answer.to_json()
        return {"id": self.name, "error": self.problem and self.problem.to_json()}


class PromptBatch(Struct, frozen=True):
    prompt: str
    sampling: Sampling
    system: str | None = None

    async def run(
        self, server: Server, items: Iterable[Item], fresh: bool = False, locate: Locate | None = None
    ) -> AsyncIterator[Outcome]:
        """Yield the outcome of each item. The batch ends early only if the server was stopped or cannot be reached."""
        if not self.prompt.strip():
            raise UsageError("INVALID_REQUEST", "The prompt is empty.")
        for item in items:
            info = await server.ready()  # which also brings back a server that the last item killed
            try:
                outcome = await self._one(server, info, item.name, await _content(item, locate), fresh)
            except DshwError as error:
                if error.code == "server_stopped":  # the next item would launch it again
                    raise
                outcome = Outcome(item.name, problem=error.problem)
            yield outcome

    async def _one(self, server: Server, info: Info, name: str, content: str | Picture, fresh: bool) -> Outcome:
        store = server.records.store
        sent = content.data if isinstance(content, Picture) else content
        key = sha256(jsontext.dumps([_KEY_VERSION, self, info.model, sent]))
        # An answer that was cut off stands only for as long as the limits that cut it.
        whole = key.hexdigest()
        cut = f"{whole} {self.sampling.max_tokens or server.settings.max_tokens} {info.context}"
        if not fresh and (saved := _saved(store, whole) or _saved(store, cut)):
            return Outcome(name, saved, resumed=True)
        if isinstance(content, Picture):
            answer = await tasks.vision(server, [content], self.sampling, prompt=self.prompt, system=self.system)
        elif content.strip():
            answer = await tasks.run(server, self._around(content), self.sampling, self.system)
        else:
            raise DshwError("empty_input", "{name} is empty.", name=name)
        # An answer can repeat a secret of its input in words that no rule knows. It is asked for again instead.
        texts = (self.prompt, self.system, content, answer.text, answer.reasoning)
        if all(server.redactor.text(text) == text for text in texts if isinstance(text, str)):
            _save(store, cut if answer.truncated else whole, answer)
        return Outcome(name, answer)

    def _around(self, text: str) -> str:
        """Combine the prompt with an input. The input comes last by default, so the server can cache the prompt."""
        return self.prompt.replace(PLACEHOLDER, text) if PLACEHOLDER in self.prompt else f"{self.prompt}\n\n{text}"


async def _content(item: Item, locate: Locate | None) -> str | Picture:
    if isinstance(item.source, Problem):
        raise failure(item.source)
    if isinstance(item.source, str):
        return item.source
    return await asyncio.to_thread(_read, await locate(str(item.source)) if locate else item.source)


def _read(path: Path) -> str | Picture:
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return Picture(str(path), read_start(path, IMAGE_BYTES))
    return as_text(read_start(path, PROMPT_BYTES), str(path), PROMPT_BYTES).rstrip("\n")


def _saved(store: Store, key: str) -> LocalAnswer | None:
    with store.read() as db:
        row = db.execute("SELECT answer FROM batch_answers WHERE key = ?", (key,)).fetchone()
    return jsontext.decode(row[0], LocalAnswer) if row else None


def _save(store: Store, key: str, answer: LocalAnswer) -> None:
    with store.write() as db:
        db.execute("REPLACE INTO batch_answers VALUES (?, ?, ?)", (key, time.time(), jsontext.dumps(answer)))
