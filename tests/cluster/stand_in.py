"""A node played by the test, which speaks to a controller's roostd in the place of its roost-link."""

import hashlib
import struct
import time

from .links import decode, encode, read, receive, send, unix_socket

# The numbers of fields in pipe.proto, agent.proto and job.proto.
REVISION, VERSION, AGENT, COMMANDS_OF, CALL, ANSWER, ENROL = range(1, 8)
REFUSAL, MAY_PASS = 1, 2
BEAT, REPORT = 1, 2
NODE, RUNS, FROM = 1, 2, 3
ORDERS = 3


class StandIn:
    def __init__(self, head, name, address=b"192.0.2.200"):
        self.address = address
        self.head, self.name, self.key = head, name.encode(), hashlib.sha256(name.encode()).digest()

    def knock(self, opening, shows_certificate=True, revision=1):
        """The pipe, and the controller's answer."""
        pipe = unix_socket()
        pipe.connect(str(self.head.home / "local/pipes.sock"))
        send(pipe, ({1: self.name, 2: self.key} if shows_certificate else {}) | {3: self.address})
        send(pipe, {REVISION: revision, VERSION: b"%d.0" % revision} | opening)
        return pipe, receive(pipe)

    def refusal(self, opening, **options):
        pipe, opened = self.knock(opening, **options)
        pipe.close()
        return opened.get(REFUSAL, b"").decode()

    def enrol(self, invitation, user=b"root", **options):
        """Returns the refusal, if any."""
        enrol = encode({1: bytes.fromhex(invitation[-1])[16:], 2: self.name, 3: self.key, 4: user})
        return self.refusal({ENROL: enrol}, shows_certificate=False, **options)

    def connect(self, ahead_s=0):
        """An agent pipe on which it has greeted, as a node without slots."""
        pipe, opened = self.knock({AGENT: 1})
        assert REFUSAL not in opened
        self.beat(pipe, ahead_s)
        send(pipe, {REPORT: encode({NODE: encode({1: self.name, 2: b"X86_64"})})})
        return pipe

    def beat(self, pipe, ahead_s=0):
        """Returns the orders that came before the echo."""
        send(pipe, {BEAT: encode({1: 1, 2: int((time.time() + ahead_s) * 1000)})})
        orders = []
        while BEAT not in (message := receive(pipe)):
            orders += [decode(message[ORDERS])] if ORDERS in message else []
        return orders


def await_end(pipe):
    try:
        while header := read(pipe, 4):
            read(pipe, *struct.unpack("<I", header))
    except ConnectionResetError:
        pass
    pipe.close()
