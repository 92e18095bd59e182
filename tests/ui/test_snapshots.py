"""A snapshot shows that nothing changed, so each also asserts that what it shows is right."""

import pytest

from tests.support.screen import Driver, workbench

SCENES = {
    "80x24": ((80, 24), "", "n", ["[2 Trace]", "✗ bash", "assert 50 == 0", "q quit"]),
    "120x40-light": (
        (120, 40),
        "theme: light",
        "G2jjjjjjj]]",
        ["问卷 统计", "[Output]", '+rows = csv.DictReader(open("问卷.csv"'],
    ),
    "180x50": (
        (180, 50),
        "",
        "2jj",
        ["├ ✓ Check the queue logic", "429 RATE_LIMIT", "× $0.66/M", "^o attaches dshw", "No verdicts"],
    ),
    "stats-120x32": ((120, 32), "", "S", ["[Tools 5]", "▌bash", "Failures↓", "Failures · by day · bash"]),
    "transcript-80x24": ((80, 24), "", "nV", ["Transcript", "✗ ▸ bash", "assert 50 == 0", "V trace"]),
    "transcript-120x32-light": (
        (120, 32),
        "theme: light",
        "G2VG",
        ["统计读者满意度", "+rows = csv.DictReader(", "100%"],
    ),
}


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, demo, write_config, scene):
    size, config, keys, expected = SCENES[scene]
    write_config(f"{config}\ncapabilities: {{machine: false}}")

    async def act(pilot):
        screen = Driver(pilot)
        for key in ["", *keys]:
            await screen.press(*key)
            await screen.settled()
            await screen.loses("still reading")
            await screen.until(lambda: all(text.is_current for text in screen.app.screen.query("Scroll")))
        await screen.sees(*expected)
        await screen.until(lambda: screen.capabilities.is_current, "the scan")

    assert snap_compare(workbench(demo), terminal_size=size, run_before=act)
