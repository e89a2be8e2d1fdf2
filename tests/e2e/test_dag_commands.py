"""Submitting DAGs and looking at them. What their drivers do is tested elsewhere."""

import json
import re

import pytest

from conftest import until
from test_roost_commands import Terminal

NODE = """executable = /bin/sh
arguments = "-c 'echo $(JOB) >> ran; echo I am $(JOB); $(then:true)'"
output = $(JOB).out
should_transfer_files = NO
queue
"""
AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"
DIAMOND = """JOB A n.sub
JOB B n.sub
JOB C n.sub
JOB D n.sub
PARENT A CHILD B C
PARENT B C CHILD D
"""


@pytest.fixture(autouse=True)
def node_file(pool):
    pool.write("n.sub", NODE)


def roost(pool, *words, **options):
    return pool.run("roost", *words, **options).stdout


def states(pool, dag):
    nodes = json.loads(roost(pool, "show", "--json", dag))["dag"]["nodes"]
    return {node["name"]: node["state"] for node in nodes}


@pytest.mark.parametrize("command", ["condor_submit_dag", "roost submit"])
def test_a_faulty_dag_is_refused_before_anything_is_written(pool, command):
    for line, said in [("PARENT D CHILD A", "this closes a cycle: A -> B -> D -> A"),
                       ("RETRY E 1", "there is no node named `E`")]:
        pool.write("x.dag", f"{DIAMOND}{line}\n")
        assert f"x.dag:7: error: {said}" in pool.run(*command.split(), "x.dag", status=1).stderr
    assert sorted(path.name for path in pool.dir.iterdir()) == ["n.sub", "x.dag"]


def test_the_submit_file_says_what_the_flags_did(pool):
    name = "it's \"$(x)\".dag"
    pool.write(name, 'JOB A n.sub\nSET_JOB_ATTR Note = "a b"\nENV GET MINE\nSUBDAG EXTERNAL S in.dag DIR in')
    pool.write("in/in.dag", "JOB I n.sub\n")
    said = pool.run("condor_submit_dag", "-No_Submit", "-MaxJobs", 3, "-batch-name", "my $(dag)",
                    "-do_recurse", "-insert_env", "A=1;B=two words", "-append", "hold = true",
                    "-dagman", "/x", name)
    assert f"File for submitting this DAG to HTCondor           : {name}.condor.sub\n" in said.stdout
    assert "-dagman is ignored" in said.stderr and "-Dag in.dag" in pool.read("in/in.dag.condor.sub")

    assert f'"{name}.condor.sub" already exists' in pool.run("condor_submit_dag", name, status=1).stderr
    ad = pool.run("condor_submit", "-dry-run", "-", f"{name}.condor.sub",
                  env={"MINE": "1", "OTHER": "1"}).stdout
    assert "B=two words" in ad and "MINE=1" in ad and "OTHER" not in ad
    pool.run("condor_submit", f"{name}.condor.sub")
    job, = json.loads(pool.run("condor_q", "-json").stdout)
    assert (job["JobUniverse"], job["JobBatchName"], job["Note"]) == (7, "my $(dag)", "a b")
    assert json.loads(roost(pool, "show", "--json"))["argv"][1:] == ["-Dag", name, "-MaxJobs", "3"]
    assert "already running, as job 1.0" in pool.run("condor_submit_dag", "-f", name, status=1).stderr

    pool.run("condor_submit_dag", "-no_submit", "-update_submit", "-maxpre", 2, name)
    assert "-MaxJobs 3 -MaxPre 2" in pool.read(f"{name}.condor.sub")
    for flags, named in [(["-remote", "x"], "-remote"), (["-maxidle", "-1"], "-maxidle"),
                         (["-dorescuefrom", 4], "rescue004"), (["-append", "queue 2"], "queue")]:
        assert named in pool.run("condor_submit_dag", *flags, name, status=1).stderr


def test_condor_submit_dag_resumes_unless_forced(pool):
    pool.write("x.dag", DIAMOND + 'VARS C then="test -e go"\n')

    def run(*flags, status):
        pool.write("ran", "")
        said = pool.run("condor_submit_dag", *flags, "x.dag").stdout
        dag = re.search(r"^1 job\(s\) submitted to cluster (\d+)\.$", said, re.M)[1]
        roost(pool, "wait", dag, status=status)
        return said, "".join(sorted(pool.read("ran").split()))

    assert run(status=1)[1] == "ABC"
    said, ran = run(status=1)
    assert said.startswith("Running rescue DAG 1\n") and ran == "C"
    pool.write("go", "")
    assert run("-force", status=0)[1] == "ABCD"
    assert sorted(path.name for path in pool.dir.glob("*.rescue*")) == [
        "x.dag.rescue001.old", "x.dag.rescue002.old"]


def test_roost_tells_of_a_failure_and_resumes(pool):
    pool.write("x.dag", DIAMOND + 'VARS C then="test -e go"\nRETRY C 1\n')
    said = pool.run("roost", "submit", "--wait", "x.dag", status=1)
    assert said.stdout == "1.0\n" and re.search(r"failed +node C .*status 1", said.stderr)
    assert "4 nodes: 1 failed, 1 not-run, 2 succeeded" in said.stderr
    tree = roost(pool, "show").partition("NODE")[2].splitlines()[1:]
    assert [re.match(r"(.*?\w) +(\S+)", line).groups() for line in tree] == [
        ("A", "succeeded"), ("|- B", "succeeded"), ("`- C", "failed"), ("   `- D", "not-run")]
    assert "retry 1 of 1" in tree[2] and "also after B" in tree[3]
    assert roost(pool, "logs", "--failed", "x.dag") == "I am C\n"
    assert "Node C failed" in roost(pool, "why", "1")
    drawn = roost(pool, "show", "--dot", "1")
    assert r'"C" [label="C\nfailed" style=filled' in drawn and drawn.count("->") == 4
    left = json.loads(roost(pool, "submit", "--dry-run", "--json", "x.dag"))
    assert [node["name"] for node in left] == ["C", "D"]

    pool.write("go", "")
    for expected in ("C D", "A B C D"):  # Once it has succeeded, its rescue file is out of date.
        pool.write("ran", "")
        roost(pool, "submit", "x.dag")
        assert sorted(re.findall(r"I am (\w)", roost(pool, "logs", "-f"))) == expected.split()
        assert sorted(pool.read("ran").split()) == expected.split()
    assert "has run this DAG since" in roost(pool, "show", "1")


def test_listings_put_nodes_under_their_dag(pool):
    pool.write("x.dag", """
        JOB A n.sub
        SUBDAG EXTERNAL S in.dag
        JOB H n.sub
        JOB Z n.sub
        JOB T n.sub
        VARS H hold="true"
        VARS T then="test $(RETRY) = 1"
        RETRY T 1
        PARENT A CHILD S
        PARENT S H CHILD Z""")
    pool.write("in.dag", f'JOB I n.sub\nVARS I then="{AWAIT_GO}"\n')
    pool.run("condor_submit_dag", "x.dag")
    until(lambda: "I" in pool.read("ran") and states(pool, "1")["T"] == "succeeded")
    assert states(pool, "1") == dict(A="succeeded", S="running", H="held", Z="blocked", T="succeeded")
    assert re.search(r"Sub-DAG S  1 running\n.*\nI +running", roost(pool, "show", "x.dag+1"))

    until(lambda: re.search(r" x\.dag\+1 +\S+ \S+ +2 +1 +_ +1 +6 ", pool.run("condor_q", "1").stdout))
    rows = pool.run("condor_q", "-nobatch", "-dag", "1").stdout
    assert re.findall(r"^ +\d+\.0 {3}( +\|-\w)", rows, re.M) == [" |-H", " |-S", "  |-I"]
    assert len(json.loads(roost(pool, "queue", "--json", "1"))) == 4
    folded = Terminal(pool, "queue", env={"NO_COLOR": "1"}).finish()
    assert len(re.findall(r"^\d+\.0 ", folded, re.M)) == 1 and re.search(r"running +2/5 +1 +1 ", folded)
    assert "roost release" in roost(pool, "why", "1")

    pool.write("go", "")
    said = pool.run("roost", "wait", "1", status=1).stderr
    assert re.search(r"held +node H.*\nHeld jobs cannot go on", said)
    roost(pool, "release", "--all")
    roost(pool, "wait")  # T's first try does not count.


def test_a_large_dag_is_summed_up(pool):
    count = 3000
    pool.write("x.dag", "".join(f"JOB n{n} n.sub {'' if n == 1500 else 'NOOP'}\n" for n in range(count))
               + "".join(f"PARENT n{n} CHILD n{n + 1}\n" for n in range(count - 1))
               + 'VARS n1500 then="false"')
    roost(pool, "submit", "--wait", "x.dag", status=1)
    shown = roost(pool, "show").splitlines()
    assert len(shown) < 25 and max(map(len, shown[10:])) < 120
    assert any(re.search(r":  n1500 +failed.*after n1499", line) for line in shown)
    assert "(1497 more)" in shown[-1]
    assert len(roost(pool, "show", "--all").splitlines()) > count
