"""Carries out the `koboldcpp_*` tools. Paths and URLs come from the agent, so each is checked before it is read."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError
from dshw.extension.tools import ToolCall
from dshw.kobold import sources, tasks
from dshw.kobold.batch import Batch, Item, Outcome
from dshw.kobold.server import Server
from dshw.kobold.tasks import Answer, Picture, Sampling
from dshw.kobold.tools import Many, Run, Vision


async def delegate(asked: Run | Vision | Many, call: ToolCall) -> dict[str, Any]:
    sampling = Sampling(temperature=asked.temperature, max_tokens=asked.max_tokens, stop=asked.stop)
    async with Server(call.config, session=call.session, call_id=call.call_id) as server:
        match asked:
            case Run():
                return _result(await tasks.run(server, asked.prompt, sampling, asked.system))
            case Vision():
                pictures = await _pictures(asked, call)
                return _result(await tasks.vision(server, pictures, sampling, asked.mode, asked.prompt))
            case Many():
                batch = Batch(asked.prompt, sampling, asked.system)
                outcomes = [outcome async for outcome in batch.run(server, _items(asked), locate=call.path)]
                return {"failed": sum(not each.answer for each in outcomes), "results": list(map(_entry, outcomes))}


def _items(asked: Many) -> list[Item]:
    if not (asked.inputs or asked.paths):
        raise DshwError("INVALID_REQUEST", "Give inputs, paths or both.")
    texts = [Item(f"inputs[{index}]", text) for index, text in enumerate(asked.inputs)]
    return texts + [Item(path, Path(path)) for path in asked.paths]


async def _pictures(asked: Vision, call: ToolCall) -> list[Picture]:
    if named := len(asked.image_paths) + len(asked.image_urls):
        tasks.check_count(named, asked.mode)
        files = [await sources.from_file(await call.path(path)) for path in asked.image_paths]
        return files + [await sources.from_url(url, call.permit_private_url) for url in asked.image_urls]
    if pasted := await _pasted(call, fewest=2 if asked.mode == "compare" else 1):
        return pasted
    raise DshwError("no_images", "There is no image. Give image_paths or image_urls, or have the user paste one.")


async def _pasted(call: ToolCall, fewest: int) -> list[Picture]:
    """Those of the latest message that has any, and of earlier ones while there are too few. Oldest first."""
    if not call.ask_bridge:
        return []
    found: list[str] = []
    for attachments in reversed(await call.ask_bridge("pastedImages", {})):
        for attachment in reversed(attachments):
            with suppress(DshwError):  # the harness may no longer have it
                if (data := await call.ask_bridge("readImage", {"attachment": attachment})) not in found:
                    found.insert(0, data)
        if len(found) >= fewest:
            break
    return [Picture(f"pasted image {number}", base64.b64decode(data)) for number, data in enumerate(found, 1)]


def _result(answer: Answer) -> dict[str, Any]:
    usage = {"promptTokens": answer.prompt_tokens, "completionTokens": answer.completion_tokens}
    always = {"model": answer.model, "usage": usage, "elapsedMs": answer.elapsed_ms}
    return _text(answer) | always | _if_any(reasoning=answer.reasoning, images=answer.images)


def _entry(outcome: Outcome) -> dict[str, Any]:
    fault = outcome.problem and f"{outcome.problem.code}: {outcome.problem.message}"
    return {"id": outcome.name} | (_text(outcome.answer) if outcome.answer else {"error": fault})


def _text(answer: Answer) -> dict[str, Any]:
    warnings = [warning.message for warning in answer.warnings]
    return {"text": answer.text} | _if_any(truncated=answer.truncated, warnings=warnings)


def _if_any(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
