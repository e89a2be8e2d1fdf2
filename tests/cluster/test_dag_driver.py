"""A DAG's driver runs on the node that it was submitted from, and its jobs anywhere."""

from conftest import until
from dags import Dag


def test_a_dag_from_a_node_outlasts_a_reboot_of_the_controller_and_of_that_node(lab):
    head = lab.controller("NUM_CPUS = 0")
    lab.node("n1")
    desk = lab.node("desk", "NUM_CPUS = 0")
    desk.dir = lab.shared
    dag = Dag(desk, "A B C", 'PARENT A CHILD B\nPARENT B CHILD C\nVARS ALL_NODES end="$(JOB).go"\n'
                             "SCRIPT PRE ALL_NODES step 0 pre $JOB").submit()
    for node, host in ("A", head), ("B", desk):
        dag.await_step(node)
        host.box.reboot()
        desk.write(f"{node}.go", "")
        until(lambda: host.run("condor_q", status=None).returncode == 0)
    desk.write("C.go", "")
    assert dag.finish() == 0
    assert dag.ledger() == ["pre A", "A", "pre B", "B", "pre C", "C"]
    assert desk.history(dag.id, "NumJobStarts") == ["2"]
    assert desk.events("3.0", "x.dag.nodes.log") == "000 001 005"
