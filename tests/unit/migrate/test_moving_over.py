import pytest

from dshw.base import jsontext
from dshw.migrate.migration import Migration
from dshw.migrate.table import PLUGINS
from dshw.settings import Config, JudgeModel
from dshw.settings.loading import config_path, load_config
from dshw.setup.names import setting_named
from dshw_tui.migrate.text import plan_lines, result_lines
from dshw_tui.text.lines import text_of
from tests.support.predecessors import KEY, install, write_capture, write_marks


def moved(home, profile=None):
    (migration := Migration(home, profile)).apply()
    return migration, load_config()


def left(migration):
    return {
        each.theirs: each.why.message for move in migration.moves for each in move.settings if each.outcome == "left"
    }


def test_every_rule_leads_to_a_setting():
    assert all(setting_named(rule.ours).name == rule.ours for plugin in PLUGINS for rule in plugin.rules)


def test_the_plan_opens_with_what_will_spend_money_and_the_result_ends_with_the_next_step(home):
    install(home)
    first, *rest = map(text_of, plan_lines(Migration(home)))
    assert first.startswith("! This turns on what spends money in attached runs: steering.mode, ")
    assert "guard.safety.enabled" in first
    assert "  - maxConcurrency is not carried over. judge.concurrency must be at most 64." in rest
    assert "dshw attach" in text_of(list(result_lines(moved(home)[0]))[-1])
    assert not any("spends money in attached runs:" in text_of(line) for line in plan_lines(Migration(home)))


def test_all_five_at_once(home, write_config):
    path = write_config("# mine\njudge: {threshold: 0.5}\n")
    install(home)
    theirs = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}
    shown = "\n".join(map(text_of, plan_lines(plan := Migration(home))))
    assert path.read_text() == "# mine\njudge: {threshold: 0.5}\n"

    migration, config = moved(home)
    assert (config.capture.deltas, config.capture.max_mb) == (True, 100)
    assert (config.kobold.exe_path, config.kobold.timeout_s) == (r"C:\kobold\koboldcpp.exe", 90.5)
    assert config.tools.override["koboldcpp_run"].name == "local_run"
    assert config.judge.models == (JudgeModel(model="deepseek-flash", effort="none"), JudgeModel(model="deepseek-pro"))
    assert (config.steering.mode, config.steering.best_of_n.mode) == ("smart", "every_step")
    assert (config.steering.rewrite.level, config.steering.rewrite.routes) == ("compact", ("deepseek-official/*",))
    assert config.guard.features == ["safety", "pruner", "router", "jev_tools"]
    assert (config.guard.safety.on_error, config.guard.pruner.max_extra, config.guard.unanswered) == ("deny", 2, "deny")
    assert {"write", "terminal"} <= set(config.guard.safety.tools)

    assert (config.judge.threshold, "Your judge.threshold: 0.5 stays" in shown) == (0.5, True)
    assert list(left(migration)) == ["kcppsPath", "maxConcurrency", "safetyGuard.blockThreshold"]
    assert [move.unmatched for move in migration.moves] == [
        ["pruneEvery"],
        [],
        ["cacheDir"],
        ["toolPruner.minScoreThreshold"],
        [],
    ]
    assert KEY not in path.read_text() + shown + jsontext.dumps(plan.to_json()).decode()
    assert (path.read_text().startswith("# mine\n"), "retries" in path.read_text()) == (True, False)
    assert all(file.read_bytes() == data for file, data in theirs.items())
    assert not Migration(home).has_work


def test_a_later_layer_replaces_a_config_whole_and_the_settings_page_wins(home):
    install(home, ["dsh-koboldcpp"], "- {id: koboldcpp-tool, config: {model: first, maxTokens: 5}}")
    (home / "cordis.patch.yml").write_text("- {id: koboldcpp-tool, config: {model: second, autoStart: false}}")
    (home / "settings.yaml").write_text("llm-koboldcpp: {model: third}")
    (home / "settings.yaml.imported").write_text("llm-koboldcpp: {idleStopMinutes: 1}")
    kobold = moved(home)[1].kobold
    assert (kobold.model, kobold.auto_start, kobold.max_tokens, kobold.idle_stop_minutes) == ("third", False, 8192, 30)


def test_a_row_of_the_users_own_is_found_and_its_keys_variable_is_kept(home):
    row = "{id: mine, name: ./dsh-jev/lib/index.js, config: {client: {apiKey: !!js process.env.MY_TS_KEY }}}"
    (home / "cordis.patch.yml").write_text(f"- insert: [{row}]")
    assert moved(home)[1].guard.model.key_env == "MY_TS_KEY"


def test_profiles_that_differ_are_named_and_can_be_chosen(home):
    for profile in ("headless", "web"):
        install(home, ["dsh-koboldcpp"], f"- {{id: koboldcpp-tool, config: {{model: {profile}}}}}", profile)
    plan = Migration(home)
    assert (plan.config.kobold.model, "--profile headless" in plan.moves[0].notes[0].message) == ("web", True)
    assert moved(home, "headless")[1].kobold.model == "headless"


@pytest.mark.parametrize(
    ("packages", "patch"),
    [
        ([], "- {id: llm-verifier, config: {autoVerifyMode: strict}}"),
        (["dsh-llm-verifier"], "- {id: llm-verifier, disabled: true}"),
        (["dsh-llm-verifier"], "- {id: llm-verifier, config: {enabled: false, autoVerifyMode: strict}}"),
        (["dsh-jev"], "- {id: dsh-jev, config: {safetyGuard: {blockThreshold: 0.9}}}"),
    ],
)
def test_a_plugin_that_is_off_starts_no_spending_and_leaves_the_guard_on(home, packages, patch):
    install(home, packages, patch)
    (home / "jev-enabled.json").write_text('{"enabled": false}')
    config = moved(home)[1]
    assert (config.steering.features, config.guard.features, config.guard.enabled) == ([], [], True)


def test_only_programs_that_dshw_does_not_know_are_added(home):
    install(home, ["dsh-efficiency"], "- {id: dsh-efficiency, config: {tools: [python, git, cadtool]}}")
    assert moved(home)[1].capabilities.programs == {"cadtool": ""}


def test_a_judge_at_another_provider_is_not_sent_to_deepseek(home):
    install(home, ["dsh-llm-verifier"], "- {id: llm-verifier, config: {provider: office, model: qwen}}")
    migration, config = moved(home)
    assert (config, config_path().exists()) == (Config(), False)
    assert "address of office" in left(migration)["provider, model"]


def test_aliases_and_captures_come_over_once(home, write_config):
    write_config("capabilities: {machine: false, semantic: false}")
    (skill := home / "skills" / "quotes").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: quotes\ndescription: Prices.\n---\nText.\n")
    write_marks(home, quotes={"aliases": ["行情", "?"], "priority": 99}, gone={"hidden": True}, plain={"notes": ""})
    write_capture(folder := home / "thunderforge-capture")

    first, second = moved(home)[0], moved(home)[0]
    quotes, gone = first.moves[1].marks
    assert (quotes.marks.aliases, quotes.marks.priority, gone.entry) == (("行情",), 10, None)
    assert [each.name for each in second.moves[1].marks] == ["gone"]
    assert (first.imported[folder].imported, first.imported[folder].missing_files) == (1, 1)
    assert (second.imported[folder].imported, second.imported[folder].already_there) == (0, 1)


def test_a_broken_file_is_named_and_holds_up_nothing_else(home):
    install(
        home, ["dsh-llm-verifier"], "- {id: llm-verifier, config: {timeoutMs: soon, extraJudges: [], maxRetries: 1}}"
    )
    write_marks(home).write_text("{")
    (home / "settings.yaml").write_text("a: [")
    migration, config = moved(home)
    assert ([each.code for each in migration.problems], config.judge.retries) == (["bad_yaml", "bad_json"], 1)
    assert list(left(migration)) == ["timeoutMs"]
