"""A recording that was made with a plugin must notice when the plugin stops doing its work."""

import asyncio

from dshw.analysis.export.bundle import gather_bundle
from dshw.home import FullHome
from dshw.plugins.check import check
from dshw.replay.accepting import accept
from dshw.replay.runner import replay
from dshw.replay.setup import Setup
from dshw_tui.demo.writer import Call
from tests.support.logs import first, writer
from tests.support.plugins import PATIENT, plugin

STRICT = """\
export function apply(ctx) {
  const isTo = (exec, file) => exec.arguments.file_path === file
  ctx.on('tools/pre-execute', (exec, next) => (isTo(exec, 'denied') ? { kind: 'deny', reason: 'no' } : next()))
  ctx.on('tools/post-execute', (exec, { content }, next) =>
    isTo(exec, 'signed') ? { kind: 'accept', content: [...content, { type: 'text', text: 'checked' }] } : next())
}
"""


def write_exported_denial(home, path):
    """Write a bundle as `export` would, whose log does not say who failed the call."""
    log = writer()
    log.turn("Write.")
    log.step("", Call("write", {"file_path": "denied", "content": ""}, "Error: no"))
    first(log, "tool/result")["data"]["message"]["isError"] = True
    log.step("I may not.")
    log.save(home)
    path.write_bytes(gather_bundle(FullHome(home), log.id, None).packed())


def test_a_denial_or_a_rewrite_that_has_gone_is_a_divergence(tmp_path, home):
    steps = [{"call": "write", "arguments": {"file_path": name, "content": ""}} for name in ("denied", "signed")]
    folder = plugin(tmp_path / "p", STRICT, {"dshw.debug.json": {"smoke": steps}}, main="index.js")
    asyncio.run(check(folder, PATIENT, "load", kept := tmp_path / "kept"))
    files = [kept / "call-write.dshw.zip", kept / "call-write-2.dshw.zip", kept / "saved.zip", kept / "unsaved.zip"]
    write_exported_denial(home, files[2])
    files[3].write_bytes(files[2].read_bytes())

    def replayed(*patches):
        setup = Setup(plugins=(folder,), patches=patches, timeout_s=180)
        results = asyncio.run(replay(FullHome(home), files, setup, keep=tmp_path / "replays"))
        return results, [(each.ok, *(note.code for note in each.notes)) for each in results]

    results, verdicts = replayed()
    assert verdicts == [(True,), (True,), (True, "denial_untested"), (True, "denial_untested")]
    accept(FullHome(home), results[2])

    (folder / "index.js").write_text("export function apply() {}")
    (patch := tmp_path / "typo.yml").write_text("- id: tool-bash\n- id: tool-bsah\n  disabled: true\n")
    (denied, signed, saved, _), verdicts = replayed(patch)
    assert verdicts == [*[(False, "no_such_row")] * 3, (True, "no_such_row", "failure_served")]
    assert "line 2: there is no row tool-bsah" in denied.notes[0].message
    assert [(each.divergence.step, each.divergence.recorded) for each in (denied, saved)] == [(1, "Error: no")] * 2
    assert signed.divergence.recorded == f"{signed.divergence.replayed}\nchecked"
    accept(FullHome(home), denied)  # nobody knows what the tool would have given
    assert denied.problem.code == "not_accepted"
