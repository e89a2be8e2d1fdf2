"""Grid Engine's ways of choosing nodes."""

from conftest import until

SCRIPT = 'echo $HOSTNAME $NSLOTS $NHOSTS $(cut -d" " -f1,2 $PE_HOSTFILE /dev/null | sort)\n'


def test_slots_span_nodes_and_hosts_are_chosen(lab):
    head, *_ = lab.cluster(2)
    head.env |= {"HOME": str(lab.shared), "SGE_ROOT": "/none"}

    def run(options, name):
        head.run("qsub", "-sync", "y", *options.split(), stdin=SCRIPT)
        return (lab.shared / name).read_text().split()

    assert run("-pe mpi 4", "STDIN.o1")[1:] == ["4", "2", "n1", "2", "n2", "2"]
    assert run("-pe smp 2 -q all.q@n2 -o $HOSTNAME.$$(x)", "n2.$$(x)") == ["n2", "2", "1", "n2", "2"]
    assert run("-l h=n*&!n2", "STDIN.o3")[0] == "n1"
    for job, node in enumerate(["n1", "n2"], 4):
        assert run(f"-soft -l hostname={node}", f"STDIN.o{job}")[0] == node

    head.run("qsub", "-h", "-t", "1", "-pe", "mpi", "1", stdin=SCRIPT)
    head.run("qalter", "-pe", "mpi", "4", "-o", "$TASK_ID-$HOSTNAME", "-h", "U", "6")
    until(lambda: not head.queue("ClusterId"))
    [output] = lab.shared.glob("1-n[12]")
    assert output.read_text().split()[1:3] == ["4", "2"]
    assert "no suitable" in head.run("qsub", "-w", "e", "-pe", "smp", "4", stdin=SCRIPT, status=1).stderr
