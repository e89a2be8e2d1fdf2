"""A DAG's driver may die at any moment. No job then runs twice, and no script that had ended."""

import contextlib
import os
import random
import signal
from pathlib import Path

from conftest import process_state, until
from dags import Dag

SEED = int(os.environ.get("ROOST_SEED", 7))
LAYERS = int(os.environ.get("ROOST_CRASH_ROUNDS", 8))


def children_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return []


def freeze(pid):
    """Stops the driver wherever it is, and lets its scripts end: one that is cut off must run again."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
    until(lambda: process_state(pid) in ("T", None) and not any(map(process_state, children_of(pid))))


def kill(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def tear_record_of_submit(pool):
    """As if the driver had died while it added the line about its latest set."""
    records = [line.split("\t") for line in pool.read("x.dag.progress").splitlines()]
    if records and records[-1][0] == "node" and records[-1][2] == "3":
        sets_known_at_start, latest_set = int(records[0][4]), int(records[-1][4])
        if latest_set > sets_known_at_start:
            pool.write("x.dag.progress", pool.read("x.dag.progress")[:-5])


def test_a_driver_that_is_killed_again_and_again_runs_everything_once(pool):
    dice = random.Random(SEED)
    layers = [[f"n{layer}_{n}" for n in range(5)] for layer in range(LAYERS)]
    lines, expected = [], []
    for above, layer in zip([[]] + layers, layers):
        for node in layer:
            has_pre, has_post, retries = dice.random() < 0.4, dice.random() < 0.4, dice.choice([0, 0, 1])
            lines += [f"PARENT {' '.join(dice.sample(above, 2))} CHILD {node}"] if above else []
            lines += [f"SCRIPT PRE {node} step 0 pre $JOB $RETRY"] * has_pre
            lines += [f"SCRIPT POST {node} step $RETURN post $JOB $RETRY"] * has_post
            lines += [f"RETRY {node} 1", f'VARS {node} end="$CHOICE(RETRY,{retries},0)" words="$(RETRY)"']
            expected += [f"{part}{node} {retry}" for retry in range(retries + 1)
                         for part in ["pre "] * has_pre + [""] + ["post "] * has_post]
    lines += ["FINAL F node.sub", 'VARS F end="go"']
    dag = Dag(pool, " ".join(sum(layers, [])), "\n".join(lines)).submit()

    driver, kills = None, 0
    while "F" not in dag.ledger():
        driver = dag.driver(other_than=driver)
        # By the driver's own steps, so that there are about as many kills on a machine of any speed.
        target = len(dag.log()) + dice.randrange(1500)
        until(lambda: len(dag.log()) >= target or "F" in dag.ledger())
        freeze(driver)
        if dice.random() < 0.15:
            pool.kill("roostd")
        if dice.random() < 0.3:
            tear_record_of_submit(pool)
        kill(driver)
        kills += 1
        pool.run("condor_q")
    pool.write("go", "")
    assert dag.finish() == 0
    assert sorted(dag.ledger()) == sorted(expected + ["F"]), f"ROOST_SEED={SEED}, after {kills} kills"
    assert kills > 1 and not pool.read("x.dag.rescue001")


def test_a_dag_outlasts_a_hold_a_stopped_pool_a_killed_daemon_and_the_loss_of_its_files(pool):
    nodes = "A B C D E".split()
    dag = Dag(pool, " ".join(nodes), 'VARS ALL_NODES end="$(JOB).go"\nSCRIPT PRE B step pre.go pre $JOB\n'
              + "".join(f"PARENT {a} CHILD {b}\n" for a, b in zip(nodes, nodes[1:]))).submit()
    pool.write("A.go", "")
    dag.await_step("pre B")
    driver = dag.driver()
    pool.run("condor_hold", dag.id)
    until(lambda: not process_state(driver))
    pool.write("pre.go", "")
    pool.run("condor_release", dag.id)

    dag.await_step("B")
    pool.run("roost", "stop")
    pool.write("B.go", "")
    until(lambda: "The pool has been stopped" in dag.log())
    assert pool.processes("roostd") == []
    pool.run("condor_q")

    dag.await_step("C")
    for suffix in "dagman.out", "progress":
        (pool.dir / f"x.dag.{suffix}").unlink()
    (pool.dir / "unwritable").symlink_to("/")
    (pool.dir / "unwritable").rename(pool.dir / "x.dag.nodes.log")
    pool.kill("roostd")
    pool.write("C.go", "")

    dag.await_step("D")
    until(lambda: "\tD\t3\t" in pool.read("x.dag.progress"))
    freeze(driver := dag.driver())
    (pool.dir / "x.dag.progress").unlink()
    kill(driver)
    pool.write("D.go", "")
    pool.write("E.go", "")
    assert dag.finish() == 0
    assert dag.ledger() == ["A", "pre B", "pre B", "B", "C", "D", "E"]


def test_a_dag_whose_driver_left_no_rescue_file_keeps_what_has_succeeded(pool):
    dag = Dag(pool, "A B C D", 'PARENT A CHILD B C\nPARENT B C CHILD D\nVARS B end="b"\nVARS C end="c"')
    dag.submit().await_step("B", "C")
    pool.run("condor_hold", dag.id)
    pool.write("b", "")
    until(lambda: pool.history(3, "ExitCode") == ["0"])
    pool.run("condor_rm", dag.id)
    until(lambda: pool.queue("ClusterId") == [])
    pool.write("c", "")
    assert dag.run("-update_submit") == 0
    assert sorted(dag.ledger()) == ["A", "B", "C", "C", "D"]


def test_a_driver_that_is_retried_resumes_from_its_rescue_file(pool):
    dag = Dag(pool, "A B", "PARENT A CHILD B\nSCRIPT POST B test -e mended")
    assert dag.run("-force") == 1
    pool.write("mended", "")
    pool.run("roost", "retry", dag.id)
    pool.run("roost", "wait", dag.id)
    assert dag.ledger() == ["A", "B", "B"]


def test_a_driver_is_found_by_dagmans_name_and_carries_on_after_any_signal(pool):
    dag = Dag(pool, "A B", 'PARENT A CHILD B\nVARS A end="go"')
    dag.submit("-append", "getenv = PATH").await_step("A")
    assert pool.queue("Cmd")[0].endswith("/condor_dagman")
    driver = None
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGKILL:
        driver = dag.driver(other_than=driver)
        assert Path(f"/proc/{driver}/comm").read_text() == "condor_dagman\n"
        os.kill(driver, number)
    pool.write("go", "")
    assert dag.finish() == 0 and dag.ledger() == ["A", "B"]


def test_a_dag_can_be_submitted_again_the_moment_that_it_is_removed(pool):
    dag = Dag(pool, "A B", 'PARENT A CHILD B\nVARS B end="go"').submit()
    dag.await_step("B")
    pool.run("sh", "-c", f"condor_rm {dag.id} && condor_submit_dag x.dag")
    pool.write("go", "")
    pool.run("condor_wait", "x.dag.dagman.log")
    assert dag.ledger() == ["A", "B", "B"]


def test_a_dag_resumes_from_a_save_point_or_an_earlier_rescue_file(pool):
    dag = Dag(pool, "A B C", "PARENT A CHILD B\nPARENT B CHILD C\nSAVE_POINT_FILE C")
    assert dag.run() == dag.run("-load_save", "C-x.dag.save") == 0
    pool.write("x.dag.rescue001", "DONE A\n")
    pool.write("x.dag.rescue002", "DONE A\nDONE B\n")
    assert dag.run("-dorescuefrom", 1) == 0
    assert dag.ledger() == ["A", "B", "C", "C", "B", "C"] and pool.read("x.dag.rescue002.old")
