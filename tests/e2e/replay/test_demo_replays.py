import asyncio

from dshw.home import FullHome
from dshw.replay.runner import replay
from dshw.replay.setup import Setup


def test_no_session_of_the_demo_diverges(demo):
    home = FullHome(demo)
    roots = [session.id for session in home.sessions() if session.kind != "subagent"]
    results = asyncio.run(replay(home, roots, Setup(timeout_s=180)))
    assert {each.title: each.divergence for each in results if each.divergence} == {}
    assert [each.problem.code for each in results if each.problem] == ["unfinished_recording"] * 2
