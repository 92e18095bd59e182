"""The commands that open a session in each front end of the harness."""

import json
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.base.files import write_if_changed
from dshw.base.long_paths import plain
from dshw.base.paths import cache_dir
from dshw.launcher.locate import typed_command
from dshw.sessions.logs import home_around
from dshw.sessions.session import Session

_PROMPT = "Continue."  # `headless` and the SDK run one task, and need one


class ResumeCommand(Struct, frozen=True):
    front_end: str  # `web`, `headless`, `acp` or `sdk`
    argv: list[str]
    cwd: str | None
    env: dict[str, str]


def resume_commands(session: Session, harness: str | None) -> list[ResumeCommand]:
    """Return a command for each front end that opens the session with its tools. `harness` is `plugins.harness`.

    `web` then lists the session, and an ACP client asks for it with `session/resume`.
    """
    home = _home_of(session)
    dsh = typed_command(harness)
    patches = [_system_prompt_patch()] if session.origin and "system" in session.origin.edits else []
    commands = {"web": [*dsh, "web", *_options(patches)]}
    if session.cwd and not session.preset:  # only `web` builds a preset's tools
        if session.origin or not session.parent:  # these two refuse a header that names a parent
            options = _options([*patches, *_model_patch("agent-default-model", session)])
            commands["headless"] = [*dsh, "--profile", "headless", *options, "--session-id", session.id, _PROMPT]
            commands["acp"] = [*dsh, "--profile", "acp", *_options([*patches, *_model_patch("acp", session)])]
        python = sys.executable if find_spec("deepseek_harness") else "python"
        commands["sdk"] = [python, "-c", _program(session, home, patches)]
    return [ResumeCommand(name, argv, session.cwd, {"DSH_HOME": str(home)}) for name, argv in commands.items()]


def _home_of(session: Session) -> Path:
    """Return the session's home, or raise if no front end would open the session there."""
    home = home_around(session.folder)
    if home is None or Path(plain(session.folder)).parents[1] != home / "sessions":
        said = "{id} is not in a harness home, so the harness cannot open it."
        raise DshwError("not_resumable", said, id=session.id)
    if session.kind == "subagent":
        said = "{id} is a subagent, which only its parent can continue. Resume {parent}, or fork the subagent."
        raise DshwError("not_resumable", said, id=session.id, parent=session.parent or "?")
    if session.harness_refuses and session.repaired_as:
        said = "The harness refuses {id}. Resume its repaired copy: dshw resume {copy}"
        raise DshwError("not_resumable", said, id=session.id, copy=session.repaired_as)
    if session.harness_refuses:
        said = "The harness refuses {id}. `dshw repair` makes a copy that it loads."
        raise DshwError("not_resumable", said, id=session.id)
    return home


def _options(patches: list[Path]) -> list[str]:
    return [word for patch in patches for word in ("--patch", str(patch))]


def _model_patch(row: str, session: Session) -> list[Path]:
    """`headless` takes its model from a row whatever the log says, and so does ACP before the log's first request."""
    if not session.model or (row == "acp" and session.steps):
        return []
    return [_patch("model", {"id": row, "config": {"provider": session.provider, "model": session.model}})]


def _system_prompt_patch() -> Path:
    module = Path(__file__).with_name("system-prompt.mjs")
    return _patch("system-prompt", {"insert": [{"id": "dshw-system-prompt", "name": module.as_uri()}]})


def _patch(name: str, entry: object) -> Path:
    data = json.dumps([entry]).encode()
    path = cache_dir() / "patches" / f"{name}-{zlib.crc32(data):08x}.yml"
    write_if_changed(path, data)
    return path


def _program(session: Session, home: Path, patches: list[Path]) -> str:
    """Return one line of Python. The SDK takes the model from its caller, not from the log."""
    chosen = {"dsh_home": str(home), "provider": session.provider, "model": session.model}
    options = ", ".join(f"{name}={_literal(value)}" for name, value in chosen.items() if value)
    options += f", patches=[{', '.join(_literal(str(patch)) for patch in patches)}]" if patches else ""
    return (
        f"from deepseek_harness import DeepSeekHarness; harness = DeepSeekHarness({options}); "
        f"session = harness.resume_session({_literal(session.id)}); "
        f"print(session.run({_literal(_PROMPT)}).final_response); harness.close()"
    )


def _literal(text: str) -> str:
    """Quote a text for Python in the way that the user's shell will pass on untouched."""
    return repr(text) if sys.platform == "win32" else json.dumps(text, ensure_ascii=False)
