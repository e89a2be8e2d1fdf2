"""How a DAG's nodes run, and the files that tell of it. The expected values are real DAGMan's."""

import itertools
import json
import re

import pytest
from conftest import until
from dags import Dag


def steps_of(dag, node):
    return [step for step in dag.ledger() if node in step.split()[:2]]


@pytest.mark.parametrize("always", [False, True])
def test_the_part_that_ran_last_decides(pool, always):
    nodes, lines, ledger, done = [], [], [], []
    for pre, job, post in itertools.product("n01", "01", "n01"):
        nodes.append(node := f"N{pre}{job}{post}")
        lines.append(f'VARS {node} end="{job}"')
        parts = []
        if pre != "n":
            lines.append(f"SCRIPT PRE {node} step {pre} pre $JOB")
            parts.append((f"pre {node}", pre))
        if pre != "1":
            parts.append((node, job))
        if post != "n":
            lines.append(f"SCRIPT POST {node} step {post} post $JOB $RETURN $PRE_SCRIPT_RETURN")
            if pre != "1" or always:
                parts.append((f"post {node} {-1004 if pre == '1' else job} {pre.replace('n', '-1')}", post))
        ledger += [step for step, _ in parts]
        done += [node] * (parts[-1][1] == "0")
    dag = Dag(pool, " ".join(nodes), "\n".join(lines))
    assert dag.run(*["-AlwaysRunPost"] * always) == 1
    assert sorted(dag.ledger()) == sorted(ledger) and dag.rescued() == sorted(done)


def test_scripts_retries_and_odd_nodes(pool):
    pool.write("sub/in.sub", "executable = ../step\narguments = 0 $(JOB) $(where)\noutput = out\nqueue\n")
    pool.write("bad.sub", "executable = step\nrequest_cpus = many cores\nqueue\n")
    pool.write("maker", "#!/bin/sh\ncp node.sub late.sub\n")
    pool.write("again", "#!/bin/sh\necho try; echo hush >&2\n[ -e tried ] || { touch tried; exit 4; }\n")
    dag = Dag(pool, "Retried Hopeless Many Killed Skipped Deferred Lost Heir", """
        RETRY Retried 2
        VARS Retried end="$(RETRY)3" words="$(RETRY)"
        SCRIPT PRE Retried step 0 pre $node $RETRY $MAX_RETRIES $RETURN x$JOB $DAGID $NODE_COUNT
        RETRY Hopeless 5 UNLESS-EXIT 7
        VARS Hopeless end="7"
        PARENT Hopeless CHILD Heir
        VARS Many jobs="3" end="$CHOICE(Process,never,never,5)"
        SCRIPT POST Many step 0 post $JOB $RETURN $JOB_COUNT $JOB_ABORT_COUNT $EXIT_CODE_COUNTS $SUCCESS
        VARS Killed end="kill"
        SCRIPT POST Killed step 0 post $JOB $RETURN
        SCRIPT PRE Skipped step 9 pre $JOB
        SCRIPT POST Skipped step 1 post $JOB
        PRE_SKIP Skipped 9
        SCRIPT DEFER 4 0 DEBUG again.txt STDOUT PRE Deferred again
        SCRIPT PRE Lost nowhere
        JOB Noop none.sub NOOP
        SCRIPT POST Noop step 0 post $JOB $RETURN
        JOB Done node.sub DONE
        JOB Late late.sub
        SCRIPT PRE Late maker
        JOB Bad bad.sub
        RETRY Bad 3
        SCRIPT POST Bad step 1 post $JOB $RETURN $JOBID
        JOB Inside in.sub DIR sub
        VARS Inside where="here" outptu="for another file"
        JOB Inline {
            executable = step
            arguments = 0 $(JOB) $(DAG_PARENT_NAMES)
        }
        PARENT Noop Done CHILD Inline
        JOB BadInline {
            executable = step
            request_memory = a lot
        }""")
    assert dag.run() == 1
    assert steps_of(dag, "Retried") == [
        step for n in range(3) for step in (f"pre Retried {n} 2 $RETURN x$JOB 1 15", f"Retried {n}")]
    assert sorted(step for step in dag.ledger() if "Retried" not in step and step != "Many") == [
        "Deferred", "Hopeless", "Inline Noop,Done", "Inside here", "Killed", "Late", "post Bad -1001 -1.-1",
        "post Killed -9", "post Many 5 3 2 5:1 False", "post Noop 0", "pre Skipped"]
    assert dag.rescued() == "Deferred Done Inline Inside Killed Late Many Noop Skipped".split()
    assert re.fullmatch(r"(\*\*\* Node=Deferred Type=PRE Status=[40] .*'again'\ntry\n){2}",
                        pool.read("again.txt"))
    assert (pool.dir / "sub/out").exists()
    line = pool.read("x.dag").splitlines().index("            request_memory = a lot") + 1
    for reason in "bad.sub:2: error", f"x.dag:{line}: error", "nowhere: No such file or directory":
        assert re.search(f"Error: .*{reason}", dag.log())


def test_a_failed_dag_resumes_from_its_rescue_file_and_so_does_its_sub_dag(pool):
    pool.write("maker", "#!/bin/sh\nmkdir -p in; cp step node.sub in; cp inner.txt in/inner.dag\n")
    pool.write("inner.txt", "JOB I node.sub\nJOB J node.sub\nPARENT I CHILD J\nPRIORITY J 5\n"
                            "SCRIPT POST J test -e ../mended\n")
    dag = Dag(pool, "A Z", "SCRIPT POST A maker\nSUBDAG EXTERNAL S inner.dag DIR in\nPRIORITY S 10\n"
                           "PARENT A CHILD S\nPARENT S CHILD Z")
    assert dag.run() == 1
    assert dag.rescued() == ["A"] and dag.rescued("in/inner.dag.rescue001") == ["I"]
    pool.write("mended", "")
    assert dag.run() == 0
    assert dag.ledger() == ["A", "I", "J", "J", "Z"]
    assert pool.history(5, "DAGNodeName", "DAGManJobId", "JobPrio", "JobBatchName", "DAGParentNodeNames") == [
        "J 3 15 x.dag+1 I"]
    metrics = json.loads(pool.read("in/inner.dag.metrics"))
    assert metrics["parent_dagman_id"] == "6"
    assert metrics["rescue_dag_number"] == metrics["jobs_succeeded"] == 1


def test_a_sum_of_priorities_stops_at_the_largest(pool):
    dag = Dag(pool, "A", "PRIORITY A 2147483647")
    assert dag.run("-priority", 5) == 0
    assert pool.history(dag.id + 1, "JobPrio") == ["2147483647"]


def test_priorities_and_throttles(pool):
    dag = Dag(pool, "A B C D", "PRIORITY C 2\nPRIORITY D 1\nPRIORITY A -1")
    assert dag.run("-maxjobs", 1) == 0 and dag.ledger() == ["C", "D", "B", "A"]

    def queued():
        return sorted(pool.queue("DAGNodeName"))[:-1]

    pool.configure("NUM_CPUS = 2\n")
    pool.run("roost", "reconfigure")
    dag = Dag(pool, "E F G H I J", 'VARS ALL_NODES end="go"\nCATEGORY E few\nCATEGORY F few\nMAXJOBS few 1')
    dag.submit("-force", "-maxidle", 1)
    until(lambda: pool.queue(dag.id, "DAG_JobsRunning", "DAG_JobsIdle", "DAG_NodesReady") == ["2 1 3"])
    assert queued() == ["E", "G", "H"]
    pool.run("condor_qedit", dag.id, "DAGMan_MaxIdle", 10)
    until(lambda: queued() == ["E", "G", "H", "I", "J"])
    pool.write("go", "")
    assert dag.finish() == 0

    pool.write("alone", '#!/bin/sh\nmkdir "$1" && sleep 0.01 && rmdir "$1"\n')
    dag = Dag(pool, "A B C D E F", "SCRIPT PRE ALL_NODES alone pre\nSCRIPT POST ALL_NODES alone post")
    assert dag.run("-force", "-maxpre", 1, "-maxpost", 1) == 0


@pytest.mark.parametrize("lines, status, final, rescued", [
    ("ABORT-DAG-ON A 3", 3, None, True),
    ("ABORT-DAG-ON A 3 RETURN 0", 0, None, False),
    ('ABORT-DAG-ON A 3 RETURN 2\nFINAL F node.sub\nVARS F end="4"', 1, "F 3 1", True),
    ("ABORT-DAG-ON A 3\nFINAL F node.sub", 0, "F 3 1", True),
    ('VARS B end="0"\nFINAL F node.sub', 0, "F 2 1", True),
    ('VARS A end="0"\nVARS B end="0"\nFINAL F node.sub\nVARS F end="4"', 1, "F 0 0", True),
])
def test_aborts_and_final_nodes(pool, lines, status, final, rescued):
    words = '\nVARS F words="$(DAG_STATUS) $(FAILED_COUNT)"' if final else ""
    dag = Dag(pool, "A B", f'VARS A end="3"\nRETRY A 1\nVARS B end="never"\n{lines}{words}')
    assert dag.run() == status
    assert bool(pool.read("x.dag.rescue001")) == rescued and not pool.read("x.dag.rescue002")
    assert not final or dag.ledger()[-1] == final
    assert dag.ledger().count("A") == (2 if final == "F 2 1" else 1)
    assert pool.queue("ClusterId") == []


def test_removing_the_driver_removes_all_and_runs_the_final_nodes(pool):
    pool.write("inner.dag", 'JOB I node.sub\nVARS I end="never"\nFINAL G node.sub\n')
    dag = Dag(pool, "A B C", """PARENT A CHILD B C
        VARS B end="never"
        RETRY B 3
        SCRIPT POST B step 0 post $JOB
        SCRIPT PRE C step never pre $JOB
        SUBDAG EXTERNAL S inner.dag
        FINAL F node.sub
        VARS F words="$(DAG_STATUS) $(FAILED_COUNT)" """).submit()
    dag.await_step("B", "pre C", "I")
    pool.run("condor_rm", dag.id)
    dag.finish()
    assert dag.ledger()[4:] == ["G", "F 4 0"] and dag.rescued() == ["A"]
    assert pool.queue("ClusterId") == [] and pool.history(dag.id, "JobStatus", "DAG_Status") == ["3 4"]


def test_held_and_removed_jobs_services_and_provisioners(pool):
    dag = Dag(pool, "A B", """VARS ALL_NODES end="go"
        SCRIPT HOLD A step 1 hold $JOB
        SCRIPT POST B step 0 post $JOB $RETURN
        SERVICE S node.sub
        VARS S end="never"
        PROVISIONER P node.sub
        VARS P end="go" """).submit()
    dag.await_step("P")
    assert pool.queue("DAGNodeName") == ["undefined", "P"]
    pool.run("condor_qedit", 2, "ProvisionerState", 2)
    dag.await_step("A", "B", "S")
    pool.run("condor_hold", "-constraint", 'DAGNodeName == "A"')
    pool.run("condor_rm", "-constraint", 'DAGNodeName == "B"')
    dag.await_step("hold A", "post B -1002")
    until(lambda: pool.queue(1, "DAG_JobsHeld", "DAG_NodesDone", "DAG_NodesTotal") == ["1 1 3"])
    pool.write("go", "")
    pool.run("condor_release", "-all")
    assert dag.finish() == 0
    until(lambda: pool.queue("ClusterId") == [])


def test_the_halt_file_pauses_and_then_ends_a_dag(pool):
    dag = Dag(pool, "A B C D", 'VARS A end="a"\nVARS B end="b"\nVARS C end="c"\nPARENT A CHILD C\n'
                               "PARENT C CHILD D\nSCRIPT POST A step 0 post $JOB $DAG_STATUS").submit()
    dag.await_step("A", "B")
    halt = pool.write("x.dag.halt", "")
    pool.write("a", "")
    until(lambda: pool.queue(1, "DAG_Status", "DAG_NodesDone", "DAG_NodesReady") == ["6 1 1"])
    halt.unlink()
    dag.await_step("post A 6", "C")
    for name in "x.dag.halt", "b", "c":
        pool.write(name, "")
    assert dag.finish() == 1 and dag.rescued() == ["A", "B", "C"] and "D" not in dag.ledger()


def test_a_limit_on_queued_jobs_only_slows_a_dag(pool):
    pool.configure("NUM_CPUS = 4\nMAX_JOBS_PER_OWNER = 3\n")
    pool.write("conf", "DAGMAN_MAX_SUBMIT_ATTEMPTS = 1\n")
    dag = Dag(pool, "A B C D E Big", 'VARS Big jobs="3"\nCONFIG conf')
    assert dag.run() == 1 and sorted(dag.ledger()) == dag.rescued() == list("ABCDE")
    assert re.search("Error: Job submit failed: .*MAX_JOBS_PER_OWNER", dag.log())


def test_the_default_queue_limits_the_nodes_and_not_the_driver(pool):
    pool.configure("NUM_CPUS = 4\nQUEUE_short = max_time=1s default_time=1s\nDEFAULT_QUEUE = short\n")
    dag = Dag(pool, "A", 'VARS A end="never"\nSCRIPT HOLD A step 0 hold $JOB').submit()
    dag.await_step("hold A")
    assert pool.queue("JobStatus", "AllowedExecuteDuration") == ["2 undefined", "5 1"]


def test_side_files(pool):
    odd = '$(x)"\\'
    dag = Dag(pool, "A B C", f"""JOB {odd} tagged.sub
        PARENT A CHILD B
        PARENT B CHILD {odd} C
        SCRIPT PRE A step 0
        SCRIPT POST A step 0
        JOB D node.sub
        PARENT {odd} CHILD D
        VARS C end="2"
        JOB E node.sub
        PARENT C D CHILD E
        SAVE_POINT_FILE B b.save
        JOBSTATE_LOG states
        NODE_STATUS_FILE status
        DOT x.dot UPDATE""")
    pool.write("tagged.sub", 'executable = /bin/true\nlog = own.log\n+pegasus_site = "here"\nqueue\n')
    assert dag.run() == 1
    states = [line.split(" ", 1)[1] for line in pool.read("states").splitlines()]
    assert states[:10] == [
        "INTERNAL *** DAGMAN_STARTED 1.0 ***", "A PRE_SCRIPT_STARTED - - - 1", "A PRE_SCRIPT_SUCCESS - - - 1",
        "A SUBMIT 2.0 - - 1", "A EXECUTE 2.0 - - 1", "A JOB_TERMINATED 2.0 - - 1", "A JOB_SUCCESS 0 - - 1",
        "A POST_SCRIPT_STARTED 2.0 - - 1", "A POST_SCRIPT_TERMINATED 2.0 - - 1",
        "A POST_SCRIPT_SUCCESS 2.0 - - 1"]
    assert {"C JOB_FAILURE 2 - - 3", f"{odd} SUBMIT 5.0 here - 4"} <= set(states)
    assert states[-1] == "INTERNAL *** DAGMAN_FINISHED 1 ***"
    assert re.findall(r"Status = (\d)", pool.read("status")) == list("6556557")
    assert '  StatusDetails = "Job failed with status 2";\n' in pool.read("status")
    assert pool.read("x.dot").count("(Done)") == 4 and dag.rescued("save_files/b.save") == ["A"]

    assert pool.events("2.0", "x.dag.nodes.log") == "000 001 005 016"
    assert pool.events("5.0", "own.log") == "000 001 006 005"
    assert f"\n    DAG Node: {odd}\n...\n" in pool.read("x.dag.nodes.log")
    assert pool.history(5, "DAGNodeName") == [odd]
    assert pool.events("1.0", "x.dag.dagman.log") == "000 001 006 005"
    assert "    4       0        0       0       0          0        1        1\n" in dag.log()
    assert "Node C job proc (4.0.0) failed with status 2.\n" in dag.log()
    metrics = json.loads(pool.read("x.dag.metrics"))
    assert [metrics[key] for key in ("exitcode", "jobs", "jobs_failed", "DagStatus")] == [1, 6, 1, 2]
    assert pool.read("x.dag.lib.out") == pool.read("x.dag.lib.err") == pool.read("x.dag.lock") == ""
