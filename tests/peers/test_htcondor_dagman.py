"""HTCondor's own condor_dagman runs a DAG on roost, through our condor_submit and condor_rm."""

import re

from conftest import BIN, pool, until  # noqa: F401
from dags import Dag
from test_htcondor_readers import HTCONDOR, LOOPBACK_ONLY, htcondor  # noqa: F401


def test_condor_dagman_submits_retries_and_removes(htcondor):  # noqa: F811
    roost = htcondor.roost
    dag = Dag(roost, "A B C", """PARENT A CHILD B C
        VARS B end="$CHOICE(RETRY,1,3)"
        RETRY B 1
        ABORT-DAG-ON B 3 RETURN 1
        VARS C end="never"
        SCRIPT POST A step 0 post $JOB $JOBID""")
    roost.run("condor_q")  # The pool must not be started within the namespace.
    settings = {"USE_DIRECT_SUBMIT": "False", "CONDOR_SUBMIT_EXE": BIN / "condor_submit",
                "CONDOR_RM_EXE": BIN / "condor_rm", "USER_LOG_SCAN_INTERVAL": 1, "LOG": "x.dag.dagman.out",
                "USE_STRICT": 0}  # It objects to a DAG in the temporary folder.
    htcondor.env |= {f"_CONDOR_DAGMAN_{name}": str(value) for name, value in settings.items()}
    htcondor.env |= {"CONDOR_ID": "900.0", "_CONDOR_LOG": str(roost.dir)}
    version = htcondor.run("condor_version").splitlines()[0]
    dagman = HTCONDOR / "bin/condor_dagman"
    not_as_root = ["unshare", "--map-user=1", "--map-group=1"]
    roost.run(*LOOPBACK_ONLY, *not_as_root, dagman, *"-p 0 -f -l . -Lockfile x.dag.lock -Dag x.dag".split(),
              "-CsdVersion", version, "-Dagman", dagman, env=htcondor.env, status=1)
    until(lambda: roost.queue("ClusterId") == [])
    assert sorted(dag.ledger()) == ["A", "B", "B", "C", "post A 1.0"] and dag.rescued() == ["A"]
    assert not re.search("BAD EVENT|submit attempt failed", dag.log())


def test_our_driver_runs_what_htcondors_python_writes_for_it(htcondor):  # noqa: F811
    roost = htcondor.roost
    dag = Dag(roost, "A B", "PARENT A CHILD B")
    htcondor.env["PATH"] = f"{BIN}:/usr/bin:/bin"
    htcondor.run("python3", "-c", "import htcondor2\n"
                 "htcondor2.Submit.from_dag('x.dag', {'maxjobs': 1, 'force': True, 'batch-name': 'mine'})")
    assert f"{BIN}/condor_dagman" in roost.read("x.dag.condor.sub")
    dag.id = roost.run("condor_submit", "-terse", "x.dag.condor.sub").stdout.split(".")[0]
    assert dag.finish() == 0 and dag.ledger() == ["A", "B"]
