"""For each promise of the guard, breaks the code in one place and sees the named test fail.

`poe drills [WORD]` takes some minutes. It breaks a copy of `core/`, never the source.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
HARNESS = "tests/harness/test_guard_in_harness.py::test_"
FEATURES = "tests/harness/test_guard_features_in_harness.py::test_"
LIVE, ASKING = "tests/guard/test_live.py::test_", "tests/guard/test_asking.py::test_"
RULES, RULES_FILE = "tests/guard/test_rules.py::test_", "tests/guard/test_rules_file.py::test_"
GATE, FALLBACK, ADVICE = (f"harness/bridge/{name}.mjs" for name in ("gate", "fallback", "advice"))


class Drill(NamedTuple):
    promise: str
    file: str  # under core/dshw
    sound: str
    broken: str
    test: str


# fmt: off
DRILLS = [
    Drill("A denied call does not run", GATE,
          "if (verdict.decision === 'deny')", "if (false)",
          HARNESS + "a_denial_stops_the_call_and_an_ask_reaches_the_user"),
    Drill("An unanswered ask does not run", GATE,
          " && mayGoUnanswered", "",
          HARNESS + "a_denial_stops_the_call_and_an_ask_reaches_the_user"),
    Drill("No plugin overrules a verdict", GATE,
          "? denials.get(exec) :", "? undefined :",
          HARNESS + "a_verdict_holds_against_a_plugin_that_always_gets_in_front"),
    Drill("A call that skipped the check is refused", GATE,
          ") : SKIPPED", ") : undefined",
          HARNESS + "a_verdict_holds_against_a_plugin_that_always_gets_in_front"),
    Drill("Ordinary work passes beside an allow-everything plugin", GATE,
          "&& goFirst()", "",
          HARNESS + "a_plugin_that_allows_everything_changes_nothing[skip]"),
    Drill("Calls in run_code are guarded", GATE,
          "exec => hooks.wants('before_tool', exec.name) || fallback.covers(exec)", "exec => !exec.parent",
          HARNESS + "calls_nested_in_run_code_are_guarded"),
    Drill("A subagent's ask counts as unanswered", GATE,
          "!== 'never'", "!== 'other'",
          HARNESS + "a_subagent_is_guarded_and_has_nobody_to_ask"),
    Drill("The worst is denied while the worker is down", FALLBACK,
          "{ decision: 'deny', source", "{ decision: 'allow', source",
          HARNESS + "with_the_worker_gone_the_turn_finishes_and_what_a_rule_might_cover_is_asked_about"),
    Drill("What a rule might cover needs an answer while the worker is down", GATE,
          " && !verdict.needsAnswer", "",
          HARNESS + "with_the_worker_gone_the_turn_finishes_and_what_a_rule_might_cover_is_asked_about"),
    Drill("A call waits for a worker that is restarting", "harness/bridge/worker.mjs",
          "if (!this.isReturning) return", "if (this.#failures || !this.isReturning) return",
          HARNESS + "a_call_waits_for_a_worker_that_is_restarting"),
    Drill("Start-up keeps the harness alive", "harness/bridge/worker.mjs",
          "this.#stopWaiting(), RETURN_MS)", "this.#stopWaiting(), RETURN_MS).unref()",
          "tests/harness/test_front_ends_in_harness.py::test_an_attached_run_ends_as_a_detached_one_does[headless]"),
    Drill("The last good rules outlast a slip", "guard/rules/last_good.py",
          "[*book.rules, *kept]", "book.rules",
          HARNESS + "the_settings_and_the_rules_follow_their_files"),
    Drill("Unguarded calls are counted", FALLBACK,
          "Number(decision === 'allow' &&", "Number(false &&",
          HARNESS + "with_the_worker_gone_the_turn_finishes_and_what_a_rule_might_cover_is_asked_about"),
    Drill("on_error holds without a worker", FALLBACK,
          "'guard-policy.json'", "'none.json'",
          HARNESS + "on_error_holds_even_if_the_worker_never_starts[deny-expected0]"),
    Drill("Hidden tools are not offered", ADVICE,
          "!hidden.includes(tool.name)", "true",
          FEATURES + "the_pruner_and_the_jev_tools"),
    Drill("A notice reaches the model once", ADVICE,
          "notices?.splice(0)", "notices",
          FEATURES + "the_safety_checks_the_shaper_the_loop_guard_and_the_router"),
    Drill("The rules are on by default", "settings/guard.py",
          "enabled: bool = True", "enabled: bool = False",
          LIVE + "by_default_only_the_rules_are_on_and_no_model_is_asked"),
    Drill("The store holds no secret", "guard/live/journal.py",
          "masked(entry, self._redactor.remembering(family.memory))", "entry",
          LIVE + "by_default_only_the_rules_are_on_and_no_model_is_asked"),
    Drill("A crash is no pass", "harness/hook_table.py",
          "if None in results and", "if False and",
          LIVE + "a_check_that_crashes_is_no_pass_and_spoils_no_other_verdict"),
    Drill("The strictest result wins", "guard/live/checker.py",
          "combined([by_rules, by_model])", "by_model",
          LIVE + "the_model_cannot_soften_a_rule_and_is_not_asked_about_a_denial"),
    Drill("Unknown is not safe", "guard/live/safety.py",
          "_Concern(settings.on_uncertain,", '_Concern("allow",',
          LIVE + "the_strictest_of_the_models_answers_wins_and_unknown_is_not_safe"),
    Drill("Unknown is not zero", "guard/decision_model/typesafe.py",
          "noul: _Probability | None = None", "noul: _Probability | None = 0",
          ASKING + "a_malformed_answer_is_unknown_and_never_zero"),
    Drill("The model is sent no secret", "guard/decision_model/decider.py",
          "self.redactor.value(state)", "state",
          ASKING + "secrets_are_masked_and_the_usual_keys_go_to_no_other_host"),
    Drill("A service's key goes to no other host", "guard/decision_model/decider.py",
          "None if own else usual.key_env", "usual.key_env",
          ASKING + "secrets_are_masked_and_the_usual_keys_go_to_no_other_host"),
    Drill("Exact repeats are left to the harness", "guard/live/loops.py",
          " or before == run.last", "",
          LIVE + "a_repeated_error_gets_a_notice_and_an_exact_repeat_is_left_to_the_harness"),
    Drill("The loop guard cools down", "guard/live/loops.py",
          "if cooling or", "if",
          LIVE + "a_cycle_gets_a_notice_then_quiet_and_a_new_prompt_starts_afresh"),
    Drill("The pruner keeps core tools", "guard/live/pruner.py",
          "(*CORE_TOOLS, *self._settings.keep)", "self._settings.keep",
          LIVE + "the_pruner_keeps_core_tools_and_the_most_relevant"),
    Drill("The pruner keeps a minimum", "settings/guard.py",
          "min_extra: Count = 3", "min_extra: Count = 0",
          LIVE + "the_pruner_keeps_core_tools_and_the_most_relevant"),
    Drill("The pruner chooses once", "guard/live/pruner.py",
          "if prompt.first else", "if True else",
          LIVE + "the_pruner_chooses_once_even_across_restarts_and_forks"),
    Drill("The router does not nag", "guard/live/router.py",
          " or name in suggested", "",
          LIVE + "the_router_names_one_skill_and_never_the_same_twice_running"),
    Drill("The shaper keeps what is uncertain", "guard/live/shaper.py",
          " and answer.confidence >= _LEAST_CONFIDENCE", "",
          LIVE + "the_shaper_drops_only_what_is_surely_routine"),
    Drill("The shaper keeps failures", "guard/live/shaper.py",
          " and not _ALARMING.search(line)", "",
          LIVE + "the_shaper_drops_only_what_is_surely_routine"),
    Drill("Advice that fails is counted", "guard/hooks.py",
          'self._journal.note(builder.decided("none", fault=fault))', "pass",
          LIVE + "output_that_cannot_be_kept_whole_is_not_shaped_and_the_failure_is_counted"),
    Drill("The strictest rule wins", "guard/rules/rulebook.py",
          "STRICTNESS[rule.decision] > STRICTNESS[verdict.decision]", "True",
          RULES + "the_strictest_result_wins_and_says_why_and_what_to_do"),
    Drill("Rules see through wrappers", "shell/launchers.py",
          "**dict.fromkeys(_WRAPPERS, _wrapper),", "",
          "tests/guard/test_rule_properties.py::test_quoting_flag_order_and_wrappers_never_weaken_a_verdict"),
    Drill("Rules follow cd", "shell/script.py",
          "if command.program in _CHANGES_FOLDER:", "if False:",
          RULES + "our_own_cases[deny]"),
    Drill("A quoted here-document is data", "shell/bash_words.py",
          "if any(quote in", "if False and any(quote in",
          RULES + "our_own_cases[allow]"),
    Drill("A temporary folder may be emptied", "guard/effects/places.py",
          "temporary.end() < len(path)", "False",
          RULES + "our_own_cases[allow]"),
    Drill("An unknown target asks", "guard/effects/places.py",
          "if UNKNOWN in effect.path:", "if False:",
          RULES + "our_own_cases[ask]"),
    Drill("A destructive command that does not parse asks", "shell/bash.py",
          "script.unparsed.append(source.decode())", "pass",
          RULES + "our_own_cases[ask]"),
    Drill("A command past a limit asks", "shell/budget.py",
          "self._depth >= DEEPEST", "False",
          RULES + "a_command_past_a_limit_asks[nesting]"),
    Drill("A broken rules file leaves the built-in rules on", "guard/rules/loading.py",
          "() if problems else exemptions", "exemptions",
          RULES_FILE + "a_broken_file_names_the_fault_and_leaves_the_built_in_rules_on"),
]
# fmt: on


def installed_copy(folder):
    """A Python in which a copy of the core is the installed one, since a harness's worker ignores PYTHONPATH."""
    core = shutil.copytree(ROOT / "core", folder / "core")
    venv.create(folder / "venv", symlinks=True)
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "drills.pth").write_text("\n".join([str(core), *sys.path]))
    return folder / "venv/bin/python", core


def pytest_on(python, *tests):
    command = [python, "-m", "pytest", "-xq", "-p", "no:cacheprovider", *tests]
    env = os.environ | {"FAIL_ON_SKIP": "1"}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)


def main(word=""):
    chosen, missed = [drill for drill in DRILLS if word in drill.promise + drill.file], 0
    if not chosen:
        sys.exit(f"No promise or file has {word!r} in it.")
    with tempfile.TemporaryDirectory() as folder:
        python, core = installed_copy(Path(folder))
        if (sound := pytest_on(python, *dict.fromkeys(drill.test for drill in chosen))).returncode:
            sys.exit(f"{sound.stdout}{sound.stderr}\nThe tests must pass before anything is broken.")
        for drill in chosen:
            source = (path := core / "dshw" / drill.file).read_text("utf-8")
            path.write_text(source.replace(drill.sound, drill.broken), "utf-8")
            caught = " 1 failed" in f" {pytest_on(python, drill.test).stdout.splitlines()[-1]}"
            path.write_text(source, "utf-8")
            missed += not caught
            sys.stdout.write(f"{'caught' if caught else 'MISSED':8}{drill.promise}\n")
            sys.stdout.flush()
    sys.exit(bool(missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
