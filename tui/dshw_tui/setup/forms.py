"""The forms: which settings each one has, in what words, and how it tries them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dshw.judge.probe import probe_fault
from dshw.settings import Config
from dshw.setup.trials import is_attached, try_judges, try_local_model
from dshw.snapshots.git import find_git
from dshw_tui.judge.text.checks import probe_lines
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined

JUDGE = "judge.models[0]"
VIA, ADDRESS, MODEL, KEY_VARIABLE = (f"{JUDGE}.{name}" for name in ("via", "base_url", "model", "key_env"))
KEY = "key"  # the one row that is no setting


class Field(NamedTuple):
    name: str
    label: str
    help: str
    blank: str = later("not set")  # what it means to have no value
    words: Mapping[Any, str] = {}  # for its choices, in the order in which they are offered


class Trial(NamedTuple):
    passed: bool
    lines: list[Line]


class Form(NamedTuple):
    title: str
    fields: tuple[Field, ...]
    trial: Callable[[Config, Path], Awaitable[Trial]] | None = None
    trial_help: str = later("Nothing else in the file changes, and your comments stay.")


def _good(text: str) -> Line:
    return [(f"{glyphs.STATUS['done']} ", "good"), (text, "plain")]


async def _needs_attaching(home: Path) -> list[Line]:
    said = t("This takes effect once dshw is attached to the harness.")
    return [] if await asyncio.to_thread(is_attached, home) else [[(f"{glyphs.WARNING} {said}", "warn")]]


async def _try_judge(config: Config, home: Path) -> Trial:
    if all(judge.via == "session" for judge in config.judge.models):
        said = t("Only a running agent can ask its own model, so it was not tried.")
        return Trial(True, [[(said, "plain")], *await _needs_attaching(home)])
    verdict = await try_judges(config, home)
    return Trial(bool(verdict.calls) and not any(map(probe_fault, verdict.calls)), list(probe_lines(verdict)))


async def _try_gates(config: Config, home: Path) -> Trial:
    if config.steering.mode == "manual":
        return Trial(True, [[(t("The gates are off, so nothing was tried."), "plain")]])
    passed, lines = await _try_judge(config, home)
    return Trial(passed, lines + [line for line in await _needs_attaching(home) if line not in lines])


async def _try_local(config: Config, home: Path) -> Trial:
    if not config.kobold.configured:
        return Trial(True, [[(t("With neither an address nor a program, there is no local model."), "plain")]])
    info = await try_local_model(config)
    context = t("a context of {tokens:,} tokens", tokens=info.context) if info.context else ""
    facts = joined([(context, "dim"), (t("reads images") if info.vision else "", "dim")])
    return Trial(True, [[*_good(t("{model} answers.", model=info.model)), ("  ", "plain"), *facts]])


async def _try_snapshots(config: Config, home: Path) -> Trial:
    if not config.snapshots.enabled:
        return Trial(True, [])
    git = await asyncio.to_thread(find_git)
    return Trial(True, [_good(t("git is at {path}.", path=git)), *await _needs_attaching(home)])


_ONE_CALL = later("Trying makes one small call to each judge, which a paid server charges for.")

JUDGE_FORM = Form(
    later("Judge"),
    (
        Field(
            VIA,
            later("Reached through"),
            later("The judge is a second model that scores answers and sessions."),
            words={
                "api": later("an API: DeepSeek, or one like OpenAI's"),
                "local": later("the local model"),
                "session": later("the agent's own model, for its tools and the gates only"),
            },
        ),
        Field(
            ADDRESS,
            later("Address"),
            later("Such as http://127.0.0.1:8000/v1. Leave it empty for DeepSeek."),
            "DeepSeek",
        ),
        Field(
            MODEL,
            later("Model"),
            later("The model's name at that server. At DeepSeek, the default is deepseek-flash."),
            later("the default"),
        ),
        Field(
            KEY_VARIABLE,
            later("Key's variable"),
            later(
                "The name of the environment variable that holds the key. Only DeepSeek gets DEEPSEEK_API_KEY unasked."
            ),
            later("the default"),
        ),
        Field(
            KEY,
            later("Key"),
            later(
                "A key that you paste here is never written down, and lasts until this workbench closes. "
                "For the harness and for next time, set the variable in your shell."
            ),
        ),
        Field(
            "judge.criteria",
            later("Criteria"),
            later("coding, debug, research, ops, writing, or a Markdown file of your own."),
        ),
        Field("judge.threshold", later("Pass mark"), later("The score from 0 to 1 that work needs to pass.")),
        Field(
            "judge.repeats",
            later("Repeats"),
            later("How often each question is asked, from 1 to 8. More is steadier, and costs more."),
        ),
    ),
    _try_judge,
    _ONE_CALL,
)

LOCAL_FORM = Form(
    later("Local model"),
    (
        Field(
            "kobold.base_url",
            later("Address"),
            later(
                "For a server that you start yourself, such as KoboldCpp or llama-server, give only this. With a "
                "program and no address, it is http://127.0.0.1:5001."
            ),
        ),
        Field(
            "kobold.exe_path",
            later("Program"),
            later("KoboldCpp or llama-server: its path, or its name on PATH. dshw then starts it when it is needed."),
        ),
        Field(
            "kobold.model_path",
            later("Model file"),
            later("A .gguf file. It takes the place of the one in the launcher's settings."),
        ),
        Field(
            "kobold.mmproj_path", later("Vision projector"), later("The mmproj file with which the model reads images.")
        ),
        Field(
            "kobold.kcpps_path",
            later("Launcher's settings"),
            later("A .kcpps file that KoboldCpp's launcher has saved."),
        ),
        Field(
            "kobold.stop_behavior",
            later("Stop it"),
            later("When a server that dshw started is stopped. One that you started is never stopped."),
            words={
                "idle": later("when it has been idle"),
                "exit": later("when its last user ends"),
                "never": later("only when I say so"),
            },
        ),
        Field(
            "kobold.password_env",
            later("Password's variable"),
            later(
                "The name of the environment variable that holds the server's password. If there is none, a server "
                "that dshw starts gets one, which dshw kobold password prints."
            ),
        ),
    ),
    _try_local,
    later("Trying asks the server for its model, and starts it if it has to."),
)

GATES_FORM = Form(
    later("Gates and shadow mode"),
    (
        Field(
            "steering.mode",
            later("Gates"),
            later(
                "The judge reviews the agent's work before it stops, and can send it back. This spends money. If "
                "the judge fails, smart lets the agent go on, and strict does not."
            ),
            words={
                "manual": later("off"),
                "smart": later("smart: after real work or a claim of success"),
                "strict": later("strict: after any change or claim of success"),
            },
        ),
        Field(
            "steering.shadow",
            later("Shadow mode"),
            later("Judge and record, but change nothing. The cost and the wait are the same. Start with this."),
        ),
        Field(
            "steering.plan_gate", later("Review plans"), later("While the gates are on, also review the agent's plans.")
        ),
        Field(
            "steering.team_gate",
            later("Review team tasks"),
            later("While the gates are on, also review a team's tasks."),
        ),
        Field(
            "steering.subagents",
            later("Review subagents"),
            later("Also judge subagents and teammates, in their own sessions."),
        ),
        Field(
            "steering.budget.usd.task",
            later("Dollars for a task"),
            later("The most that the reviews of one task may cost."),
            later("no limit"),
        ),
        Field(
            "steering.budget.usd.session",
            later("Dollars for a session"),
            later("The most that the reviews of one session may cost."),
            later("no limit"),
        ),
    ),
    _try_gates,
    _ONE_CALL,
)

SNAPSHOTS_FORM = Form(
    later("Snapshots"),
    (
        Field(
            "snapshots.enabled",
            later("Take snapshots"),
            later(
                "Copy the workspace before each step of an attached run, so that a rerun starts from the files as "
                "they were. The copies hold any secret in a file that git does not ignore."
            ),
        ),
        Field(
            "snapshots.max_days", later("Days to keep them"), later("Older snapshots are deleted. 0 means no limit.")
        ),
        Field(
            "snapshots.max_mb",
            later("Megabytes to keep"),
            later("Past this, the oldest snapshots are deleted. 0 means no limit."),
        ),
    ),
    _try_snapshots,
    later("Trying looks for git, which snapshots need."),
)

LOOK_FORM = Form(
    later("Language and look"),
    (
        Field(
            "language",
            later("Language"),
            later("The language of the workbench, the commands and exported pages."),
            words={"auto": later("as the system"), "en": "English", "zh": "简体中文"},
        ),
        Field(
            "currency",
            later("Currency"),
            later("The currency that costs are shown in."),
            words={"auto": later("as the language"), "USD": "USD", "CNY": "CNY"},
        ),
        Field(
            "theme",
            later("Theme"),
            later("The workbench's colours."),
            words={"dark": later("dark"), "light": later("light")},
        ),
        Field(
            "glyphs",
            later("Symbols"),
            later("Choose ASCII if columns drift in your terminal."),
            words={"unicode": "Unicode", "ascii": "ASCII"},
        ),
    ),
)
