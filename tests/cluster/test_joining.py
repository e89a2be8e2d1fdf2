"""The controller's port, its invitations, and what a member may and may not do."""

import json
import resource
import struct

import pytest
from conftest import until

from .lab import PORT
from .links import encode, send
from .stand_in import AGENT, ANSWER, CALL, ENROL, FROM, NODE, REPORT, RUNS, StandIn, await_end


def ports(host):
    """Those at which the host's box listens."""
    return {int(line.split()[3].rpartition(":")[2]) for line in host.box.shell("ss -Hltn").splitlines()}


def nodes(host):
    return {node["name"]: node for node in json.loads(host.run("roost", "nodes", "--json").stdout)}


def test_the_port_comes_and_goes_with_the_setting(lab):
    head = lab.host("head")
    assert "LISTEN" in head.run("roost", "invite", status=1).stderr
    assert ports(head) == set() and head.processes("roost-link") == []

    head.configure(f"LISTEN = *:{PORT}")
    head.run("roost", "reconfigure")
    assert ports(head) == {PORT}
    invitation = lab.invitation(by=head)
    assert invitation[:3] == ["roost", "join", f"{head.box.address}:{PORT}"]
    lab.host("n1").run(*invitation)

    link = head.processes("roost-link")
    head.run("roost", "reconfigure")
    assert head.processes("roost-link") == link
    head.kill("roost-link")
    until(lambda: head.journal().count("n1 is connected") >= 2 and nodes(head)["n1"]["state"] == "up")

    head.configure(f"LISTEN = 192.0.2.250:{PORT}")
    assert "no node can reach the pool at 192.0.2.250" in head.run("roost", "reconfigure", status=1).stderr
    head.run("roost", "stop")
    assert "no node can reach" in head.run("roost", "invite", status=1).stderr
    assert "No node can reach the controller" in head.run("roost", "status").stdout
    assert f"LISTEN is 192.0.2.250:{PORT}, but" in head.run("roost", "doctor", status=1).stdout

    head.configure(f"LISTEN = {head.box.address}:{PORT + 1}")
    head.run("roost", "reconfigure")
    assert ports(head) == {PORT + 1}

    head.configure("")
    head.run("roost", "reconfigure")
    until(lambda: ports(head) == set() and head.processes("roost-link") == [])


def test_an_invitation_is_good_for_its_nodes_and_its_time_alone(lab):
    head = lab.controller()
    brief = lab.invitation("--expires", "1s", "--nodes", "1000")
    *join, token = for_two = lab.invitation("--nodes", "2")
    n1, n2, n3 = (lab.host(name) for name in ("n1", "n2", "n3"))

    def flipped(digit):
        return token[:digit] + ("1" if token[digit] == "0" else "0") + token[digit + 1:]

    assert "certificate" in n1.run(*join, flipped(0), status=1).stderr
    assert "invitation" in n1.run(*join, flipped(63), status=1).stderr
    assert "token" in n1.run(*join, token[:-2], status=1).stderr
    assert "n1" in lab.host("twin", "NODE_NAME = n1").run(*lab.invitation(), "--json").stdout
    assert "n1" in n1.run(*for_two, status=1).stderr
    head.run("roost", "nodes", "remove", "n1")

    n1.run(*for_two)
    head.run("roost", "stop")
    head.run("roost", "status")
    until(lambda: ports(head))
    n2.run(*for_two)
    assert "invitation" in n3.run(*for_two, status=1).stderr

    # Its enrolment is refused for its owner's name until the invitation itself is, so it uses none of it.
    until(lambda: "expired" in StandIn(head, "n4").enrol(brief, user=b"mallory"))
    assert "expired" in n3.run(*brief, status=1).stderr
    assert set(nodes(head)) == {"head", "n1", "n2"}
    n3.run("roost", "run", "--wait", "--", "true")  # It is still a pool of its own.


def test_a_removed_node_is_shut_out_until_it_is_invited_again(lab):
    head, n1, n2 = lab.cluster(2)
    head.run("roost", "nodes", "remove", "n1")
    until(lambda: "no longer a node" in n1.run("roost", "queue", status=1).stderr)
    n2.run("roost", "leave")
    assert set(nodes(head)) == {"head"}

    n1.run(*lab.invitation())
    head.dir = lab.shared
    assert n1.run("roost", "run", "--wait", "--", "sh", "-c", "echo $ROOST_NODE").stdout == "n1\n"


def test_releases_one_apart_work_together_and_others_are_told_what_to_upgrade(lab):
    head = lab.controller()
    invitation, node = lab.invitation(), StandIn(head, "n1")
    assert node.enrol(invitation, revision=3).endswith("Upgrade the controller")
    assert node.enrol(invitation, revision=2) == ""
    assert node.refusal({AGENT: 1}, revision=0) == ""
    assert "the node has roost 3.0" in node.refusal({AGENT: 1}, revision=3)


def test_a_node_speaks_only_for_itself(lab):
    head, n1 = lab.cluster(1)
    head.dir = lab.shared
    head.submit_script("touch started; await go")
    until(lambda: (lab.shared / "started").exists())
    invitation, node = lab.invitation("--no-submit", "--nodes", "2"), StandIn(head, "n2")

    assert "no longer a node" in node.refusal({AGENT: 1})
    assert "no longer a node" in StandIn(head, "n1").refusal({AGENT: 1})  # With another key.
    assert node.enrol(invitation) == ""
    assert node.refusal({ENROL: encode({1: bytes.fromhex(invitation[-1])[16:], 2: b"n3", 3: node.key})})
    assert node.refusal({ANSWER: 1})
    assert node.refusal({CALL: encode({1: b"root", 2: encode({2: 1})})})  # For the files of n1's run.

    pipe = node.connect(ahead_s=3600)
    ended = encode({1: 1, 2: 3, 7: encode({1: 0})})
    send(pipe, {REPORT: encode({FROM: b"n1", RUNS: ended})})
    send(pipe, {REPORT: encode({NODE: encode({1: b"n1"}), RUNS: ended})})
    node.beat(pipe, ahead_s=3600)
    assert head.queue("JobStatus", "RemoteHost") == ["2 slot1_1@n1"]
    assert nodes(head)["n1"]["cpus"]["total"] == 2
    assert "ahead" in head.run("roost", "nodes", "n2").stdout

    await_end(StandIn(head, "n2", b"192.0.2.201").knock({AGENT: 1})[0])  # A clone of its disk.
    node.beat(pipe)
    newer = node.connect()
    await_end(pipe)
    for nonsense in (struct.pack("<I", 1 << 30), struct.pack("<I", 2) + b"\xff\xff"):
        newer.sendall(nonsense)
        await_end(newer)
        newer = node.connect()
    newer.close()

    head.write("go", "")
    head.wait()
    assert head.history("NumJobStarts", "ExitCode") == ["1 0"]


def test_a_node_that_falls_silent_is_away(lab):
    head = lab.controller("JOB_DEFAULT_LEASE_DURATION = 4")
    node = StandIn(head, "n1")
    assert node.enrol(lab.invitation()) == ""
    await_end(node.connect())
    assert nodes(head)["n1"]["state"] == "away"


@pytest.mark.long
def test_a_thousand_members_beat_without_a_commit(lab):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    head = lab.controller()
    invitation, crowd = lab.invitation("--nodes", "1000"), [StandIn(head, f"n{n}") for n in range(1000)]
    assert {node.enrol(invitation) for node in crowd} == {""}
    pipes = []
    for node in crowd:
        pipes.append(node.connect())
        if len(pipes) % 100 == 0:
            for earlier, pipe in zip(crowd, pipes):
                earlier.beat(pipe)

    def written_by_a_round_of_beats():
        before = (head.home / "state/queue.db-wal").stat().st_mtime_ns
        for node, pipe in zip(crowd, pipes):
            node.beat(pipe)
        head.run("roost", "queue")  # Its answer comes after any commit.
        return (head.home / "state/queue.db-wal").stat().st_mtime_ns != before

    until(lambda: not written_by_a_round_of_beats())
    assert sum(node["state"] != "away" for node in nodes(head).values()) == 1001
    for pipe in pipes:
        pipe.close()
