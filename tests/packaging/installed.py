"""What the tests of the packages share."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT

DIST = Path(os.environ.get("ROOST_DIST", ROOT / "dist")).resolve()
SWEEP_RESULT = "The magnet gives way between 2."


def packaged(pattern):
    found = sorted(DIST.glob(pattern))
    if not found:
        pytest.skip(f"{DIST} has no {pattern}; scripts/package writes it, or says why not")
    return found


def output_of(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv} exited with {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def run_sweep(pool, prefix):
    """Runs the example that is installed under the prefix, on the programs that are."""
    pool.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    shutil.copytree(prefix / "share/doc/roost/examples/ising", pool.dir / "ising")
    assert SWEEP_RESULT in pool.run("ising/run").stdout
    [daemon] = pool.processes("roostd")
    assert Path(f"/proc/{daemon}/exe").resolve().is_relative_to(prefix)
