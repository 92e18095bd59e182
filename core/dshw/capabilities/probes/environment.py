"""Facts that decide how a command must be written here. A variable's name may be kept, but never a proxy's address."""

import locale
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import probe
from dshw.capabilities.probes.probe import Source
from dshw.sessions.dsh.tools.table import SHELL_TOOL


def sources() -> Iterator[Source]:
    facts = [Capability(type="env", name=name, description=about) for name, about in _facts()]
    yield Source("", str(probe.digest(facts)), lambda: facts)


def _facts() -> Iterator[tuple[str, str]]:
    under_wsl = " under WSL, with Windows drives in /mnt" if "microsoft" in platform.release().lower() else ""
    yield "Operating system", f"{platform.system()} {platform.release()} on {platform.machine()}{under_wsl}."
    if SHELL_TOOL == "pwsh":  # COMSPEC names cmd, whichever shell is in use
        yield "Shell", "The harness runs commands in PowerShell."
    elif shell := os.environ.get("SHELL"):
        yield "Shell", f"The user's shell is {Path(shell).stem}."
    yield "Console encoding", f"The default is {locale.getencoding()}."
    if proxies := sorted({name.upper() for name in os.environ} & {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}):
        yield "Network proxy", f"Traffic goes through the proxy in {', '.join(proxies)}."
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        yield "No display", "Graphical programs must run headless."
    if Path("/.dockerenv").exists() or Path("/run/.containerenv").exists():
        yield "Inside a container", "The host's devices and services may be out of reach."
    browsers = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or platformdirs.user_cache_path() / "ms-playwright")
    if names := sorted({folder.name.rpartition("-")[0] for folder in browsers.glob("*-[0-9]*")}):
        yield "Playwright browsers", f"Downloaded for browser automation: {', '.join(names)}."
