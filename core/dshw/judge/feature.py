"""The judge scores an agent's work."""

from dshw.extension.feature import Feature, Lazy, SessionStoreSpec

STORE_FILE = "judge.sqlite"
_JUDGE_STORE = Lazy("dshw.judge.store:JudgeStore")  # one for all homes

FEATURE = Feature(
    name="judge",
    tools=Lazy("dshw.judge.tools:agent_tools"),
    stores=(SessionStoreSpec(kind="verdicts", file=STORE_FILE, open=lambda home: _JUDGE_STORE(), holds_history=True),),
)
