"""Torque's ways of asking for several nodes."""

import os
import pwd
import re

from conftest import until

SCRIPT = "echo $PBS_NUM_NODES $PBS_NUM_PPN $PBS_NP $(sort $PBS_NODEFILE)\n"


def test_node_specs_chunks_and_procs_make_gangs_whose_script_runs_once(lab):
    head, *_ = lab.cluster(2)
    both = "2 2 4 n1 n1 n2 n2\n"
    cases = {"nodes=2:ppn=2,mem=1gb": both, "nodes=n2+n1": "2 1 2 n1 n2\n", "nodes=n2:ppn=2": "1 2 2 n2 n2\n",
             "nodes=1:ppn=2+1": both, "procs=4": both, "select=4:ncpus=1": both,
             "select=2:ncpus=2:mpiprocs=1": "2 2 4 n1 n2\n"}
    for resources in cases:
        head.run("qsub", "-l", resources, stdin=SCRIPT)
    grown = head.run("qsub", "-h", stdin=SCRIPT).stdout.strip()
    head.run("qalter", "-l", "nodes=2:ppn=2", "-h", "n", grown)
    until(lambda: not head.queue("ClusterId"))
    assert [head.read(f"STDIN.o{job}") for job in range(1, 9)] == [*cases.values(), both]
    assert re.search(r"exec_host = n\d/0-1\+n\d/0-1\n", head.run("qstat", "-f", "1").stdout)
    assert head.history(1, "RequestMemory") == ["512"]
    assert "name all" in head.run("qsub", "-l", "nodes=n1+1", stdin=SCRIPT, status=2).stderr


def test_a_node_that_lacks_the_submitters_home_uses_its_own_also_for_pbsdsh(lab):
    head, *_ = lab.cluster(2)
    own, shared = pwd.getpwuid(os.getuid()).pw_dir, lab.shared
    where = "echo $HOME $(pwd)\n"
    head.run("qsub", "-V", stdin=where)
    head.run("qsub", "-d", str(shared), stdin=where)
    head.run("qsub", stdin=where, env={"HOME": str(shared)})
    head.run("qsub", "-o", str(head.dir / "STDIN.o4"), "-e", "/dev/null", stdin=where, env={"SGE_ROOT": "/"})
    head.run("qsub", "-V", "-l", "nodes=2:ppn=2", stdin="""
        pbsdsh sh -c 'echo $PBS_VNODENUM $PBS_NODENUM $(pwd)' | sort
        pbsdsh -u sh -c 'echo $ROOST_NODE' | sort
        pbsdsh -h n2 sh -c 'echo $ROOST_NODE "$0"' '$a  -b'
        pbsdsh -s -c 3 printenv PBS_VNODENUM
        pbsdsh -n 3 -- sh -c 'exit 5'; echo $?
        pbsdsh -n 4 true; echo $?
        pbsdsh -n 3 missing; echo $?""")
    until(lambda: not head.queue("ClusterId"))
    assert [head.read(f"STDIN.o{job}").split() for job in range(1, 5)] == [
        [own, own], [own, str(shared)], [str(shared)] * 2, [own, own]]
    assert head.read("STDIN.o5").splitlines() == [
        f"0 0 {own}", f"1 0 {own}", f"2 1 {own}", f"3 1 {own}", "n1", "n2", "n2 $a  -b", *"012", *"021"]
    assert "pbsdsh: task 3 exit status 5" in head.read("STDIN.e5")
    assert "not executing under PBS" in head.run("pbsdsh", "true", status=1).stderr
