"""roost-link by itself on the boxes of a lab, with the test in the place of each roostd."""

import socket
import struct
import subprocess
from pathlib import Path

from conftest import BIN, PATIENCE

PORT = 7711
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
# Otherwise ASan reads the clock within malloc, and libfaketime calls malloc as it starts.
ASAN_BESIDE_FAKETIME = ":allocator_release_to_os_interval_ms=-1"
SECRET = bytes(range(16))
# The numbers of fields in pipe.proto and cluster.proto.
FAILURE, PIN, LISTENING_PORT, JOINED = 1, 2, 3, 4
REFUSAL, MAY_PASS, MAY_SUBMIT = 1, 2, 3
AGENT, ANSWER, ENROL = 3, 6, 7
PEER_NAME, PEER_KEY, PEER_ADDRESS = 1, 2, 3
ENROL_SECRET, ENROL_NAME, ENROL_KEY = 1, 2, 3


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(fields):
    return b"".join(varint(key << 3) + varint(value) if isinstance(value, int)
                    else varint(key << 3 | 2) + varint(len(value)) + value for key, value in fields.items())


def decode(message):
    rest, fields = iter(message), {}

    def number(byte):
        return byte if byte < 128 else byte & 127 | number(next(rest)) << 7

    for first in rest:
        key, value = number(first), number(next(rest))
        fields[key >> 3] = bytes(next(rest) for _ in range(value)) if key & 2 else value
    return fields


def send(end, fields):
    end.sendall(struct.pack("<I", len(encode(fields))) + encode(fields))


def read(end, size):
    """Less only at the end."""
    data = bytearray()
    while len(data) < size and (more := end.recv(min(size - len(data), 1 << 20))):
        data += more
    return bytes(data)


def receive(end):
    return decode(read(end, *struct.unpack("<I", read(end, 4))))


def unix_socket():
    end = socket.socket(socket.AF_UNIX)
    end.settimeout(PATIENCE)
    return end


class End:
    """`clock` is how far its calendar is out, such as "+2y"."""

    def __init__(self, lab, name):
        self.lab, self.name, self.box = lab, name, lab.network.add(name)
        self.state, self.socket = self.box.folder / "link", lab.shared / f"{name}.sock"
        self.clock = self.process = self.daemon = None

    def launch(self, *words):
        self.stop()
        self.daemon, its_end = socket.socketpair()
        self.daemon.settimeout(PATIENCE)
        nowhere = f"http://{self.box.address}:1"
        env = {"PATH": "/usr/bin:/bin", "https_proxy": nowhere, "http_proxy": nowhere, "grpc_proxy": nowhere,
               "ASAN_OPTIONS": f"verify_asan_link_order=0{ASAN_BESIDE_FAKETIME}", "RESOLV_MULTI": "on"}
        clock = [f"LD_PRELOAD={FAKETIME}", f"FAKETIME={self.clock}"] if self.clock else []
        with its_end:
            self.process = subprocess.Popen([*self.box.enter, "env", *clock, BIN / "roost-link", words[0],
                                             self.state, *words[1:]], stdin=its_end, env=env)

    def stop(self):
        if self.process:
            self.daemon.close()
            self.process.wait(PATIENCE)


class Head(End):
    def __init__(self, lab, name="head"):
        super().__init__(lab, name)
        self.address = f"{self.box.address}:{PORT}"
        self.listener = unix_socket()
        self.listener.bind(str(self.socket))
        self.listener.listen(1024)

    def serve(self, address=None):
        self.launch("serve", address or self.address, self.socket)
        news = receive(self.daemon)
        self.token = (news.get(PIN, b"")[:16] + SECRET).hex()
        return news

    def accept(self):
        """The next connection, its Peer and its Opening."""
        end = self.listener.accept()[0]
        end.settimeout(PATIENCE)
        return end, receive(end), receive(end)

    def answer_enrolment(self, opened):
        end, peer, opening = self.accept()
        with end:
            send(end, opened)
        assert PEER_NAME not in peer
        return decode(opening[ENROL])


class Node(End):
    def ask_to_join(self, address, token):
        self.launch("join", address)
        send(self.daemon, {ENROL_SECRET: token.encode(), ENROL_NAME: self.name.encode(),
                           ENROL_KEY: b"another's"})

    def failure_to_join(self, address, token):
        self.ask_to_join(address, token)
        return receive(self.daemon)[FAILURE].decode()

    def join(self, head, address=None):
        """Returns what the controller's daemon was asked."""
        self.ask_to_join(address or head.address, head.token)
        enrol = head.answer_enrolment({MAY_SUBMIT: 1})
        assert receive(self.daemon) == {JOINED: encode({MAY_SUBMIT: 1})}
        self.dial(address or head.address)
        return enrol

    def dial(self, address):
        self.launch("dial", address, self.socket)
        assert receive(self.daemon) == {}

    def open(self, kind=AGENT):
        end = unix_socket()
        end.connect(str(self.socket))
        send(end, {kind: 1})
        return end

    def refusal(self):
        with self.open() as end:
            opened = receive(end)
            assert end.recv(1) == b""
        return opened[REFUSAL].decode(), MAY_PASS in opened
