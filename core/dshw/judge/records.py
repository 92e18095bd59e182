"""Verdicts as JSON, for `--json` and for the agent. Scripts depend on these names."""

from typing import TYPE_CHECKING, Any

from dshw.judge import outcomes
from dshw.judge.outcomes import PairOutcome, Scores
from dshw.judge.probe import probe_fault
from dshw.judge.verdict import JudgeCall, Verdict
from dshw.pricing.usage import Spend

if TYPE_CHECKING:
    from dshw.judge.evaluation import Evaluation, PairCounts

Json = dict[str, Any]


def verdict_record(verdict: Verdict) -> Json:
    """Return a verdict as JSON. One that did not finish has an `error` and no scores."""
    case, calls = verdict.case, verdict.calls
    return {
        "id": verdict.id,
        "kind": case.kind,
        "status": verdict.status,
        **({"error": verdict.problem.to_json()} if verdict.problem else _result(verdict)),
        "candidates": [candidate.label for candidate in case.candidates[: case.baseline]],
        "sessions": [candidate.session for candidate in case.candidates if candidate.session],
        "findings": outcomes.findings(verdict),
        "warnings": [warning.to_json() for warning in outcomes.warnings(verdict)],
        "channels": dict(outcomes.channels(calls)),
        "caller": verdict.origin.caller,
        "created_ms": verdict.created_ms,
        "elapsed_ms": verdict.elapsed_ms,
        "cached_calls": sum(call.cached for call in calls),
        **_spend(verdict.spend),
    }


def _result(verdict: Verdict) -> Json:
    case, passing = verdict.case, {}
    if accepted := outcomes.acceptance(verdict):
        passing = {
            "accepted": accepted.accepted,
            "threshold": accepted.threshold,
            "reasons": accepted.shortfalls,
            "failed_criteria": accepted.failed_criteria,
            "held_in_both_orders": accepted.held_in_both_orders,
            "agreement": accepted.agreement,
        }
    if case.kind == "track":
        return {"checkpoints": case.checkpoints, "scores": outcomes.progress(verdict)}
    if case.kind not in ("select", "best_of_n"):
        return _comparison(verdict, outcomes.comparison(verdict)) | passing
    ranking = outcomes.ranking(verdict)
    record = {
        "ranking": ranking.order,
        "tie": len(ranking.leaders) > 1,
        "scores": [ranking.scores.get(at) for at in sorted(ranking.order)],
        "shares": [ranking.shares.get(at) for at in sorted(ranking.order)],
        "comparisons": len(ranking.comparisons),
    }
    return record | passing | ({"best": best} if (best := outcomes.best_draft(verdict)) else {})


def _comparison(verdict: Verdict, result: PairOutcome) -> Json:
    by_judge = {judge: [call for call in verdict.calls if call.judge == judge] for judge in verdict.judges}
    return {
        "winner": result.winner,
        "scores": _sides(result.scores),
        "identical": verdict.case.candidates[1].twin is not None,
        "held_in_both_orders": result.held_in_both_orders,
        "agreement": result.agreement,
        "criteria": [{"id": id, "scores": _sides(scores)} for id, scores in result.criteria.items()],
        "judges": [
            {
                "name": judge,
                "scores": _sides(result.judges.get(judge)),
                "channels": dict(outcomes.channels(calls)),
                "failed_calls": sum(call.problem is not None for call in calls),
            }
            for judge, calls in by_judge.items()
        ],
    }


def call_record(call: JudgeCall) -> Json:
    return {
        "judge": call.judge,
        "job": call.job,
        "scores": call.scores,
        "error": call.problem and call.problem.to_json(),
        "cached": call.cached,
        "prompt": call.prompt,
        "reasoning": call.reply and call.reply.reasoning,
        "reply": call.reply and call.reply.text,
        **_spend(call.spend),
    }


def probe_record(verdict: Verdict) -> Json:
    judges = [
        {
            "name": call.judge,
            "ok": probe_fault(call) is None,
            "channel": call.scores[0].channel if call.scores else None,
            "scores": _sides(tuple(score.value for score in call.scores)),
            "adapted": [each.to_json() for each in call.reply.adapted] if call.reply else [],
            "error": (fault := probe_fault(call)) and fault.to_json(),
            "elapsed_ms": call.elapsed_ms,
            **_spend(call.spend),
        }
        for call in verdict.calls
    ]
    return {"id": verdict.id, "ok": all(judge["ok"] for judge in judges), "judges": judges}


def plan_record(estimate: Spend) -> Json:
    return {"status": "planned", "requests": estimate.requests, "cost_usd": estimate.usd}


def evaluation_record(evaluation: "Evaluation") -> Json:
    return {
        "pairs": evaluation.judge.total,
        **_tally(evaluation.judge),
        "baselines": {name: _tally(tally) for name, tally in evaluation.baselines.items()},
        "first_slot_share": evaluation.first_slot_share,
        "both_orders_share": evaluation.both_orders_share,
        "failures": [{"id": id, **fault.to_json()} for id, fault in evaluation.failures],
        **_spend(evaluation.spend),
    }


def _tally(tally: "PairCounts") -> Json:
    counts = {"right": tally.right, "ties": tally.tie, "wrong": tally.wrong, "errors": tally.error}
    return counts | {"accuracy": tally.accuracy, "interval": tally.interval}


def _sides(scores: Scores | None) -> Json | None:
    return {"a": scores[0], "b": scores[1]} if scores else None


def _spend(spend: Spend) -> Json:
    usage = spend.usage
    tokens = {"input": usage.input, "cache_read": usage.cache_read, "output": usage.output}
    return {"usage": {"requests": spend.requests, "unmetered": spend.unmetered, **tokens}, "cost_usd": spend.usd}
