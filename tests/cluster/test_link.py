"""roost-link: pipes, joining and certificates."""

import os
import select
import shutil
import socket
import subprocess
import threading

import pytest
from conftest import PATIENCE, until

from .links import (AGENT, ANSWER, ENROL_KEY, ENROL_NAME, ENROL_SECRET, FAILURE, FAKETIME, JOINED,
                    LISTENING_PORT, MAY_SUBMIT, PEER_ADDRESS, PEER_KEY, PEER_NAME, PIN, PORT, REFUSAL, SECRET,
                    Head, Node, decode, read, receive)


@pytest.fixture
def head(lab):
    head = Head(lab)
    assert head.serve()[LISTENING_PORT] == PORT
    return head


@pytest.fixture
def node(lab, head):
    node = Node(lab, "n1")
    node.enrol = node.join(head)
    return node


def pipe(node, head, kind=AGENT):
    near = node.open(kind)
    far, _, opening = head.accept()
    assert opening == {kind: 1}
    return near, far


def has_hung_up(end):
    watch = select.poll()
    watch.register(end, 0)
    return bool(watch.poll(PATIENCE * 1000))


def name_hosts(box, lines):
    (box.folder / "hosts").write_text(lines)
    box.shell('mount --bind "$1" /etc/hosts', box.folder / "hosts")


def connections(box):
    return len(box.shell("ss -Htn state established").splitlines())


def test_a_pipe_names_its_node_and_behaves_like_a_socket(head, node):
    assert (node.enrol[ENROL_SECRET], node.enrol[ENROL_NAME]) == (SECRET, b"n1")
    assert len(node.enrol[ENROL_KEY]) == 32, "it is the key that TLS proved, not the one that was claimed"
    for file in (head.state / "authority.pem", node.state / "node.key", node.socket):
        assert file.stat().st_mode & 0o077 == 0
    with node.open():
        assert head.accept()[1] == {PEER_NAME: b"n1", PEER_KEY: node.enrol[ENROL_KEY],
                                    PEER_ADDRESS: node.box.address.encode()}

    data = os.urandom(8 << 20)
    for direction in (1, -1):
        first, second = pipe(node, head, ANSWER)[::direction]
        first.sendall(b"question")
        first.shutdown(socket.SHUT_WR)
        assert read(second, 100) == b"question"
        writer = threading.Thread(target=lambda: (second.sendall(data), second.close()))
        writer.start()
        assert read(first, len(data) + 1) == data
        writer.join()

        first, second = pipe(node, head)[::direction]
        first.shutdown(socket.SHUT_WR)
        assert second.recv(1) == b""
        first.close()
        assert has_hung_up(second)


def test_each_call_has_a_connection_to_itself_while_they_are_few(head, node):
    held = [pipe(node, head), pipe(node, head)]
    assert connections(node.box) == 1
    held += [pipe(node, head, ANSWER) for _ in range(3)]
    assert connections(node.box) == 1 + 3
    held += [pipe(node, head, ANSWER) for _ in range(20)]
    assert connections(node.box) == 1 + 16


@pytest.mark.parametrize("direction", [1, -1])
def test_a_reader_that_stalls_stops_its_writer_and_nobody_else(head, node, direction):
    writer, reader = pipe(node, head, ANSWER)[::direction]
    sent = 0
    while sent < 1 << 30 and select.select([], [writer], [], 1)[1]:
        sent += writer.send(bytes(1 << 20))
    assert sent < 6 << 20

    other_writer, other_reader = pipe(node, head, ANSWER)[::direction]
    other_writer.sendall(b"past")
    assert read(other_reader, 4) == b"past"
    writer.close()
    assert len(read(reader, sent + 1)) == sent

    writer, reader = pipe(node, head, ANSWER)[::direction]
    writer.sendall(bytes(2 << 20))
    reader.close()
    with pytest.raises(ConnectionError):
        while True:
            writer.sendall(bytes(1 << 20))


def test_a_node_meets_its_controller_again_after_a_restart_a_partition_and_a_move(lab, head, node):
    near, _ = pipe(node, head)
    pin = head.serve()[PIN]
    assert near.recv(1) == b""
    pipe(node, head)

    head.stop()
    until(lambda: node.refusal() == (f"nothing listens at {head.address}, the controller's address", True))
    assert head.serve()[PIN] == pin
    near, far = pipe(node, head)

    node.box.cut_off()
    assert node.refusal() == (f"the controller at {head.address} does not answer", True)
    node.box.heal()
    near.sendall(b"late")
    assert read(far, 4) == b"late", "a short partition ends no pipe"

    other = Head(lab, "other")
    other.serve()
    node.dial(other.address)
    assert node.refusal() == (f"what answers at {other.address} is not this pool's controller", True)
    shutil.copy(head.state / "authority.pem", other.state)
    assert other.serve()[PIN] == pin
    pipe(node, other)

    node.dial(f"nowhere.invalid:{PORT}")
    assert node.refusal() == ("cannot find the controller's host nowhere.invalid", True)


@pytest.mark.long
def test_a_name_whose_first_address_is_dead_still_leads_to_the_controller(lab, head, node):
    dead = lab.network.add("dead")
    dead.cut_off()
    name_hosts(node.box, f"{dead.address} head\n{head.box.address} head\n")
    node.dial(f"head:{PORT}")
    assert node.refusal() == (f"the controller at head:{PORT} does not answer", True)

    def gets_through():
        with node.open() as near:
            return head.listener in select.select([near, head.listener], [], [], PATIENCE)[0]

    until(gets_through)


@pytest.mark.long
def test_both_ends_give_up_a_connection_that_has_gone_silent(head, node):
    near, far = pipe(node, head)
    node.box.cut_off()
    assert (near.recv(1), far.recv(1)) == (b"", b"")


def test_a_join_that_fails_says_why_and_leaves_a_membership_alone(lab, head, node):
    certificates = (node.state / "node.crt").read_bytes()
    other = Head(lab, "other")
    assert f"nothing listens at {other.address}" in node.failure_to_join(other.address, head.token)
    other.serve()
    assert "is not the one in the invitation" in node.failure_to_join(other.address, head.token)
    assert select.select([other.listener], [], [], 0)[0] == [], "the secret went to another pool"
    assert "token is not whole" in node.failure_to_join(head.address, head.token[:-1])
    assert "not a host and a port" in node.failure_to_join(head.box.address, head.token)
    assert "cannot find the host nowhere.invalid" in node.failure_to_join("nowhere.invalid:1", head.token)

    other.stop()
    web = subprocess.Popen([*other.box.enter, "/usr/bin/python3", "-um", "http.server", "-d", lab.local,
                            "-b", other.box.address, str(PORT)],
                           stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    web.stdout.readline()
    assert "is not a roost controller" in node.failure_to_join(other.address, head.token)
    web.kill()
    web.communicate()

    node.ask_to_join(head.address, head.token)
    again = head.answer_enrolment({REFUSAL: b"the invitation has expired"})
    assert decode(receive(node.daemon)[JOINED]) == {REFUSAL: b"the invitation has expired"}
    assert again[ENROL_KEY] == node.enrol[ENROL_KEY]
    assert (node.state / "node.crt").read_bytes() == certificates


def test_a_certificate_of_another_pool_opens_no_pipe(lab, head, node):
    """The node trusts this controller, so the refusal is the controller's own."""
    other, guest = Head(lab, "other"), Node(lab, "n2")
    other.serve()
    guest.join(other)
    pem = "-----BEGIN CERTIFICATE-----"
    own, pool = ((one.state / "node.crt").read_text().split(pem)[n] for one, n in ((guest, 1), (node, 2)))
    (guest.state / "node.crt").write_text(pem + own + pem + pool)
    guest.dial(head.address)
    reason, may_pass = guest.refusal()
    assert "has no certificate of the pool's" in reason and not may_pass
    assert select.select([head.listener], [], [], 0)[0] == []


@pytest.mark.parametrize("listen, dial", [
    ("*:0", "192.0.2.1"), ("*:0", "[::1]"), ("0.0.0.0:0", "127.0.0.1"), ("[::1]:0", "[::1]"),
    ("head:0", "192.0.2.1"), ("head:0", "head")])
def test_listen_takes_each_form_of_address(lab, listen, dial):
    head, node = Head(lab), Node(lab, "n1")
    node.box, node.state = head.box, head.box.folder / "node"
    name_hosts(head.box, "127.0.0.1 localhost\n127.0.1.1 head\n")
    node.join(head, f"{dial}:{head.serve(listen)[LISTENING_PORT]}")
    with node.open():
        assert head.accept()[1][PEER_ADDRESS].decode() == dial.strip("[]").replace("head", "127.0.0.1")


def test_what_keeps_it_from_listening_is_said(lab, head):
    second = Head(lab, "second")
    second.box, second.state = head.box, head.box.folder / "second"
    for listen, reason in [(head.address, "uses that port"), ("7711", "not a host and a port"),
                           (f"*:{PORT}", "another program"), ("192.0.2.99:1", "not an address"),
                           ("nowhere.invalid:1", "cannot find the host")]:
        assert reason in second.serve(listen)[FAILURE].decode()
    (second.state / "authority.pem").write_text("lost")
    assert "authority.pem is damaged" in second.serve("*:0")[FAILURE].decode()


@pytest.mark.skipif(not FAKETIME, reason="libfaketime is not installed")
def test_no_clock_breaks_a_certificate_and_an_expired_one_is_renewed(head, node):
    for node.clock in ("+30y", "-30y"):
        node.join(head)
        pipe(node, head)

    head.clock = "+3y"
    head.serve()
    node.dial(head.address)
    with node.open() as near:
        head.answer_enrolment({REFUSAL: b"it was removed"})
        assert receive(near) == {REFUSAL: b"it was removed"}

    old = (node.state / "node.crt").read_bytes()
    with node.open() as near:
        assert head.answer_enrolment({MAY_SUBMIT: 1}) == {ENROL_NAME: b"n1", ENROL_KEY: node.enrol[ENROL_KEY]}
        head.accept()[0].sendall(b"welcome")
        assert read(near, 7) == b"welcome"
    assert (node.state / "node.crt").read_bytes() != old
    pipe(node, head)
    node.dial(head.address)
    pipe(node, head)


IDLERS = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
held = [socket.create_connection((sys.argv[1], int(sys.argv[2]))) for _ in range(1500)]
held[400].recv(1)
print(flush=True)
sys.stdin.read()
"""


def test_connections_without_a_certificate_are_few_and_keep_no_node_out(lab, head, node):
    near, far = pipe(node, head)
    script = ["/usr/bin/python3", "-c", IDLERS, head.box.address, str(PORT)]
    with subprocess.Popen([*lab.network.add("idler").enter, *script],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as idlers:
        assert idlers.stdout.readline() == b"\n"
        until(lambda: connections(head.box) <= 1 + 1024)
        newcomer = Node(lab, "n2")
        newcomer.join(head)
        pipe(newcomer, head)
        near.sendall(b"still here")
        assert read(far, 10) == b"still here"
