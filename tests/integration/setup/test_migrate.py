from dshw.settings.loading import config_path, load_config
from tests.support.cli import dshw, dshw_json
from tests.support.predecessors import install


def test_it_shows_the_plan_and_acts_only_when_told(home):
    install(home, ["dsh-llm-verifier"], "[]")
    shown = dshw("--home", home, "migrate")
    assert ("+ steering.mode: smart" in shown.stdout, "--yes" in shown.stderr) == (True, True)
    assert not config_path().exists()

    done = dshw_json("--home", home, "migrate", "--yes")
    assert (done["applied"], load_config().steering.mode) == (True, "smart")
    assert [each["code"] for each in done["problems"]] == ["replaced_plugin"]
