"""Torque's ways of asking for several nodes."""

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
    assert head.history(1, "RequestMemory") == ["512"]
    assert "name all" in head.run("qsub", "-l", "nodes=n1+1", stdin=SCRIPT, status=2).stderr
