"""A DAG's driver is a job like any other, with its owner's rights."""

import re

from conftest import until
from dags import Dag


def test_a_dag_runs_as_its_owner_through_a_restart_of_the_pool(machine):
    alice = machine.alice
    alice.write("who", '#!/bin/sh\nid -un >"$1"\n')
    dag = Dag(alice, "A B", 'PARENT A CHILD B\nVARS A end="go"\nSCRIPT POST B who user').submit()
    dag.await_step("A")
    assert machine.processes("condor_dagman", alice) == [dag.driver()]
    assert re.search(r"^A +running", alice.run("roost", "show", dag.id).stdout, re.M)
    said = machine.bob.run("roost", "show", dag.id)
    assert "only its owner" in said.stdout + said.stderr and "NODE" not in said.stdout
    machine.bob.run("condor_rm", dag.id, status=1)
    machine.stop()
    alice.write("go", "")
    until(lambda: "waiting for it" in alice.read("x.dag.lib.err"))
    machine.start()
    assert dag.finish() == 0
    assert dag.ledger() == ["A", "B"] and alice.read("user") == "alice\n"
