"""The `koboldcpp_*` tools, which hand work to the local model. Names and parameters follow dsh-koboldcpp.

The worker imports this module at every start, to describe the tools.
So the model's client is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

import base64
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta

from dshw.base.errors import DshwError
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.kobold.batch import Item, Outcome
    from dshw.kobold.tasks import LocalAnswer, Picture

_BATCH_ITEMS = 200
_BATCH_S = 3600
_MARGIN_S = 60

_RUN = """\
Ask a small model on the user's own machine. It costs nothing and suits simple, repetitive text work: \
translating, classifying, extracting, reformatting. It sees only what you send, and has no tools. \
Check its answer before you rely on it."""
_VISION = """\
Have a model on the user's own machine look at images, also when you cannot see them yourself. \
Modes: analyze (a full description), ocr (the exact text), compare (2 to 4 images). \
With no paths or URLs it takes the images last pasted into this conversation. \
Pass on what it reports as it is, doubts included, and add no details of your own."""
_BATCH = """\
Run one prompt over many texts, text files or image files on the user's local model. Files are read for you. \
Each item gets a result or an error. If the call is interrupted or some items fail, \
repeat it unchanged: finished items are not run again."""


class SamplingArguments(Arguments, frozen=True, kw_only=True):
    temperature: Annotated[float, Meta(ge=0, le=2, description="Lower is more exact.")] | None = None
    max_tokens: Annotated[int, Meta(ge=1, description="The longest answer.")] | None = None
    stop: Annotated[tuple[str, ...], Meta(description="Texts at which the answer ends.")] = ()


class RunArguments(SamplingArguments, frozen=True, kw_only=True):
    prompt: Annotated[str, Meta(description="The whole task, with all the text that it needs.")]
    system: str | None = None


class VisionArguments(SamplingArguments, frozen=True, kw_only=True):
    mode: Literal["analyze", "ocr", "compare"] = "analyze"
    prompt: Annotated[str | None, Meta(description="Your own question, in place of the mode's.")] = None
    image_paths: Annotated[tuple[str, ...], Meta(description="PNG, JPEG, WebP, GIF or BMP files.")] = ()
    image_urls: Annotated[tuple[str, ...], Meta(description="http, https or data URLs.")] = ()


class BatchArguments(SamplingArguments, frozen=True, kw_only=True):
    prompt: Annotated[str, Meta(description="Each text follows it, or takes the place of {input} in it.")]
    system: str | None = None
    inputs: Annotated[tuple[str, ...], Meta(max_length=_BATCH_ITEMS)] = ()
    paths: Annotated[tuple[str, ...], Meta(max_length=_BATCH_ITEMS)] = ()


def agent_tools(config: Config) -> list[Tool[Any]]:
    if not config.kobold.configured:
        return []
    one_job_s = config.kobold.start_timeout_s + config.kobold.timeout_s + _MARGIN_S
    return [
        Tool("koboldcpp_run", _RUN, RunArguments, _run, one_job_s),
        Tool("koboldcpp_vision", _VISION, VisionArguments, _run, one_job_s),
        Tool("koboldcpp_batch", _BATCH, BatchArguments, _run, one_job_s + _BATCH_S),
    ]


async def _run(args: RunArguments | VisionArguments | BatchArguments, call: ToolContext) -> dict[str, Any]:
    from dshw.kobold import tasks
    from dshw.kobold.batch import PromptBatch
    from dshw.kobold.server import Server

    sampling = tasks.Sampling(temperature=args.temperature, max_tokens=args.max_tokens, stop=args.stop)
    async with Server(call.config, session=call.session, call_id=call.call_id) as server:
        match args:
            case RunArguments():
                return _result(await tasks.run(server, args.prompt, sampling, args.system))
            case VisionArguments():
                pictures = await _pictures(args, call)
                return _result(await tasks.vision(server, pictures, sampling, args.mode, args.prompt))
            case BatchArguments():
                batch = PromptBatch(args.prompt, sampling, args.system)
                outcomes = [outcome async for outcome in batch.run(server, _items(args), locate=call.path)]
                return {"failed": sum(not each.answer for each in outcomes), "results": list(map(_entry, outcomes))}


def _items(args: BatchArguments) -> "list[Item]":
    from dshw.kobold.batch import Item

    if not (args.inputs or args.paths):
        raise DshwError("INVALID_REQUEST", "Give inputs, paths or both.")
    texts = [Item(f"inputs[{index}]", text) for index, text in enumerate(args.inputs)]
    return texts + [Item(path, Path(path)) for path in args.paths]


async def _pictures(args: VisionArguments, call: ToolContext) -> "list[Picture]":
    """Load the images. Paths and URLs come from the agent, so each is checked before it is read."""
    from dshw.kobold import sources, tasks

    if named := len(args.image_paths) + len(args.image_urls):
        tasks.check_count(named, args.mode)
        files = [await sources.from_file(await call.path(path)) for path in args.image_paths]
        return files + [await sources.from_url(url, call.permit_private_url) for url in args.image_urls]
    if pasted := await _pasted(call, minimum=2 if args.mode == "compare" else 1):
        return pasted
    raise DshwError("no_images", "There is no image. Give image_paths or image_urls, or have the user paste one.")


async def _pasted(call: ToolContext, minimum: int) -> "list[Picture]":
    """Return the images last pasted, oldest first. Earlier messages are used while there are too few."""
    from dshw.kobold.tasks import Picture

    if not call.ask_bridge:
        return []
    found: list[str] = []
    for attachments in reversed(await call.ask_bridge("pastedImages", {})):
        for attachment in reversed(attachments):
            with suppress(DshwError):  # the harness may no longer have it
                if (data := await call.ask_bridge("readImage", {"attachment": attachment})) not in found:
                    found.insert(0, data)
        if len(found) >= minimum:
            break
    return [Picture(f"pasted image {number}", base64.b64decode(data)) for number, data in enumerate(found, 1)]


def _result(answer: "LocalAnswer") -> dict[str, Any]:
    usage = {"promptTokens": answer.prompt_tokens, "completionTokens": answer.completion_tokens}
    always = {"model": answer.model, "usage": usage, "elapsedMs": answer.elapsed_ms}
    return _text(answer) | always | _without_empty(reasoning=answer.reasoning, images=answer.images)


def _entry(outcome: "Outcome") -> dict[str, Any]:
    error = outcome.problem and f"{outcome.problem.code}: {outcome.problem.message}"
    return {"id": outcome.name} | (_text(outcome.answer) if outcome.answer else {"error": error})


def _text(answer: "LocalAnswer") -> dict[str, Any]:
    warnings = [warning.message for warning in answer.warnings]
    return {"text": answer.text} | _without_empty(truncated=answer.truncated, warnings=warnings)


def _without_empty(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}
