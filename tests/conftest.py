import gc
import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from dshw.base.programs import search_path
from dshw_tui.demo import demo_home
from dshw_tui.text.figures import use_currency
from dshw_tui.text.i18n import use_language
from tests.support.llama import llama_server
from tests.support.logs import NOW_MS

pytest_plugins = ["tests.support.lag", "tests.support.platforms"]

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
NO_CORPUS = "needs the recorded corpus in ../shared"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Started in the background or by nohup, pytest ignores these signals, and so would every command that a test sends one.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a process or a timer, so the cores have room for half as many workers again."""
    return (yield) * 3 // 2


def pytest_collection_finish():
    """Collecting garbage less often, as the workbench itself does, makes the tests of screens a fifth faster."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """No test sees the developer's home, config, keys, clipboard, language or terminal settings."""
    for name in list(os.environ):
        personal = name.startswith(("DSH", "DEEPSEEK", "TEXTUAL", "XDG_", "TMUX", "SSH_", "WAYLAND"))
        if (personal or name.endswith("_KEY")) and name != "TEXTUAL_SNAPSHOT_TEMPDIR":
            monkeypatch.delenv(name)
    for name in ("NO_COLOR", "DISPLAY", "PAGER", "EDITOR", "VISUAL", "COLUMNS", "LINES", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    user = tmp_path / "user"
    user.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("APPDATA", str(user / "AppData" / "Roaming"))  # where the desktop app's home would be
    monkeypatch.setenv("DSHW_DIR", str(tmp_path / "state"))
    # Or the harness would unpack thousands of files into each test's home.
    monkeypatch.setenv("PKG_NATIVE_CACHE_PATH", str(tmp_path_factory.getbasetemp() / "harness-cache"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setattr("pyperclip.copy", lambda text: None)
    monkeypatch.setattr("pyperclip.paste", lambda: "")
    monkeypatch.setattr(  # a scan of capabilities sees only the programs that the test has made
        "dshw.capabilities.probes.programs.search_path",
        lambda: [folder for folder in search_path() if folder.startswith(str(tmp_path))],
    )
    monkeypatch.chdir(user)
    if hasattr(time, "tzset"):
        time.tzset()
    use_language("en")
    use_currency(None)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home(tmp_path):
    """An empty harness home."""
    path = tmp_path / "home"
    (path / "sessions").mkdir(parents=True)
    return path


@pytest.fixture
def demo(tmp_path):
    with demo_home(tmp_path / "demo", NOW_MS) as path:
        yield path


@pytest.fixture
def write_config(tmp_path):
    def write(text):
        path = tmp_path / "state" / "config.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def corpus():
    """Recordings of real programs, which hold other people's text and so are not in the repository."""
    if not CORPUS.is_dir():
        pytest.skip(NO_CORPUS)
    return CORPUS


@pytest.fixture(scope="session")
def llama():
    """The address of a real llama-server with a small text model and a context of 4,096 tokens."""
    with llama_server() as url:
        yield url


@pytest.fixture
def rig(tmp_path):
    """The fake KoboldCpp, ready to be configured. Whatever it leaves running is ended."""
    from tests.support.kobold import Rig

    made = Rig(tmp_path / "kobold 模型")
    yield made
    made.close()


@pytest.fixture
def sandbox():
    if not shutil.which("bwrap"):
        pytest.skip("the harness runs shell commands only under bubblewrap")


def pytest_sessionfinish(session):
    """CI installs everything but the corpus, so there any other skip means that something is missing."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("FAIL_ON_SKIP") and any(NO_CORPUS not in str(report.longrepr) for report in skipped):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
