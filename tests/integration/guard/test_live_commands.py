"""`guard stats`, `guard drill`, and what `doctor` says of the guard, with no harness running."""

import time
from contextlib import closing

from dshw.base.errors import problem
from dshw.guard.store import Decision, DecisionStore
from dshw.pricing.usage import Spend, Usage
from dshw.settings.loading import load_config
from tests.support import manual
from tests.support.attached import attach
from tests.support.cli import dshw, dshw_json
from tests.support.guarding import write_rules
from tests.support.logs import simple


def test_stats_count_what_was_measured(home, tmp_path):
    assert "decided nothing yet" in dshw("--home", home, "guard", "stats").stdout
    assert "No decision of the guard matches" in dshw("--home", home, "guard", "stats", "--since", "1h").stdout
    (log := simple()).save(home)
    now = {"time_ms": int(time.time() * 1000), "session": log.id}
    paid, late = Spend(Usage(1000), 0.002, 1), problem("TIMEOUT", "Too late.")
    with closing(DecisionStore(home)) as store, closing(DecisionStore(tmp_path)) as another_homes:
        another_homes.add([Decision(feature="rules", action="deny", **now)])
        store.add(
            [
                Decision(feature="rules", action="deny", rule="worst", latency_ms=1, time_ms=5, session="old"),
                Decision(feature="rules", action="ask", rule="reset", outcome="approved", latency_ms=3, **now),
                Decision(feature="shaper", action="shaped", removed_chars=9000, spend=paid, latency_ms=300, **now),
                Decision(feature="shaper", action="none", cached=True, latency_ms=1, **now),
                Decision(feature="shaper", action="none", fault=late, latency_ms=500, **now),
            ]
        )
        stats = dshw_json("--home", home, "guard", "stats")
        assert [stats[key] for key in ("decisions", "denied", "asked", "failures", "cost_usd")] == [5, 1, 1, 1, 0.002]
        assert (stats["features"]["shaper"]["median_ms"], stats["outcomes"]) == (400, {"approved": 1})
        for narrowed in (["--since", "1h"], ["--session", log.id[:-1]]):
            assert dshw_json("--home", home, "guard", "stats", *narrowed)["rules"] == {"reset": 1}
        said = dshw("--home", home, "guard", "stats").stdout
        assert all(text in said for text in ("characters removed: 9,000", "Last failure: Too late.", "$0.0020"))
        page = manual.read("docs/reference/json.md")
        assert [field for field in [*stats, *stats["features"]["rules"]] if f"`{field}`" not in page] == []

        store.add([Decision(feature="safety", action="allow", spend=Spend(Usage(9), requests=1, unpriced=1), **now)])
        assert dshw_json("--home", home, "guard", "stats")["cost_usd"] is None
    assert dshw("--home", home, "guard", "stats", "--since", "soon").returncode == 2


def test_with_no_harness_the_drill_tries_the_installed_worker_and_fails(home, tmp_path, write_config):
    assert dshw_json("--home", home, "guard", "drill", code=1)["error"]["code"] == "not_attached"
    attach(home)
    assert "installed, but not live" in dshw("--home", home, "guard", "drill").stdout
    drilled = dshw_json("--home", home, "guard", "drill", code=1)
    assert (drilled["ok"], drilled["live"], len(drilled["harnesses"][0]["probes"])) == (True, False, 4)

    write_rules("exempt: [{rule: drill-deny}]")
    failed = dshw("--home", home, "guard", "drill")
    assert (failed.returncode, failed.stdout.count("expected: denied")) == (1, 2)
    attach(home, python=tmp_path / "gone")
    assert "cannot run the worker" in dshw("--home", home, "guard", "drill").stdout
    write_config("guard: {enabled: false}")
    assert dshw_json("--home", home, "guard", "drill", code=1)["error"]["code"] == "guard_off"


def test_the_drill_and_the_stats_name_a_fault_in_the_settings_and_go_on(home, write_config):
    attach(home)
    (log := simple()).save(home)
    write_config("guard: {on_eror: ask}")
    drill, stats = (dshw("--home", home, "guard", *words) for words in (["drill"], ["stats", "--session", log.id]))
    assert all("on_error" in done.stderr for done in (drill, stats))
    assert "installed, but not live" in drill.stdout
    assert (stats.returncode, stats.stdout) == (0, "No decision of the guard matches.\n")


def test_attach_and_the_doctor_say_whether_the_judge_is_in_the_loop(home, write_config):
    assert dshw_json("--home", home, "doctor", code=1)["steering"] is None
    for command in (("attach", "--no-proof"), ("doctor",)):
        write_config("{}")
        assert "not in the loop" in dshw("--home", home, *command).stdout
        write_config(
            "judge: {models: [{via: session}]}\nsteering: {mode: smart, shadow: true, best_of_n: {mode: recovery}}"
        )
        assert "changes nothing: gates (smart), best of N" in dshw("--home", home, *command).stdout
        stated = {"mode": "smart", "shadow": True, "features": ["gates", "best_of_n"]}
        assert dshw_json("--home", home, *command)["steering"] == stated


def test_the_doctor_states_the_settings_and_names_broken_files(home, tmp_path, write_config):
    write_config("guard: {unanswered: allow, on_error: ask, loops: {enabled: true}}")
    stated = {"enabled": True, "unanswered": "allow", "on_error": "ask", "features": ["loops"]}
    attached = dshw_json("--home", home, "attach", "--no-proof")
    assert attached["guard"] == dshw_json("--home", home, "doctor")["guard"] == stated
    write_rules("rules: [oops")
    (tmp_path / "state" / "guard.sqlite").write_text("rubbish" * 99)
    done = dshw("--home", home, "doctor")
    assert done.returncode == 1
    assert all(text in done.stdout for text in ("the call runs", "guard-rules.yaml, line", "guard.sqlite is damaged"))


def test_the_example_in_the_manual_loads(write_config):
    example = manual.blocks("docs/guide/guard.md", "yaml")[-1]
    assert load_config(write_config(example)).guard.features == ["safety", "loops", "shaper"]
