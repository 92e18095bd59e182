"""What becomes of each plugin's settings, data and commands. `docs/reference/replaced-plugins.md` is made from this."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dshw.base.errors import Problem, problem
from dshw.migrate import conversions as to


class MigrationRule(NamedTuple):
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
    rules: tuple[MigrationRule, ...] = ()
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
            MigrationRule("enabled", "capture.enabled"),
            MigrationRule("providers", "capture.providers"),
            MigrationRule("captureDeltas", "capture.deltas"),
            MigrationRule("maxStringLength", "capture.max_string"),
            MigrationRule("maxFiles", "capture.max_calls", note=_PRUNES),
            MigrationRule("maxTotalBytes", "capture.max_mb", to.megabytes, _PRUNES),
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
            MigrationRule("baseURL", "kobold.base_url"),
            MigrationRule("exePath", "kobold.exe_path", to.program),
            MigrationRule("kcppsPath", "kobold.kcpps_path", to.file_path),
            MigrationRule("autoStart", "kobold.auto_start"),
            MigrationRule("stopBehavior", "kobold.stop_behavior"),
            MigrationRule("idleStopMinutes", "kobold.idle_stop_minutes"),
            MigrationRule("model", "kobold.model"),
            MigrationRule("maxTokens", "kobold.max_tokens"),
            MigrationRule("timeoutMs", "kobold.timeout_s", to.seconds),
            MigrationRule("toolName", "tools.override.koboldcpp_run.name"),
            MigrationRule("toolDescription", "tools.override.koboldcpp_run.description"),
            MigrationRule("visionToolName", "tools.override.koboldcpp_vision.name"),
            MigrationRule("visionToolDescription", "tools.override.koboldcpp_vision.description"),
            MigrationRule("enableVisionTool", "tools.override.koboldcpp_vision.enabled"),
        ),
        defaults={"baseURL": "http://127.0.0.1:5001"},
        left_behind=problem("migration_note", "Paths that it took from environment variables are not carried over."),
    ),
    Plugin(
        "dsh-llm-verifier",
        ("dsh-llm-verifier",),
        ("llm-verifier",),
        (
            MigrationRule(
                "provider model reasoningEffort maxTokens temperature extraJudges",
                "judge.models",
                to.judges,
                _NEEDS_KEY,
                always=True,
            ),
            MigrationRule("criteriaPreset criteriaFile", "judge.criteria", to.criteria),
            MigrationRule("autoVerifyThreshold", "judge.threshold"),
            MigrationRule("autoVerifyFinalRepeats", "judge.repeats"),
            MigrationRule("maxConcurrency", "judge.concurrency"),
            MigrationRule("maxRetries", "judge.retries"),
            MigrationRule("timeoutMs", "judge.timeout_s", to.seconds),
            MigrationRule("autoRouteMaxInputChars", "judge.evidence_chars"),
            MigrationRule("autoVerifyMaxChars", "judge.session_chars"),
            MigrationRule("autoVerifyMode", "steering.mode", note=_OWN_PROMPTS),
            MigrationRule("autoVerifyPlanMode", "steering.plan_gate"),
            MigrationRule("autoVerifyTeamTasks", "steering.team_gate"),
            MigrationRule("autoVerifySubagents", "steering.subagents"),
            MigrationRule("autoVerifyMaxPerTask", "steering.budget.acceptance.task"),
            MigrationRule("autoVerifyMaxPerSession", "steering.budget.acceptance.session"),
            MigrationRule("autoRouteMaxPerTask", "steering.budget.routing.task"),
            MigrationRule("autoRouteMaxPerSession", "steering.budget.routing.session"),
            MigrationRule("autoMaxModelCallsPerTask", "steering.budget.calls.task"),
            MigrationRule("autoMaxModelCallsPerSession", "steering.budget.calls.session"),
            MigrationRule("maxProcessCyclesPerTask", "steering.budget.best_of_n.task"),
            MigrationRule(
                "autoProcessSelection",
                "steering.best_of_n.mode",
                to.renamed({"off": "never", False: "never", True: "recovery", "every-step": "every_step"}),
                _SPENDS,
            ),
            MigrationRule("autoProcessCandidates", "steering.best_of_n.n"),
            MigrationRule(
                "iotThinking iotThinkingProvider iotThinkingModel iotThinkingTargets",
                "steering.rewrite.routes",
                to.rewrite_routes,
            ),
            MigrationRule("iotThinking", "steering.rewrite.enabled", to.is_rewriting, _SPENDS),
            MigrationRule("iotThinking", "steering.rewrite.level", to.rewrite_level),
            MigrationRule("iotThinkingEffort", "steering.rewrite.effort", to.effort),
        ),
        defaults={"autoVerifyMode": "smart"},
        left_behind=problem("migration_note", "Its cache, statistics and recorded decisions are not carried over."),
    ),
    Plugin(
        "dsh-jev",
        ("dsh-jev",),
        ("dsh-jev",),
        (
            MigrationRule(
                "client.apiKey client.baseUrl client.model", "guard.model", to.decision_model, _NEEDS_KEY, True
            ),
            MigrationRule("safetyGuard", "guard.safety.enabled", note=_SPENDS),
            MigrationRule("safetyGuard.guardedTools", "guard.safety.tools", to.guarded_tools),
            MigrationRule("safetyGuard.rules", "guard.safety.rules"),
            MigrationRule("safetyGuard.askApprovalThreshold", "guard.safety.ask_at"),
            MigrationRule("safetyGuard.blockThreshold", "guard.safety.deny_at"),
            MigrationRule("safetyGuard.onError", "guard.safety.on_error", _RULING, _ONLY_GUARDED),
            MigrationRule("safetyGuard.onUncertain", "guard.safety.on_uncertain", _RULING, _ONLY_GUARDED),
            MigrationRule("safetyGuard.inspectionTimeoutMs", "guard.safety.timeout_s", to.seconds),
            MigrationRule("safetyGuard.headlessAsk", "guard.unanswered", to.renamed({"warn": "allow"}), _UNASKED),
            MigrationRule("loopGuard", "guard.loops.enabled"),
            MigrationRule("loopGuard", "guard.loops.ask_model", note=_SPENDS),
            MigrationRule("loopGuard.exclude", "guard.loops.exclude"),
            MigrationRule("loopGuard.noProgressThreshold", "guard.loops.progress_below"),
            MigrationRule("loopGuard.pLoopThreshold", "guard.loops.stuck_at"),
            MigrationRule("loopGuard.cooldownSteps", "guard.loops.cooldown"),
            MigrationRule("toolPruner", "guard.pruner.enabled", note=_SPENDS),
            MigrationRule("toolPruner.alwaysRetain", "guard.pruner.keep"),
            MigrationRule("toolPruner.maxTools", "guard.pruner.max_extra"),
            MigrationRule("toolPruner.minKeep", "guard.pruner.min_extra"),
            MigrationRule("skillRouter", "guard.router.enabled"),
            MigrationRule("skillRouter", "guard.router.ask_model", note=_SPENDS),
            MigrationRule("skillRouter.minCandidates", "guard.router.min_skills"),
            MigrationRule("skillRouter.requestTimeoutMs", "guard.router.timeout_s", to.seconds),
            MigrationRule("resultShaper", "guard.shaper.enabled", note=_SPENDS),
            MigrationRule("resultShaper.shapeTools", "guard.shaper.tools"),
            MigrationRule("resultShaper.thresholdChars", "guard.shaper.min_chars"),
            MigrationRule("resultShaper.maxPerTurn", "guard.shaper.per_turn"),
            MigrationRule("resultShaper.requestTimeoutMs", "guard.shaper.timeout_s", to.seconds),
            MigrationRule("askTools", "guard.jev_tools"),
        ),
        defaults=dict.fromkeys(("safetyGuard", "loopGuard", "toolPruner", "skillRouter", "askTools"), True),
        switch="jev-enabled.json",
        left_behind=problem("migration_note", "Its counters and its log of decisions are not carried over."),
    ),
    Plugin(
        "dsh-capability-aware",
        ("dsh-capability-aware", "dsh-efficiency"),
        ("dsh-capability-aware", "capability-aware", "dsh-efficiency"),
        (MigrationRule("tools", "capabilities.programs", to.programs),),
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
