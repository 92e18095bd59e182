import dshw
from dshw.insight.explain import explain
from dshw.insight.requests import seen_in
from dshw_tui.demo import stories
from dshw_tui.demo.captures import demo_captures
from tests.support.logs import NOW_MS


def test_the_demos_calls_hold_what_compaction_left(demo):
    def texts(seen):
        return [[block.get("text") for block in message["content"]] for message in seen.messages]

    found = explain(dshw.Home(demo), stories.daily_report(NOW_MS).id)
    with demo_captures(demo) as store:
        for sent in found.requests:
            captured, rebuilt = (seen_in(found.session, found.history, sent, source) for source in (store, None))
            assert (captured.origin, texts(captured)) == ("captured", texts(rebuilt))
    assert texts(captured)[1][0].startswith("Five reports are written.")
