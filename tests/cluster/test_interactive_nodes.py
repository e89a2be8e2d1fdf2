"""The commands of interactive work, for jobs on other nodes."""

from conftest import until

WHERE = "echo $ROOST_NODE"


def test_a_job_of_several_nodes_can_be_entered_on_each(lab):
    head, n1, n2 = lab.cluster(2)
    assert head.run("roost", "shell", "--on", "n2", stdin=f"{WHERE}; exit 3", status=3).stdout == "n2\n"

    head.dir = lab.shared
    each_host = f"while read -r host _; do qrsh -inherit -nostdin -V $host '{WHERE}'; done < $PE_HOSTFILE"
    assert sorted(head.run("qrsh", "-V", "-cwd", "-pe", "mpi", 4, each_host).stdout.split()) == ["n1", "n2"]

    head.start("roost", "shell", "--nodes", 2, "sleep", 999)
    until(lambda: head.queue("3", "JobStatus") == ["2"])
    for node in ("n1", "n2"):
        assert n1.run("roost", "attach", "3", "--new", "--on", node, stdin=WHERE).stdout == f"{node}\n"
    assert {n2.run("condor_ssh_to_job", job, WHERE).stdout for job in ("3.0.0", "3.0.1")} == {"n1\n", "n2\n"}
