"""Tries settings that have not been saved yet."""

from contextlib import closing
from pathlib import Path

from dshw.harness.attach import bridge_row, patch_files
from dshw.judge.cases import JudgeOptions
from dshw.judge.engine import Engine
from dshw.judge.judges import DEEPSEEK, open_judges
from dshw.judge.probe import probe_case, probe_config
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import NoVerdictError, Origin, Verdict
from dshw.kobold.api import Info
from dshw.kobold.server import Server
from dshw.llm.endpoint import Endpoint
from dshw.settings import Config, JudgeModel


async def try_judges(config: Config, home: Path) -> Verdict:
    """Make one real call to each judge. `probe_fault` says whether it passed."""
    case, config = probe_case(config, JudgeOptions()), probe_config(config)
    with closing(JudgeStore()) as store:
        engine = Engine(config, store)
        async with open_judges(config) as judges:
            try:
                return await engine.decide(engine.plan(case, judges, Origin("person", str(home))), judges)
            except NoVerdictError as error:
                return error.verdict


async def try_local_model(config: Config) -> Info:
    """Reach the local model as a call would, which may launch its server."""
    async with Server(config) as server:
        return await server.ready()


def key_variable(judge: JudgeModel) -> str | None:
    """Return the variable from which a judge over the API takes its key, if it sends one."""
    is_deepseek = Endpoint(judge.base_url or DEEPSEEK.base_url).origin == DEEPSEEK.origin
    return judge.key_env or (DEEPSEEK.key_env if is_deepseek else None)


def is_attached(home: Path) -> bool:
    return any(map(bridge_row, patch_files(home).values()))
