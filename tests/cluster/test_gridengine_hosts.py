"""Grid Engine's listings of several nodes, asked for on one of them."""

from conftest import until


def test_a_gang_has_a_part_on_each_host_and_a_drained_host_is_disabled(lab):
    head = lab.controller("NUM_CPUS = 0\nNODES_FILE = nodes")
    (head.home / "nodes").write_text("n1 np=2 fast\nn2 np=3\n")
    n1 = lab.node("n1")
    lab.node("n2", flags=["--no-submit"])

    def said(line):
        return n1.run("sh", "-c", f'eval "$(roost env gridengine)"; test -d "$SGE_ROOT" && {line}').stdout

    head.run("roost", "run", "--nodes", 2, "--cpus", 2, "sleep", 600)
    [job] = until(lambda: said("qstat -s r").splitlines()[2:])
    assert job.split()[-1] == "4"
    assert sorted(line.split()[-2:] for line in said("qstat -g t").splitlines()[2:]) in (
        [["all.q@n1", "MASTER"], ["all.q@n1", "SLAVE"], ["all.q@n2", "SLAVE"], ["all.q@n2", "SLAVE"]],
        [["all.q@n1", "SLAVE"], ["all.q@n1", "SLAVE"], ["all.q@n2", "MASTER"], ["all.q@n2", "SLAVE"]])

    head.run("roost", "drain", "n2")
    *_, instance, part = map(str.split, said("qstat -f -q '*@n2'").splitlines())
    assert (instance[0], instance[2], instance[-1], part[-1]) == ("all.q@n2", "0/2/3", "d", "2")
    assert said("qstat -g c").split()[-6:] == ["4", "0", "0", "5", "0", "3"]
    assert said("qselect -l fast") == said("qselect -q '*@@fast'") == "all.q@n1\n"
    hosts = said("qconf -shgrpl -shgrp_resolved @fast -ss").split()
    assert hosts == ["@allhosts", "@fast", "n1", "head", "n1"]
    assert "1,[head=0],[n1=2],[n2=3]" in said("qconf -sq all.q")
    assert [line.split()[0] for line in said("qhost -l slots=2").splitlines()[2:]] == ["global", "n1", "n2"]
