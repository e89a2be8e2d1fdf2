"""Debian's Snakemake, unmodified, on both kinds of qsub."""

import signal
from pathlib import Path

import pytest
from conftest import until
from sandbox import sandbox  # noqa: F401

SNAKEMAKE = Path("/usr/bin/snakemake")
SUBMIT = {"torque": "qsub -N {rule} -l nodes=1:ppn={threads},walltime=10:00",
          "gridengine": "qsub -terse -cwd -V -N {rule} -pe smp {threads} -l h_rt=600"}
# As sites write them for --cluster-status.
STATUS = {
    "torque": """#!/bin/sh
        job=$(qstat -f -x "$1") || exit
        case $job in
          *'<exit_status>0<'*) echo success ;;
          *'<job_state>C<'*) echo failed ;;
          *) echo running ;;
        esac""",
    "gridengine": """#!/bin/sh
        if qstat -j "$1" >/dev/null 2>&1; then echo running
        elif qacct -j "$1" | grep -Eq '^exit_status +0 *$'; then echo success
        else echo failed
        fi""",
}
SNAKEFILE = """
rule make:
    output: "made"
    threads: 2
    shell: "echo ${{PBS_NP:-$NSLOTS}} cores >{output}"
rule shout:
    input: "made"
    output: "shouted"
    shell: "tr a-z A-Z <{input} >{output}"
rule broken:
    output: "broken"
    shell: "exit 3"
rule endless:
    output: "{name}.endless"
    shell: "echo ${{PBS_JOBID:-$JOB_ID}} >{wildcards.name}.id; sleep 600"
"""

pytestmark = [
    pytest.mark.real_client,
    pytest.mark.skipif(not SNAKEMAKE.exists(), reason="no Snakemake; `scripts/setup test` installs it"),
]


@pytest.fixture(params=["torque", "gridengine"])
def lab(request):
    """The pool, and the command that runs the workflow on it."""
    pool = request.getfixturevalue("sandbox")
    pool.speak(request.param)
    pool.env["CI"] = "true"  # Snakemake then looks at its jobs each second, and not every ten.
    pool.write("Snakefile", SNAKEFILE)
    pool.write("status", STATUS[request.param])
    return pool, [SNAKEMAKE, "--jobs", "4", "--keep-going", "--cluster", SUBMIT[request.param]]


def test_rules_run_in_order_and_a_failure_is_reported(lab):
    pool, snakemake = lab
    said = pool.run(*snakemake, "shouted", "broken", status=1).stderr
    assert pool.read("shouted") == "2 CORES\n"
    assert "Error executing rule broken on cluster" in said and "2 of 3 steps" in said
    assert sorted(pool.outcomes()) == ["0", "0", "1"]


def test_polling_tells_how_jobs_end_and_an_interrupt_cancels_the_rest(lab):
    pool, snakemake = lab
    with (pool.dir / "said").open("w") as said:
        run = pool.start("env", "--default-signal=INT", *snakemake, "made", "broken", "a.endless",
                         "b.endless", "--cluster-status", "./status", "--cluster-cancel", "qdel", stderr=said)
    pool.run("qdel", until(lambda: pool.read("a.id").strip()))
    news = ["Error executing rule broken", "Error executing rule endless", "1 of 4 steps"]
    until(lambda: pool.read("b.id") and all(item in pool.read("said") for item in news))
    run.send_signal(signal.SIGINT)
    assert run.wait() == 1
    assert sorted(pool.outcomes()) == ["0", "1", "cancelled", "cancelled"]
