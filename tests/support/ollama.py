"""A real Ollama, as `.ci/install-llama` leaves it, with a home of its own."""

import os
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from tests.support.attached import until
from tests.support.llama import CACHE, TEXT_MODEL, need_llama
from tests.support.ports import free_port

OLLAMA = CACHE / "ollama" / "bin" / "ollama"


class Ollama:
    def __init__(self, home):
        self.home, self.url = home, f"http://127.0.0.1:{free_port()}"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1"}

    def create(self, name, context):
        """Adds the small text model. Its template adds next to nothing, to keep prompts short."""
        lines = [f"FROM {TEXT_MODEL}", "TEMPLATE {{ range .Messages }}{{ .Content }} {{ end }}"]
        lines += [f"PARAMETER num_ctx {context}", "PARAMETER num_thread 1"]
        (file := self.home / "Modelfile").write_text("\n".join(lines))
        subprocess.run([OLLAMA, "create", name, "-f", file], env=self.env, check=True, capture_output=True)

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(self.url, trust_env=False, verify=False).is_success
        return False


@contextmanager
def ollama_server(home):
    """Yields a server on a free port, which has no model yet."""
    need_llama()
    if not OLLAMA.exists():
        pytest.skip("needs Ollama: run .ci/install-llama")
    server = Ollama(home)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([OLLAMA, "serve"], env=server.env, **quiet) as process:
        try:
            until(server.answers)
            yield server
        finally:
            for each in (*process.children(recursive=True), process):
                with suppress(psutil.Error):
                    each.kill()
