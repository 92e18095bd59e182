"""`attach` tries a run before it changes anything."""

import shlex
import sys

import pytest

from tests.support.attached import script
from tests.support.cli import dshw, dshw_json
from tests.support.front_ends import npm_harness
from tests.support.harness import OLD_RELEASE, RELEASE

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_attach_and_doctor_name_the_harness_that_passed_and_leave_nothing_of_the_trial(home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    (proof,) = dshw_json("--home", home, "attach")["proofs"]
    assert (proof["ok"], proof["version"].replace("-rc.", "rc")) == (True, RELEASE)
    assert files_in(tmp_path / "user") == files_in(home / "sessions") == []
    assert files_in(tmp_path / "state") == ["guard-policy.json"]
    assert f"harness {proof['version']} finished a trial run" in dshw("--home", home, "doctor", "--prove").stdout


if not OLD_RELEASE:

    def test_the_harness_from_npm_passes_too(home, tmp_path, write_config):
        harness = script(tmp_path / "dsh", f'exec {shlex.join(npm_harness())} "$@"')
        write_config(f"plugins: {{harness: {harness}}}")
        (proof,) = dshw_json("--home", home, "attach")["proofs"]
        assert (proof["ok"], proof["version"]) == (True, "0.1.0-rc.8")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("exit 0", "without doing its task"),
        ("echo 'dsh: no such row' >&2; exit 3", "code 3: no such row"),
        ("echo 'The trial run ended: dshw-drill-deny'", "did not guard it"),
        ("echo 'The trial run ended: dshw rule drill-deny'", "not captured"),
        ("exec sleep 600", "had not finished"),
    ],
)
def test_a_failed_trial_changes_nothing(home, tmp_path, write_config, body, cause):
    write_config(f"plugins: {{harness: {script(tmp_path / 'dsh', body)}, timeout_s: {1 if 'sleep' in body else 60}}}")
    error = dshw_json("--home", home, "attach", code=1)["error"]
    assert (error["code"], cause in error["message"]) == ("proof_failed", True)
    assert (files_in(home), files_in(tmp_path / "state")) == ([], ["config.yaml"])
    assert dshw_json("--home", home, "attach", "--no-proof")["changes"]
    (found,) = dshw_json("--home", home, "doctor", "--prove", code=1)["problems"]
    assert cause in found["message"]


def test_with_no_harness_it_says_that_it_could_not_check(home, tmp_path, monkeypatch):
    (hidden := tmp_path / "hidden").mkdir()
    (hidden / "deepseek_harness_runtime.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(hidden))
    monkeypatch.setenv("PATH", str(hidden))
    said = dshw("--home", home, "attach").stdout
    assert "Attached to" in said
    assert "could not check" in said
