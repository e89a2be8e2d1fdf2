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


def test_work_on_another_node_is_not_idleness_and_all_nodes_are_freed_at_the_end(lab):
    head, *_ = lab.cluster(2)
    head.dir = lab.shared
    shell = head.start("roost", "shell", "--nodes", 2, "--idle-limit", "6s", "sleep", 999)
    until(lambda: head.queue("1", "JobStatus") == ["2"])
    work = "timeout 8 sh -c 'while sleep 0.1; do timeout 0.1 yes; done' > /dev/null; echo worked; sleep 999"
    assert head.run("condor_ssh_to_job", "1.0.1", work, status=255).stdout == "worked\n"
    assert shell.wait() == 125 and "will be ended" in shell.stderr.read()
    assert until(lambda: head.history("1", "RemoveReason")) == ["It was idle for its limit of 6s"]
    assert head.run("roost", "shell", "--nodes", 2, stdin="exit 3", status=3).stderr == ""
