"""What becomes of each plugin's settings, data and commands. `docs/reference/replaced-plugins.md` is made from this."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dshw.base.errors import Problem, problem
from dshw.migrate import conversions as to


class Rule(NamedTuple):
    """`convert` gets the value of each name in `theirs`, or None where it is not set, and returns that of `ours`."""

    theirs: str
    ours: str
    convert: Callable[..., Any] = to.same
    note: Problem | None = None  # shown whenever the rule changes a setting
    always: bool = False  # the other rules need it, so it applies even if none of its names is set

    @property
    def spends(self) -> bool:
        return self.note in (_SPENDS, _OWN_PROMPTS)


class Plugin(NamedTuple):
    name: str
    packages: tuple[str, ...]
    sections: tuple[str, ...]  # the ids of its rows, and its names in the harness's settings.yaml
    rules: tuple[Rule, ...] = ()
    defaults: Mapping[str, Any] = {}  # those that differ from ours, and are carried over while it is in use
    switch: str | None = None  # a JSON file in the home, whose `enabled` turns it off
    captures: str | None = None  # a folder in the home, unless its setting `dir` names another
    marks: str | None = None  # a file in the home, with the user's aliases
    commands: Mapping[str, str] = {}  # its commands and tools that have another name here
    left_behind: Problem | None = None


_SPENDS = problem("migration_note", "This spends money in attached runs.")
_PRUNES = problem("migration_note", "The limit also covers the calls that dshw has captured, in every home.")
_NEEDS_KEY = problem("migration_note", "The key is not copied. It must be in the environment of dshw and the harness.")
_OWN_PROMPTS = problem("migration_note", "This spends money, and scores differ from the plugin's. Try steering.shadow.")
_UNASKED = problem("migration_note", "This also covers the calls that dshw's own rules ask about.")
_RULING = to.renamed({"deny-guarded": "deny", "deny-all": "deny"})
_ONLY_GUARDED = problem("migration_note", "Only the tools in guard.safety.tools are covered.")

PLUGINS = (
    Plugin(
        "ThunderForge",
        ("dsh-thunderforge",),
        ("thunderforge-capture",),
        (
            Rule("enabled", "capture.enabled"),
            Rule("providers", "capture.providers"),
            Rule("captureDeltas", "capture.deltas"),
            Rule("maxStringLength", "capture.max_string"),
            Rule("maxFiles", "capture.max_calls", note=_PRUNES),
            Rule("maxTotalBytes", "capture.max_mb", to.megabytes, _PRUNES),
        ),
        captures="thunderforge-capture",
        commands={
            "thunderforge_debugger": "dshw_debugger",
            "thunderforge_scaffold": "dshw plugin new",
            "thunderforge_upgrade": "dshw plugin upgrade",
            "thunderforge_profile": "dshw profile",
            "mcp.mjs": "dshw mcp",
        },
    ),
    Plugin(
        "dsh-koboldcpp",
        ("dsh-koboldcpp", "dsh-koboldcpp-hands"),
        ("koboldcpp-tool", "llm-koboldcpp"),
        (
            Rule("baseURL", "kobold.base_url"),
            Rule("exePath", "kobold.exe_path", to.program),
            Rule("kcppsPath", "kobold.kcpps_path", to.file_path),
            Rule("autoStart", "kobold.auto_start"),
            Rule("stopBehavior", "kobold.stop_behavior"),
            Rule("idleStopMinutes", "kobold.idle_stop_minutes"),
            Rule("model", "kobold.model"),
            Rule("maxTokens", "kobold.max_tokens"),
            Rule("timeoutMs", "kobold.timeout_s", to.seconds),
            Rule("toolName", "tools.override.koboldcpp_run.name"),
            Rule("toolDescription", "tools.override.koboldcpp_run.description"),
            Rule("visionToolName", "tools.override.koboldcpp_vision.name"),
            Rule("visionToolDescription", "tools.override.koboldcpp_vision.description"),
            Rule("enableVisionTool", "tools.override.koboldcpp_vision.enabled"),
        ),
        defaults={"baseURL": "http://127.0.0.1:5001"},
        left_behind=problem("migration_note", "Paths that it took from environment variables are not carried over."),
    ),
    Plugin(
        "dsh-llm-verifier",
        ("dsh-llm-verifier",),
        ("llm-verifier",),
        (
            Rule(
                "provider model reasoningEffort maxTokens temperature extraJudges",
                "judge.models",
                to.judges,
                _NEEDS_KEY,
                always=True,
            ),
            Rule("criteriaPreset criteriaFile", "judge.criteria", to.criteria),
            Rule("autoVerifyThreshold", "judge.threshold"),
            Rule("autoVerifyFinalRepeats", "judge.repeats"),
            Rule("maxConcurrency", "judge.concurrency"),
            Rule("maxRetries", "judge.retries"),
            Rule("timeoutMs", "judge.timeout_s", to.seconds),
            Rule("autoRouteMaxInputChars", "judge.evidence_chars"),
            Rule("autoVerifyMaxChars", "judge.session_chars"),
            Rule("autoVerifyMode", "steering.mode", note=_OWN_PROMPTS),
            Rule("autoVerifyPlanMode", "steering.plan_gate"),
            Rule("autoVerifyTeamTasks", "steering.team_gate"),
            Rule("autoVerifySubagents", "steering.subagents"),
            Rule("autoVerifyMaxPerTask", "steering.budget.acceptance.task"),
            Rule("autoVerifyMaxPerSession", "steering.budget.acceptance.session"),
            Rule("autoRouteMaxPerTask", "steering.budget.routing.task"),
            Rule("autoRouteMaxPerSession", "steering.budget.routing.session"),
            Rule("autoMaxModelCallsPerTask", "steering.budget.calls.task"),
            Rule("autoMaxModelCallsPerSession", "steering.budget.calls.session"),
            Rule("maxProcessCyclesPerTask", "steering.budget.best_of_n.task"),
            Rule(
                "autoProcessSelection",
                "steering.best_of_n.mode",
                to.renamed({"off": "never", False: "never", True: "recovery", "every-step": "every_step"}),
                _SPENDS,
            ),
            Rule("autoProcessCandidates", "steering.best_of_n.n"),
            Rule(
                "iotThinking iotThinkingProvider iotThinkingModel iotThinkingTargets",
                "steering.rewrite.routes",
                to.rewrite_routes,
            ),
            Rule("iotThinking", "steering.rewrite.enabled", to.is_rewriting, _SPENDS),
            Rule("iotThinking", "steering.rewrite.level", to.rewrite_level),
            Rule("iotThinkingEffort", "steering.rewrite.effort", to.effort),
        ),
        defaults={"autoVerifyMode": "smart"},
        left_behind=problem("migration_note", "Its cache, statistics and recorded decisions are not carried over."),
    ),
    Plugin(
        "dsh-jev",
        ("dsh-jev",),
        ("dsh-jev",),
        (
            Rule("client.apiKey client.baseUrl client.model", "guard.model", to.decision_model, _NEEDS_KEY, True),
            Rule("safetyGuard", "guard.safety.enabled", note=_SPENDS),
            Rule("safetyGuard.guardedTools", "guard.safety.tools", to.guarded_tools),
            Rule("safetyGuard.rules", "guard.safety.rules"),
            Rule("safetyGuard.askApprovalThreshold", "guard.safety.ask_at"),
            Rule("safetyGuard.blockThreshold", "guard.safety.deny_at"),
            Rule("safetyGuard.onError", "guard.safety.on_error", _RULING, _ONLY_GUARDED),
            Rule("safetyGuard.onUncertain", "guard.safety.on_uncertain", _RULING, _ONLY_GUARDED),
            Rule("safetyGuard.inspectionTimeoutMs", "guard.safety.timeout_s", to.seconds),
            Rule("safetyGuard.headlessAsk", "guard.unanswered", to.renamed({"warn": "allow"}), _UNASKED),
            Rule("loopGuard", "guard.loops.enabled"),
            Rule("loopGuard", "guard.loops.ask_model", note=_SPENDS),
            Rule("loopGuard.exclude", "guard.loops.exclude"),
            Rule("loopGuard.noProgressThreshold", "guard.loops.progress_below"),
            Rule("loopGuard.pLoopThreshold", "guard.loops.stuck_at"),
            Rule("loopGuard.cooldownSteps", "guard.loops.cooldown"),
            Rule("toolPruner", "guard.pruner.enabled", note=_SPENDS),
            Rule("toolPruner.alwaysRetain", "guard.pruner.keep"),
            Rule("toolPruner.maxTools", "guard.pruner.max_extra"),
            Rule("toolPruner.minKeep", "guard.pruner.min_extra"),
            Rule("skillRouter", "guard.router.enabled"),
            Rule("skillRouter", "guard.router.ask_model", note=_SPENDS),
            Rule("skillRouter.minCandidates", "guard.router.min_skills"),
            Rule("skillRouter.requestTimeoutMs", "guard.router.timeout_s", to.seconds),
            Rule("resultShaper", "guard.shaper.enabled", note=_SPENDS),
            Rule("resultShaper.shapeTools", "guard.shaper.tools"),
            Rule("resultShaper.thresholdChars", "guard.shaper.min_chars"),
            Rule("resultShaper.maxPerTurn", "guard.shaper.per_turn"),
            Rule("resultShaper.requestTimeoutMs", "guard.shaper.timeout_s", to.seconds),
            Rule("askTools", "guard.jev_tools"),
        ),
        defaults=dict.fromkeys(("safetyGuard", "loopGuard", "toolPruner", "skillRouter", "askTools"), True),
        switch="jev-enabled.json",
        left_behind=problem("migration_note", "Its counters and its log of decisions are not carried over."),
    ),
    Plugin(
        "dsh-capability-aware",
        ("dsh-capability-aware", "dsh-efficiency"),
        ("dsh-capability-aware", "capability-aware", "dsh-efficiency"),
        (Rule("tools", "capabilities.programs", to.programs),),
        marks="data/capability-aware/capabilities.json",
        commands={
            "query, brief": "dshw cap find",
            "list, scan, stale, guide, alias": "dshw cap",
            "doctor": "dshw doctor",
            "capability-lookup": "find-a-capability",
        },
        left_behind=problem(
            "migration_note", "Its HTTP routes, error ledger and resource monitor have no counterpart."
        ),
    ),
)
