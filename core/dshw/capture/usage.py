"""Copies the usage that only the capture store has, as of titles and failed compactions, into the spend history."""

from pathlib import Path

from dshw.capture.calls import CapturedCall
from dshw.capture.store import CaptureStore
from dshw.pricing.charges import Purpose
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend
from dshw.sessions.session import SideRequest
from dshw.sessions.spend_history import NO_SESSION, CapturePosition, RequestRecord, SpendHistory

_COUNTED_ELSEWHERE = ("step", "alternative", "judge", "rewrite")  # in a log, or in the judge's stores
_PURPOSES: dict[str, Purpose] = {"title": "title", "compaction": "compaction"}


def copy_usage(home: Path, prices: PriceTable, history: SpendHistory) -> None:
    """Copy the usage of the calls that have ended since the last time."""
    position = history.position(home)
    with CaptureStore(home, wait_s=1, upkeep=False) as store:  # a listing must not wait for a sweep of the texts
        calls = store.calls_after(position.call - 1)
        if calls and (calls[0].id, calls[0].started_ms) == position:
            del calls[0]
        else:  # that call is gone, and perhaps the whole store with it
            calls = store.calls_after(0)
    streaming = next((index for index, call in enumerate(calls) if call.state == "streaming"), len(calls))
    reached = CapturePosition(calls[streaming - 1].id, calls[streaming - 1].started_ms) if streaming else None
    records = [
        RequestRecord(call.session or NO_SESSION, call.id, prices.fingerprint, _side_request(call, prices))
        for call in calls
        if call.state != "streaming" and call.purpose not in _COUNTED_ELSEWHERE
    ]
    if records or reached:
        history.save_requests(home, records, reached)


def _side_request(call: CapturedCall, prices: PriceTable) -> SideRequest:
    request, purpose = Request(call.provider, call.model, call.started_ms, call.usage), _PURPOSES.get(call.purpose)
    spend: Spend | None = prices.spend(request)
    if not (call.usage and call.usage.total):
        if call.state == "failed" and call.first_token_ms is None:  # refused, so not billed
            spend = Spend()
        elif purpose == "title":  # too small to mark a figure, like one that was not captured
            spend = None
    return SideRequest(purpose or "plugin", request, call.ended_ms, spend, captured=True)
