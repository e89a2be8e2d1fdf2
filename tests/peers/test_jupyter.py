"""The manual's recipe for Jupyter, word for word, with the job on another node."""

import os
import re
import shlex
from pathlib import Path

import pytest
from conftest import ROOT, until
from sandbox import CACHE, sandbox  # noqa: F401
from terminal import Terminal

JUPYTER = Path(os.environ.get("ROOST_JUPYTER") or CACHE / "roost/jupyter")

pytestmark = [
    pytest.mark.long,
    pytest.mark.real_client,
    pytest.mark.skipif(not (JUPYTER / "bin/jupyter-lab").exists(),
                       reason=f"no Jupyter in {JUPYTER}; scripts/fetch-clients jupyter installs it"),
]


def test_a_notebook_has_the_card_of_a_job_on_another_node(request):
    head = request.getfixturevalue("sandbox")
    head.configure("NUM_CPUS = 0\nLISTEN = 127.0.0.1:7440\n")
    head.env["PATH"] += f":{JUPYTER}/bin"
    head.env["JUPYTER_CONFIG_DIR"] = str(head.dir)
    head.write("jupyter_server_config.json", '{"ServerApp": {"allow_root": true}}')
    node = {"ROOST_HOME": str(head.dir / "node")}
    head.write("node/roost.conf", "NODE_NAME = gpu1\nNUM_CPUS = 2\nMEMORY = 32768\n"
                                  "MACHINE_RESOURCE_GPUs = 1\nCOUNT_OUTSIDERS = false\n")
    head.run(*shlex.split(head.run("roost", "invite").stdout.splitlines()[-1]), env=node)
    start, join = re.findall(r"```sh\n +(.*)", (ROOT / "docs/interactive.md").read_text())
    try:
        with Terminal(head, columns=200) as terminal:
            terminal.enter(start)
            token = terminal.expect(r"token=(\w{48})", history=True)[1]
        head.start("sh", "-c", f"exec {join}")
        until(lambda: ":8888" in head.run("ss", "-ltn").stdout)
        asked = "import os; os.environ['ROOST_NODE'], os.environ['CUDA_VISIBLE_DEVICES']"
        assert head.run(JUPYTER / "bin/python", "-B", Path(__file__).parent / "stories/with_jupyter.py",
                        token, asked).stdout == "('gpu1', '0')\n"
        head.run("roost", "cancel", "jupyter")
        assert head.outcomes() == ["cancelled"]
    finally:
        head.run("roost", "stop", env=node)
