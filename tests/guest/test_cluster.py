"""The installed service at either end of a link, within systemd's sandbox and with real cgroups."""

import shlex

import pytest

from conftest import blind_to_other_tests, until

from .machine import User, system

ADDRESS = "127.0.0.1:9620"


@pytest.fixture
def personal(guest):
    """A pool of alice's own, beside the system's."""
    alice = User("alice")
    settings = alice.write("pool/roost.conf", blind_to_other_tests("NODE_NAME = desk\nNUM_CPUS = 1"))
    alice.env["ROOST_HOME"] = str(settings.parent)
    yield alice
    alice.run("roost", "stop", status=None)


def invitation(user):
    return shlex.split(user.run("roost", "invite", "--listen", ADDRESS).stdout.splitlines()[-1])


def test_the_service_joins_a_pool_and_confines_the_ranks_that_come_to_it(guest, personal):
    guest.root.run(*invitation(personal))
    rank = personal.write("rank", """#!/bin/sh
        id -un
        cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"
        sleep 1000 >/dev/null 2>&1 &
        echo $! >straggler""")
    command = f'[ $ROOST_NODE = guest ] && exec {rank} || "$ROOST_RSH" -n guest {rank}'
    ran = personal.run("roost", "run", "--nodes=2", "--memory=200M", "--wait", "--", "sh", "-c", command)
    assert ran.stdout.split() == ["alice", str(200 << 20)]
    system("kill", "-0", personal.read("straggler").strip(), status=1)
    assert "serves only" in guest.bob.run("condor_q", status=1).stderr

    guest.systemctl("restart", "roost")
    until(lambda: "guest" in guest.alice.run("condor_status", "-af", "Machine", status=None).stdout)
    guest.root.run("roost", "leave")
    assert guest.bob.run("roost", "run", "--wait", "--", "id", "-un").stdout == "bob\n"


@pytest.mark.long
def test_the_service_has_a_port_only_once_it_is_told_to_listen(guest, personal):
    assert system("ss", "-Htlnp").count("roost") == 0
    join = invitation(guest.root)
    assert ADDRESS in system("ss", "-Htln")
    assert "personal" in personal.run(*join, status=1).stderr
