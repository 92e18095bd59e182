"""Fills the state folder through the product's writers, and reads it whole through the product's readers."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args
from unittest import mock

from dshw.base import jsontext
from dshw.base.errors import problem
from dshw.base.paths import chosen_home, data_dir
from dshw.base.processes import ProcessId
from dshw.capabilities.changes import changes_between
from dshw.capabilities.entry import Capability, Marks, ServerTool
from dshw.capabilities.probes.probe import Probe
from dshw.capabilities.scanning import SourceReading
from dshw.capabilities.store import CapabilityStore
from dshw.capture.store import CaptureStore
from dshw.extension.hooks import ApprovalAnswered
from dshw.guard.fallback.policy import remember_policy, remembered_settings
from dshw.guard.rules import last_good, load_rulebook
from dshw.guard.store import Decision, DecisionStore
from dshw.judge.store import JudgeStore
from dshw.kobold import batch
from dshw.kobold import store as kobold
from dshw.kobold.tasks import LocalAnswer
from dshw.live.interventions import Intervention, InterventionStore, Kind
from dshw.live.store import ARMED_FILE, ControlStore
from dshw.pricing.charges import QUARTER_MS, Charge
from dshw.pricing.usage import Request, Spend, Usage
from dshw.redaction import Memory, Redactor
from dshw.redaction.known_secrets import Bookmark, Kinship, SecretStore
from dshw.sessions.homes import choose_home
from dshw.sessions.reviews import Review
from dshw.sessions.session import SideRequest
from dshw.sessions.spend_history import CapturePosition, RequestRecord, SessionRecord, SpendHistory
from dshw.settings.guard import Guard
from dshw.settings.last_good import remember_config, remembered_config
from dshw.settings.loading import config_path, load_config
from dshw.settings.steering import Steering
from dshw.snapshots.baseline import Baseline, read_baseline, repository_for, write_baseline
from dshw.snapshots.folders import assign_folder
from dshw.snapshots.git import Git
from dshw.snapshots.project import Head
from dshw.snapshots.scan import scan
from dshw.snapshots.shadow import Shadow
from dshw.snapshots.store import Details, Snapshot, SnapshotMoment, SnapshotStore
from dshw.steering.store import ReviewStore
from dshw_tui.ui import saved_state
from tests.support.calls import recording
from tests.support.guarding import write_rules
from tests.support.judging import case_of, decide, judge
from tests.support.logs import NOW_MS
from tests.support.workspaces import fill

HOME, SESSION, ADDRESS = Path("/made-up/.dsh"), "session-1", "127.0.0.1-5001"
WORKSPACE, RERUN = Path("/made-up/shop"), Path("/made-up/rerun")
SECRET = "made-up-Vt5nRq8LxW"
TEXT = "Fix 优惠券 \ud83d"
FAULT = problem("timed_out", "No answer within {s} s.", s=3)
SPEND = Spend(Usage(1200, 640, 0, 34, 12), 0.0021, 1)
PLACE = {"time_ms": NOW_MS, "session": SESSION, "turn": 1, "step": 2, "call_id": "call_1"}
PROBE = Probe("skills", list)
PLAIN_FILES = (
    "config.yaml",
    ARMED_FILE,
    "guard-rules.yaml",
    "guard-last-rules.json",
    "guard-policy.json",
    "home.txt",
    "last-config.json",
    "secrets.key",
    "workbench.json",
)
FOLDERS = ("baselines", "snapshots")  # of git repositories
PASSING_TABLES = ("harnesses", "orders", "watchers")  # whose rows end with the processes that wrote them
CONFIG = """\
theme: light
keys: {zoom: Z}
prices: [{model: house, input: 0.5, output: 2, since: 2026-01-31}]
capture: {max_days: 7}
"""


def write_all():
    for write in (_write_calls, _write_verdicts, _write_decisions, _write_cycles, _write_jobs, _write_capabilities):
        write()
    for write in (_write_secrets, _write_spend, _write_breakpoints, _write_interventions, _write_snapshots):
        write()
    with mock.patch("os.path.isdir", return_value=True):
        choose_home(HOME)
    saved_state.save_state(
        saved_state.SavedState(
            panes=(3, 2, 1),
            zoomed=True,
            hidden=(4, 6),
            sizes={"side": 2},
            order="cost",
            themes={"dark": "light"},
            selections={"/work": saved_state.Selection(SESSION, NOW_MS)},
        )
    )
    write_rules()
    last_good.rules_in_force()
    remember_policy(Guard(on_error="deny"))
    config_path().write_text(CONFIG)
    remember_config(load_config())


def _write_calls():
    with recording(HOME) as bridge:
        bridge.call(SESSION, TEXT, answer=TEXT)
        bridge.call(SESSION, TEXT, "And then?", answer="Slow down.", status=429, step=(1, 2))
        bridge.call(SESSION, "Name this.", purpose="session-title", step=(None, None))


def _write_verdicts():
    decide(case_of(f"GOOD {TEXT}", "Poor."), judge(), clock=lambda: NOW_MS / 1000)
    with closing(JudgeStore()) as store:
        store.note_logprobs("plain", NOW_MS, given=False)


def _write_decisions():
    asked = Decision(feature="rules", action="ask", tool="bash", rule="marker-ask", subject=TEXT, reason=FAULT, **PLACE)
    modelled = Decision(feature="safety", action="warn", spend=SPEND, probability=0.4, fault=FAULT, **PLACE)
    with closing(DecisionStore(HOME)) as store:
        store.add([asked, modelled])
        store.add([ApprovalAnswered(session=SESSION, turn=1, step=2, call_id="call_1", outcome="rejected", runs=False)])


def _write_cycles():
    ended = {"outcome": "rejected", "action": "steer", "feedback": TEXT, "score": 0.2, "spent": {"judge": SPEND}}
    with closing(ReviewStore(HOME)) as ledger:
        ledger.commit(Steering(), Review(id="c1", kind="acceptance", task="t1", reserved=True, **ended, **PLACE))


def _write_secrets():
    (data_dir() / "secrets.key").write_text("made-up-".ljust(32, "0"))
    with closing(SecretStore()) as store:
        store.link([Kinship("session-2", SESSION, subagent=True)])
        store.save_bookmarks({SESSION: Bookmark("seal", 512)})
        (memory := Memory(store.key)).add([SECRET])
        with mock.patch("dshw.base.clock.now_ms", return_value=NOW_MS):
            store.add(SESSION, memory.fingerprints())


def _write_breakpoints():
    with closing(ControlStore(HOME)) as store:
        store.add_breakpoint("tool:write 优惠券", None, None)
        store.add_breakpoint("is:failed", SESSION, None)


def _write_interventions():
    place = {"session": SESSION, "start_ms": NOW_MS, "turn": 1, "step": 2, "call_id": "call_1"}
    facts = {"end_ms": NOW_MS + 5, "outcome": "continue", "detail": TEXT, "before": "{}"}
    with closing(InterventionStore(HOME)) as store:
        store.save(Intervention(id=kind, kind=kind, **place, **facts) for kind in get_args(Kind))


def _write_snapshots():
    shadow, repository = Shadow.of(WORKSPACE), repository_for(RERUN)
    details = Details(Head("refs/heads/main", "1" * 40), {"big.bin": "too_large"})
    tree = _tree_of(shadow.path, "first\r\n")
    with closing(SnapshotStore()) as store:
        store.put(Snapshot(SnapshotMoment(SESSION, 1, 2), shadow.name, NOW_MS, tree, details))
        store.put(Snapshot(SnapshotMoment(SESSION, 1, None), shadow.name, NOW_MS, None, Details(problem=FAULT)))
    start, original = _tree_of(repository, "then"), _tree_of(repository, "today")
    write_baseline(repository, Baseline(str(RERUN), str(WORKSPACE), start, original))
    assign_folder(RERUN, SESSION)


def _tree_of(repository, text):
    with TemporaryDirectory() as scratch:
        return scan(Git(repository, fill(Path(scratch).resolve(), {"src/优惠券.py": text, "empty/": ""}))).tree


def _files_in(repository, tree):
    git = Git(repository)
    return {
        name: git.run("cat-file", "blob", f"{tree}:{name}").decode()
        for name in git.names("ls-tree", "-r", "--name-only", tree)
    }


def _write_spend():
    charge = Charge(NOW_MS // QUARTER_MS, "deepseek-flash", "answers", SPEND, "deepseek-official")
    title = SideRequest("title", Request("deepseek-official", "deepseek-flash", NOW_MS, SPEND.usage), spend=SPEND)
    with closing(SpendHistory()) as history:
        history.save_records(HOME, [SessionRecord(SESSION, NOW_MS, NOW_MS, "done", "root", None, 1, 2, (charge,))])
        history.save_requests(HOME, [RequestRecord(SESSION, 3, 2, title)], CapturePosition(3, NOW_MS))


def _write_jobs():
    ledger, process = kobold.ServerStore(ADDRESS), ProcessId(4321, "1")
    with closing(ledger.store):
        with ledger.editing() as launch:
            launch.phase, launch.command, launch.server, launch.problem = "failed", ["koboldcpp"], process, FAULT
        ledger.save(kobold.ServerJob("dshw-1", TEXT, process, 1.0, ended_at=2.0, output_tokens=9, problem=FAULT))
        answer = LocalAnswer(text="一二", model="tiny", prompt_tokens=5, completion_tokens=2, elapsed_ms=40)
        batch._save(ledger.store, "item", answer)


def _write_capabilities():
    parts = (ServerTool("search", "Search notes.", "mcp__notes__search"),)
    entry = Capability(
        type="mcp", name="notes", description=TEXT, source="/made-up/mcp.yml", parts=parts, warnings=(FAULT,)
    )
    with closing(CapabilityStore(HOME)) as store:
        survey = {"mcp.yml": SourceReading("1", (entry,))}
        store.save({PROBE: survey}, lambda _: changes_between([], [entry], NOW_MS), NOW_MS)
        store.change_marks(entry, lambda _: Marks(("笔记",), "Mine.", 3, hidden=True))


def read_all():
    """As plain JSON values, by the name of the file. Opening a store drops what is too old, so no time passes."""
    with mock.patch("dshw.base.clock.now_ms", return_value=NOW_MS):
        return _read_all()


def _read_all():
    read, jobs = {}, kobold.ServerStore(ADDRESS)
    with CaptureStore(HOME) as store:
        read["capture.sqlite"] = [store.sessions(), [(call, store.payload(call.id)) for call in store.calls()]]
    with closing(JudgeStore()) as store:
        verdicts = [(brief, store.load(brief.id)) for brief in store.briefs()]
        replies = [store.reply(key) for (key,) in store._store.rows("SELECT key FROM replies ORDER BY key")]
        read["judge.sqlite"] = [verdicts, replies, store.lacks_logprobs("plain", NOW_MS)]
    with closing(DecisionStore(HOME)) as store:
        read["guard.sqlite"] = store.decisions()
    with closing(ReviewStore(HOME)) as ledger:
        read["steering.sqlite"] = ledger.reviews()
    with closing(jobs.store):
        read["kobold.sqlite"] = [jobs.launch(), jobs.jobs(), batch._saved(jobs.store, "item")]
    with closing(CapabilityStore(HOME)) as store:
        read["capabilities.sqlite"] = [store.surveys([PROBE]), store.changes(), store.marks()]
    with closing(SecretStore()) as store:
        read["secrets.sqlite"] = [store.links(), store.bookmarks([SESSION]), store.fingerprints([SESSION])]
        read["secrets.key"] = Redactor().remembering(store.memory(SESSION)).known_only().text(f"run {SECRET}")
    with closing(ControlStore(HOME)) as store:
        read["control.sqlite"] = store.breakpoints()
    with closing(InterventionStore(HOME)) as store:
        read["interventions.sqlite"] = store.of_session(SESSION)
    with closing(SnapshotStore()) as store:
        snapshots, baselines = store.of_session(SESSION), store.baselines(SESSION)
    read["snapshots.sqlite"] = [snapshots, baselines]
    read["snapshots"] = [_files_in(Shadow(each.shadow).path, each.tree) for each in snapshots if each.tree]
    if baselines:
        baseline = read_baseline(RERUN)
        read["baselines"] = [baseline, *(_files_in(repository_for(RERUN), tree) for tree in baseline[2:])]
    with closing(SpendHistory()) as history:
        records = history.records(HOME, history.versions(HOME))
        read["spend.sqlite"] = [records, list(history.requests(HOME).values()), history.position(HOME)]
    config, book, remembered = load_config(), load_rulebook(), saved_state.load_state()
    read["config.yaml"] = [config.theme, config.keys, config.prices, config.capture.max_days]
    read["guard-rules.yaml"] = [[rule for rule in book.rules if rule.id.startswith("marker")], book.problems]
    read["guard-last-rules.json"] = last_good._remembered()
    read["last-config.json"] = (last := remembered_config()) and [last.theme, last.capture.max_days]
    read["guard-policy.json"] = remembered_settings().on_error
    read["workbench.json"] = [
        remembered.panes,
        remembered.zoomed,
        remembered.order,
        remembered.themes,
        remembered.selections,
    ]
    read["workbench.json, from 0.2.0"] = [remembered.hidden, remembered.sizes]
    read["home.txt"] = str(chosen_home())
    return json.loads(jsontext.dumps(read))


def dump(folder):
    """The state folder, as text where it can be, and what was read from it."""
    folder.mkdir()
    (folder / "read.json").write_text(json.dumps(read_all(), indent=1) + "\n")
    for path in data_dir().glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            lines = [*db.iterdump(), f"PRAGMA user_version = {db.execute('PRAGMA user_version').fetchone()[0]};\n"]
        (folder / f"{path.stem}.sql").write_text("\n".join(lines), "utf-8")
    for name in PLAIN_FILES:
        (folder / name).write_bytes((data_dir() / name).read_bytes().replace(bytes(data_dir()), b"/made-up/state"))
    for name in FOLDERS:
        shutil.make_archive(folder / name, "zip", data_dir() / name)


def restore(folder):
    data_dir().mkdir()
    for path in folder.glob("*.sql"):
        with closing(sqlite3.connect(data_dir() / f"{path.stem}.sqlite")) as db:
            db.executescript(path.read_text("utf-8"))
    for name in PLAIN_FILES:
        if (folder / name).exists():
            shutil.copyfile(folder / name, data_dir() / name)
    for name in FOLDERS:
        if (packed := folder / f"{name}.zip").exists():
            shutil.unpack_archive(packed, data_dir() / name)


def schemas():
    """Each database's version, and its tables with their columns."""
    found = {}
    for path in data_dir().glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            found[path.name] = (
                db.execute("PRAGMA user_version").fetchone()[0],
                {name: sorted(row[1:] for row in db.execute(f"PRAGMA table_info({name})")) for name in tables},
            )
    return found
