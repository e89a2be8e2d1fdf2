"""Each script in gridengine/ runs on roost and on Grid Engine 8.1.9, and must print its .out file on both.

ROOST_RECORD=1 with `-m long` writes those files from the real one's answers.
"""

import getpass
import os
import re
import socket
import subprocess
from pathlib import Path

import pytest
from conftest import PATIENCE, pool  # noqa: F401

HERE = Path(__file__).resolve().parent
CASES = sorted((HERE / "gridengine").glob("*.sh"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS = Path(os.environ.get("PEERS") or CACHE / "roost-peers")

# What the scripts may call. Grid Engine uses up an id for a job that it refuses, so refusals come last.
HELPERS = r"""
scratch=$(mktemp -d -p "$HOME")
# say COMMAND...: shows the call, its output, its errors after `!`, and an exit status other than 0.
say() {
  echo "\$ $*"
  "$@" >"$scratch/out" 2>"$scratch/err"
  local status=$?
  cat "$scratch/out"
  sed 's/^/! /; s/ $//' "$scratch/err"
  [ $status = 0 ] || echo "[$status]"
}
# status COMMAND...: for a call whose words are roost's own.
status() { "$@" >/dev/null 2>&1; echo "\$ $* [$?]"; }
show() { for file; do echo "== $file"; cat "$file"; done; }
await() { until "$@" >/dev/null 2>&1; do sleep 0.05; done; }
state() { qstat | awk -v id="$1" '$1 == id { print $5 }' | sort -u | xargs; }
is() { [ "$(state "$1")" = "$2" ]; }
is_empty() { [ -z "$(qstat)" ]; }
"""


def plain(text, work, home, user, host):
    text = text.replace(str(work), "WORK").replace(str(home), "HOME")
    for name, word in (user, "USER"), (host, "HOST"):
        text = re.sub(rf"\b{re.escape(name)}\b", word, text)
    return text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_roost_answers_as_grid_engine_did(pool, case):  # noqa: F811
    said = pool.run("bash", "-c", HELPERS + case.read_text(), env={"SGE_ROOT": "/none"}, status=None)
    answers = plain(said.stdout + said.stderr, pool.dir, pool.env["HOME"],
                    getpass.getuser(), socket.gethostname())
    assert answers == case.with_suffix(".out").read_text()


@pytest.fixture
def grid_engine(tmp_path):
    """Runs a script in a fresh pool of 4 slots."""
    if os.geteuid() != 0 or not (PEERS / "trixie/usr/lib/gridengine/sge_qmaster").exists():
        pytest.skip("it needs root, and `tests/peers/gridengine-pool install`")
    name, command = f"test-{os.getpid()}", HERE / "gridengine-pool"
    (tmp_path / "settings").write_text("schedule_interval 0:0:1\nflush_submit_sec 1\nflush_finish_sec 1\n")
    subprocess.run([command, "start", name, tmp_path / "settings"],
                   env=os.environ | {"POOL_CPUS": "4"}, check=True)
    yield lambda script: subprocess.run(
        [command, "run", name, "bash", "-c", script], stdin=subprocess.DEVNULL, capture_output=True,
        text=True, timeout=3 * PATIENCE)
    subprocess.run([command, "stop", name], check=True)
    subprocess.run(["rm", "-rf", PEERS / "work" / name, PEERS / "pools" / name], check=True)


@pytest.mark.long
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_grid_engine_still_answers_so(grid_engine, case):
    said = grid_engine(HELPERS + case.read_text())
    answers = plain(said.stdout + said.stderr, "/home/work", "/home/alice", "alice", "pool")
    if os.environ.get("ROOST_RECORD"):
        case.with_suffix(".out").write_text(answers)
    assert answers == case.with_suffix(".out").read_text()
