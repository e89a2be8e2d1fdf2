"""dask-jobqueue and Parsl, unmodified, on each dialect. The clients' side of each story is in stories/."""

import os
from pathlib import Path

import pytest
from sandbox import CACHE, sandbox  # noqa: F401

CLIENTS = Path(os.environ.get("ROOST_CLIENTS") or CACHE / "roost/clients")
STORIES = Path(__file__).parent / "stories"

pytestmark = [
    pytest.mark.real_client,
    pytest.mark.skipif(not (CLIENTS / "bin/python").exists(),
                       reason=f"no clients in {CLIENTS}; scripts/fetch-clients installs them"),
]


@pytest.fixture(params=["htcondor", "torque", "gridengine"])
def tell(request):
    """Runs a story on a pool of one core, and returns how its jobs ended."""
    pool = request.getfixturevalue("sandbox")
    pool.configure("NUM_CPUS = 1\nMEMORY = 8192\nASSIGN_CPU_AFFINITY = false\n")
    pool.env["PATH"] += f":{CLIENTS}/bin"
    pool.speak(request.param)

    def tell(script, *arguments):
        pool.run(CLIENTS / "bin/python", "-B", STORIES / script, request.param, *arguments)
        return pool.outcomes()
    return tell


def test_dask_workers_compute_die_and_are_cancelled(tell):
    assert tell("with_dask.py") == ["3", "cancelled", "cancelled"]


def test_parsl_runs_apps_and_cancels_its_block(tell):
    assert tell("with_parsl.py", "apps") == ["cancelled"]


def test_parsl_follows_jobs_that_succeed_fail_and_are_cancelled(tell):
    assert tell("with_parsl.py", "polling") == ["0", "3", "cancelled", "cancelled"]


@pytest.mark.long
def test_parsl_notices_a_block_that_fails(tell):
    assert tell("with_parsl.py", "broken_block") == ["9"]
