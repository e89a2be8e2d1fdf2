"""One user cannot exhaust the daemon. These speak its protocol by hand, as no command would."""

import contextlib
import os
import re
import resource
import socket
import struct
from pathlib import Path

import pytest

DESCRIBE = b"\x08\x01"
SUBMIT, LIST_SETS, GET_SUBMISSIONS = 2, 3, 4
MIB = 1 << 20


def field(number, content):
    size, length = len(content), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def frame(payload, size=None):
    return struct.pack("<I", len(payload) if size is None else size) + payload


def send(connection, data):
    with contextlib.suppress(ConnectionError):  # The reason is waiting to be read.
        connection.sendall(data)
    return connection


def receive(connection):
    size, = struct.unpack("<I", connection.recv(4, socket.MSG_WAITALL))
    return connection.recv(size, socket.MSG_WAITALL)


@pytest.fixture
def connect(machine):
    """Makes a connection of bob's."""
    folder = os.open(machine.path("/run/roost"), os.O_PATH)

    def as_bob():
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        os.seteuid(machine.bob.uid)
        try:
            connection.connect(f"/proc/self/fd/{folder}/roostd.sock")
        finally:
            os.seteuid(0)
        return connection

    with contextlib.ExitStack() as stack:
        stack.callback(os.close, folder)
        yield as_bob


def is_served(user):
    return user.run("roost", "run", "--wait", "--", "id", "-un").stdout == f"{user.name}\n"


def resident_mib(machine):
    status = Path(f"/proc/{machine.daemons['roostd'].pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) >> 10


def test_connections_are_bounded_for_each_user(machine, connect):
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    limit = min(4096, descriptors // 4)
    connections = [connect() for _ in range(limit)]
    assert b"bob" in receive(send(connections[-1], frame(DESCRIBE)))
    assert f"{limit} commands" in machine.bob.run("condor_q", status=1).stderr
    assert is_served(machine.alice)
    connections[0].shutdown(socket.SHUT_WR)
    assert connections[0].recv(1) == b""
    machine.bob.run("condor_q")


def test_half_sent_requests_are_bounded_together(machine, connect):
    half = frame(field(SUBMIT, bytes(100 * MIB)), 200 * MIB)
    connections = [send(connect(), half) for _ in range(4)]
    assert b"limit of 320 MiB" in receive(connections[-1])
    assert is_served(machine.alice)


@pytest.mark.parametrize("request_, limit", [
    (lambda: frame(b"\x12", 257 * MIB), b"256 MiB"),
    (lambda: frame(b"\x1a", 17 * MIB), b"16 MiB"),
    (lambda: frame(field(SUBMIT, b"") + field(LIST_SETS, field(4, b"\xff" * 17 * MIB))), b"16 MiB"),
    (lambda: frame(field(LIST_SETS, field(1, b"\x01" * 1_000_001))), b"1000000 sets or ranges"),
    (lambda: frame(field(SUBMIT, field(2, b"") * 5_000_000)), b"4000000 parts"),
], ids=["submit", "query", "query-as-submit", "ids", "parts"])
def test_a_request_past_a_limit_is_refused_with_it(connect, request_, limit):
    assert limit in receive(send(connect(), request_()))


def submit_large_set(user):
    """Returns the request for it, whose answer takes 4 MiB."""
    user.write("items", "".join(f"{number:01000}\n" for number in range(4200)))
    user.submit("executable = /bin/true\narguments = $(Item)\nhold = true\nqueue from items\n")
    return frame(field(GET_SUBMISSIONS, b"\x08\x01"))


def test_requests_that_are_sent_ahead_are_answered_one_at_a_time(machine, connect):
    request = submit_large_set(machine.bob)
    before = resident_mib(machine)
    connection = send(connect(), request * 60)
    assert connection.recv(1, socket.MSG_PEEK) and is_served(machine.alice)
    assert resident_mib(machine) < before + 120
    assert all(len(receive(connection)) > 4 * MIB for _ in range(3))
    assert b"64 unanswered requests" in receive(send(connect(), frame(DESCRIBE) * 1000))


def test_answers_that_are_never_read_are_bounded_together(machine, connect):
    request = submit_large_set(machine.bob)
    connections = [send(connect(), request) for _ in range(120)]
    starts = [connection.recv(200, socket.MSG_PEEK) for connection in connections]
    assert 20 < sum(b"limit of 320 MiB" in start for start in starts) < 60
    assert is_served(machine.alice)


def test_commands_that_hang_up_unanswered_use_up_nothing(machine, connect):
    for _ in range(300):
        send(connect(), frame(field(LIST_SETS, b""))).close()
    assert is_served(machine.bob)
