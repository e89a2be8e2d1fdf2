"""What goes wrong between machines, and what it must not cost."""

import pytest
from conftest import until

from .ledger import Ledger

ONE_CPU = "NUM_CPUS = 1"
SHORT_LEASE = "NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = 4"


def by_name(name, *hosts):
    """The host of that name, and then the other."""
    return sorted(hosts, key=lambda host: host.name != name)


def test_jobs_carry_on_through_killed_daemons_on_both_sides(lab):
    head, n1 = lab.cluster(1)
    ledger = Ledger(lab, head)
    ledger.submit()
    ledger.await_start("1.0")
    for host, programs in [(head, ["roostd"]), (head, ["roost-link"]), (n1, ["roost-link"]),
                           (n1, ["roostd", "roost-keeper"])]:
        assert host.kill(*programs)
        host.run("roost", "status", status=None)
        head.run("roost", "run", "--wait", "--", "true")
    ledger.finish()
    assert ledger.nodes("started") == {"1.0": ["n1"]}


def test_the_result_of_a_job_that_ends_while_the_controller_is_down_arrives_afterwards(lab):
    head, n1 = lab.cluster(1)
    ledger = Ledger(lab, head)
    ledger.submit()
    ledger.await_start("1.0")
    head.box.reboot()
    ledger.release()
    until(lambda: ledger.nodes("ended"))
    assert head.read("result.1.0") == ""
    head.run("roost", "status")
    assert ledger.finish() == {"1.0": "n1"}
    assert head.history("1.0", "ExitCode", "NumJobStarts") == ["0 1"]


def test_a_partition_costs_no_job_and_the_other_nodes_work_on(lab):
    head, *nodes = lab.cluster(2)
    ledger = Ledger(lab, head)
    ledger.submit()
    victim, other = by_name(ledger.await_start("1.0"), *nodes)
    victim.box.cut_off()
    until(lambda: lab.standing(victim)["state"] == "away")
    assert head.queue("1.0", "JobStatus") == ["2"]
    assert head.run("roost", "run", "--wait", "--", "printenv", "ROOST_NODE").stdout == f"{other.name}\n"

    ledger.release()
    until(lambda: ledger.nodes("ended"))
    victim.kill("roostd", "roost-keeper")
    victim.run("roost", "status", status=None)
    victim.box.heal()
    assert ledger.finish() == {"1.0": victim.name}
    assert head.history("1.0", "ExitCode", "NumJobStarts") == ["0 1"]


def test_jobs_and_their_files_get_through_a_network_that_loses_packets(lab):
    head, n1 = lab.cluster(1)
    n1.box.lose_packets(5)
    head.write("input", "data\n" * 50_000)
    ledger = Ledger(lab, head, work="[ $(wc -l <input) = 50000 ] || exit")
    ledger.submit("transfer_input_files = input\nqueue 6")
    assert len(ledger.finish()) == 6
    assert head.history("ExitCode", "NumJobStarts") == ["0 1"] * 6


@pytest.mark.parametrize("daemons_die", [False, True])
def test_a_node_ends_a_job_whose_lease_runs_out_before_it_starts_elsewhere(lab, daemons_die):
    head, *nodes = lab.cluster(2, SHORT_LEASE)
    ledger = Ledger(lab, head, work="trap '' TERM; await go")
    ledger.submit()
    victim, other = by_name(ledger.await_start("1.0"), *nodes)
    victim.box.cut_off()
    if daemons_die:
        victim.kill("roostd", "roost-keeper")
    until(lambda: other.name in ledger.nodes("started")["1.0"])
    head.configure("NUM_CPUS = 0")
    head.run("roost", "reconfigure")
    assert "lease" in head.read("job.log")

    victim.box.heal()
    victim.run("roost", "status", status=None)
    until(lambda: lab.standing(victim)["state"] == "up")
    assert len(ledger.finish()) == 1


def test_an_administrator_declares_a_node_dead_and_it_may_come_back(lab):
    head, *nodes = lab.cluster(2)
    ledger = Ledger(lab, head)
    ledger.submit()
    victim, other = by_name(ledger.await_start("1.0"), *nodes)
    victim.box.reboot()
    until(lambda: lab.standing(victim)["state"] == "away")
    assert head.queue("1.0", "JobStatus") == ["2"]
    head.run("roost", "nodes", "dead", victim.name)
    assert ledger.await_start("1.0", times=2) == other.name

    victim.run("roost", "status", status=None)
    until(lambda: lab.standing(victim)["state"] == "up")
    assert ledger.finish() == {"1.0": other.name}


def test_a_node_that_has_rebooted_gives_its_jobs_back_at_once(lab):
    head, n1 = lab.cluster(1)
    ledger = Ledger(lab, head)
    ledger.submit()
    ledger.await_start("1.0")
    n1.box.reboot()
    n1.run("roost", "status", status=None)
    ledger.await_start("1.0", times=2)
    assert ledger.finish() == {"1.0": "n1"}


def test_a_node_with_a_full_disk_is_set_aside_and_returns_unaided(lab):
    head = lab.controller("NUM_CPUS = 0")
    n1 = lab.host("n1", f"EXECUTE = {lab.local}")
    n1.box.shell('mount -t tmpfs -o size=64m tmpfs "$1"', lab.local)
    n1.run(*lab.invitation())
    n1.run("sh", "-c", "cat /dev/zero >filler", cwd=lab.local, status=1)
    ledger = Ledger(lab, head)
    ledger.submit()
    until(lambda: "full" in head.run("roost", "nodes").stdout)
    lab.node("n2", ONE_CPU)
    assert ledger.await_start("1.0") == "n2"

    ledger.submit()
    n1.run("rm", lab.local / "filler")
    assert ledger.await_start("2.0") == "n1"
    assert ledger.finish() == {"1.0": "n2", "2.0": "n1"}


def test_a_job_too_large_for_a_drained_node_does_not_blame_the_controller(lab):
    head, _ = lab.cluster(1)
    head.run("roost", "nodes", "drain", "n1")
    job = head.run("roost", "run", "--memory", "5000G", "--", "true").stdout.strip()
    until(lambda: "of memory, and the closest machine, n1," in head.run("roost", "why", job).stdout)
