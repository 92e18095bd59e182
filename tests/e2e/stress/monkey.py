"""Hammers the workbench with random input: `python -m tests.e2e.stress.monkey [--moves N] [--seeds A-B] HOME...`.

A HOME is `demo`, `live`, `hostile`, `damaged`, `empty`, or a folder to take a copy of. The monkey fences in its own
process, so tests run it as a program. A seed fixes the home and the moves, but not their order among the app's threads.
"""

# ruff: noqa: T201

import argparse
import asyncio
import faulthandler
import os
import shutil
import sys
import tempfile
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path
from random import Random

import pyperclip
from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key

from dshw.base.paths import config_dir
from dshw.judge import judges
from dshw.kobold import server as kobold_server
from dshw.llm.endpoint import Endpoint
from dshw_tui.demo import demo_home
from dshw_tui.demo.logger import controlled_run
from dshw_tui.keys import ACTIONS, VERBS
from dshw_tui.live import panels
from tests.e2e.stress import homes
from tests.e2e.stress.fence import fence_in
from tests.support.judging import judge_server
from tests.support.logs import HOSTILE, NOW_MS, append
from tests.support.screen import running

_STUCK_S = 120
_OTHER_KEYS = ("f1", "f12", "delete", "insert", "ctrl+a", "ctrl+e", "ctrl+k", "ctrl+w", "ctrl+v", "ctrl+x", "alt+x")
_TEXTS = (
    *("", " ", "a", "test", "bash", "满意度", "is:failed", "is:", "-is:done tool:*", "since:99999999999d", "cwd:."),
    *("2026-12-01", "0001-01-01..9999-12-31", "2026-13-45", '"', "(", "\\", "%", ".", "~", "~nobody/x", "out.txt"),
    *("plugin", "profile", "skill", "x" * 300, HOSTILE.replace("\ud83d", "")),
)
_SIZES = ((1, 1), (2, 50), (200, 2), (20, 6), (40, 12), (80, 24), (80, 24), (120, 36), (160, 45), (160, 45), (250, 70))
_UNPRINTABLE = set("\x1b\x07\x00\x9b\u202e\ud83d\r\n")


class Monkey:
    def __init__(self, screen, random):
        self._screen, self._app, self._random = screen, screen.app, random
        self.moves = []

    async def move(self):
        """One move, or a burst that arrives before the app has caught up, as over a slow link."""
        weights = {self._key_in_reach: 50, self._any_key: 14, self._type: 6, self._click: 14, self._scroll: 6}
        weights |= {self._command: 3, self._resize: 6, self._meddle: 1, self._read: 3, self._set_up: 2}
        for move in self._random.choices(list(weights), list(weights.values()), k=self._random.choice((1, 1, 2, 6))):
            self.moves.append(f"{move.__name__.strip('_')} {move()!r}")
        await self._screen.pilot.pause(self._random.choice((0, 0, 0, 0.02, 0.1)))
        if raw := _UNPRINTABLE & set("".join(self._screen.lines)):
            raise AssertionError(f"{raw} reached the screen:\n{self._screen.text!r}")

    def _press(self, *keys):
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self._app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))
        return keys

    def _key_in_reach(self):
        """Mostly those of the pane or view in focus, which lead deeper than the app's own."""
        actions = [action for action in self._app.dispatcher.in_reach() if VERBS[action.verb]]
        near = [action for action in actions if action.scope != "app"]
        choices = near if near and self._random.random() < 0.7 else actions
        return self._press(self._random.choice(VERBS[self._random.choice(choices).verb]) if choices else "escape")

    def _any_key(self):
        keys = [key for keys in VERBS.values() for key in keys] + ["enter", "escape"] * 20 + ["ctrl+n"] * 10
        return self._press(self._random.choice([*keys, *_OTHER_KEYS, *"0789[]{}é数👍"]))

    def _type(self):
        text = self._random.choice(_TEXTS)
        self._press(self._random.choice("//*fwd"))
        self._app.post_message(events.Paste(text))
        return text, self._press(*self._random.choice(((), ("enter",), ("enter",))))

    def _read(self):
        """Into the transcript, whose folding and searching run in threads."""
        verbs = "down", "page_down", "toggle_fold", "unfold_all", "bottom", "next"
        return self._press(VERBS["transcript"][0], *(VERBS[verb][0] for verb in self._random.choices(verbs, k=3)))

    def _set_up(self):
        """Into one of set-up's forms or chores, to type in a row and save."""
        keys = VERBS["setup"][0], *"j" * self._random.randrange(9), "enter", *"j" * self._random.randrange(4), "enter"
        self._press(*keys)
        self._app.post_message(events.Paste(text := self._random.choice(_TEXTS)))
        return keys, text, self._press("enter", self._random.choice("wox"))

    def _command(self):
        """As if picked in the palette."""
        action = self._random.choice(ACTIONS)
        if len(self._app.screen_stack) == 1:
            self._app.call_later(self._app.dispatcher.perform, action)
        return action.scope, action.verb

    def _point(self):
        return tuple(self._random.randrange(max(1, length)) for length in self._app.size)

    def _mouse(self, kind, point, button=0):
        shift, control = self._random.random() < 0.1, self._random.random() < 0.1
        self._app.post_message(kind(None, *point, 0, 0, button, shift, False, control))

    def _click(self):
        start, button = self._point(), self._random.choice((1, 1, 1, 1, 2, 3))
        end = self._point() if self._random.random() < 0.2 else start  # a drag
        for _ in range(self._random.choice((1, 1, 1, 2, 3))):
            self._mouse(events.MouseDown, start, button)
            self._mouse(events.MouseMove, end, button)
            self._mouse(events.MouseUp, end, button)
        return start, end, button

    def _scroll(self):
        kinds = events.MouseScrollUp, events.MouseScrollDown, events.MouseScrollLeft, events.MouseScrollRight
        point, kind = self._point(), self._random.choice(kinds)
        for _ in range(self._random.randint(1, 5)):
            self._mouse(kind, point)
        return point, kind.__name__

    def _resize(self):
        size = Size(*self._random.choice([*_SIZES, (self._random.randint(1, 200), self._random.randint(1, 60))]))
        self._app._driver._size = size
        self._app.post_message(events.Resize(size, size))
        return size

    def _meddle(self):
        """The log on show is cut, spoilt or deleted."""
        source, how = self._app.trace.source, self._random.choice(("cut", "spoilt", "deleted"))
        for log in filter(Path.is_file, sorted(source.glob("session.*jsonl*")) if source else ()):
            if how == "cut":
                os.truncate(log, log.stat().st_size // 2)
            elif how == "spoilt":
                append(log, log.read_bytes()[7:])
            else:
                log.unlink()
        return how


def _furnish(kind, home, random, stack):
    if kind == "demo":
        stack.enter_context(demo_home(home, NOW_MS))
        stack.enter_context(controlled_run(home, NOW_MS, pace=0.1))
    elif kind == "live":
        homes.live(home, random, stack)
    elif kind in ("hostile", "damaged"):
        getattr(homes, kind)(home, random)
    elif kind != "empty":
        shutil.copytree(kind, home, copy_function=shutil.copyfile)
        for folder in (home, *home.rglob("*/")):
            folder.chmod(0o700)


async def _rampage(home, demo, random, moves, done):
    async with running(home, random.choice(_SIZES), demo=demo) as screen:
        screen.app.exit = lambda *_, **__: None
        monkey = Monkey(screen, random)
        monkey.moves = done
        while len(done) < moves and screen.app.return_code is None:
            faulthandler.dump_traceback_later(_STUCK_S, exit=True, file=sys.__stderr__)
            await monkey.move()


def survives(kind, seed, moves, folder, config):
    """If not, it prints why, and the last moves."""
    random, done, faults = Random(seed), [], []
    folder.mkdir()
    os.chdir(folder)
    os.environ.update(HOME=str(folder), USERPROFILE=str(folder), DSHW_DIR=str(folder / "state"))
    config_dir().mkdir()
    glyphs = random.choice(("unicode", "unicode", "ascii"))
    (config_dir() / "config.yaml").write_text(f"{config}glyphs: {glyphs}\nbell: true\n")
    threading.excepthook = lambda failure: faults.append(failure.exc_value)
    try:
        with ExitStack() as stack:
            _furnish(kind, folder / "home", random, stack)
            asyncio.run(_rampage(folder / "home", kind == "demo", random, moves, done))
    except Exception as error:
        faults.append(getattr(error, "error", error))  # Textual wraps that of a worker
    for fault in faults:
        print(f"CRASH on {kind}, seed {seed}, after {len(done)} moves. The last:", *done[-8:], sep="\n  ")
        traceback.print_exception(fault, file=sys.stdout)
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", nargs="+", metavar="HOME")
    parser.add_argument("--moves", type=int, default=400)
    parser.add_argument("--seeds", default="0", metavar="A-B")
    args = parser.parse_args()
    seeds = [int(seed) for seed in args.seeds.split("-")]
    kinds = [str(Path(kind).resolve()) if os.sep in kind else kind for kind in args.homes]
    runs = [(kind, seed) for seed in range(seeds[0], seeds[-1] + 1) for kind in kinds]

    for name in set(os.environ) - {"PATH", "LANG", "LC_ALL", "SYSTEMROOT"}:
        del os.environ[name]
    pyperclip.set_clipboard("no")
    panels.QUIET_S = 0  # the monkey never pauses, and would answer nothing
    with tempfile.TemporaryDirectory() as scratch, judge_server() as server:
        tempfile.tempdir, sys.dont_write_bytecode = scratch, True
        fence_in(scratch, port=int(server.url.removesuffix("/v1").rpartition(":")[2]))
        # A form in which it has cleared an address falls back on these.
        kobold_server.DEFAULT_URL, judges.DEEPSEEK = server.url, Endpoint(server.url, "fake", "DEEPSEEK_API_KEY")
        config = f"{server.config()}kobold: {{base_url: '{server.url}'}}\n"
        good = sum(survives(*run, args.moves, Path(scratch, str(at)), config) for at, run in enumerate(runs))
        os.chdir(scratch)
        print(f"{good} of {len(runs)} runs survived {args.moves} moves", flush=True)
    sys.exit(good < len(runs))


if __name__ == "__main__":
    main()
