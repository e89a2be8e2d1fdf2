"""Machines on a network of their own, made of namespaces. Nothing here can reach the real one."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path

from conftest import process_state, until

TOOLS = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
# Of the folders beside its own, a machine sees none.
SET_UP = """
    ip link set lo up
    hostname "$1"
    mount --bind local "$2"
    mount -t tmpfs -o mode=755 tmpfs "${PWD%/*}"
    mkdir "$PWD"
    mount --no-canonicalize --bind . "$PWD"
    mount -t tmpfs tmpfs /dev/shm"""
FAULT = """
    table inet fault {{
        chain incoming {{ type filter hook input priority 0; iifname eth0 {condition} drop; }}
        chain outgoing {{ type filter hook output priority 0; oifname eth0 {condition} drop; }}
    }}"""


def is_possible():
    return os.geteuid() == 0 and subprocess.run(["unshare", "--net", "--mount", "true"]).returncode == 0


class Namespaces:
    """They last as long as the process that holds them, which ends with ours."""

    def __init__(self, script, *arguments, cwd=None):
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--mount", "sh", "-ec", f"{script}\necho ready; read -r _", "sh",
             *arguments], cwd=cwd, env=TOOLS, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--uts", "--mount"]
        self.name_of_network = os.readlink(f"/proc/{self.holder.pid}/ns/net")

    def shell(self, script, *arguments):
        return subprocess.run([*self.enter, "sh", "-ec", script, "sh", *map(str, arguments)], env=TOOLS,
                              check=True, text=True, stdout=subprocess.PIPE).stdout

    def processes(self):
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == self.name_of_network and process_state(entry.name):
                    found.append(int(entry.name))
        return [pid for pid in found if pid != self.holder.pid]

    def kill_all(self):
        """Stops them all first, so that none sees another die."""
        def signal_all():
            pids = self.processes()
            for how in (signal.SIGSTOP, signal.SIGKILL):
                for pid in pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, how)
            return pids

        until(lambda: not signal_all())

    def close(self):
        self.kill_all()
        self.holder.communicate()


class Box(Namespaces):
    """A machine, with a host name that does not resolve. `folder` is its disk."""

    def __init__(self, network, name):
        self.name, self.folder = name, network.folder / "hosts" / name
        self.local = self.folder / "local"
        self.local.mkdir(parents=True)
        super().__init__(SET_UP, name, network.local, cwd=self.folder)
        number = len(network.boxes) + 1
        self.address = f"192.0.2.{number}"
        network.shell('ip link add name "$1" type veth peer name eth0 netns "$2"\n'
                      'ip link set "$1" master switch up', f"port{number}", self.holder.pid)
        self.shell('ip address add "$1/24" dev eth0; ip link set eth0 up', self.address)

    def cut_off(self):
        self._drop("")

    def lose_packets(self, percent):
        self._drop(f"numgen random mod 100 < {percent}")

    def _drop(self, condition):
        self.shell('nft "flush ruleset; $1"', FAULT.format(condition=condition))

    def heal(self):
        self.shell("nft flush ruleset")

    def limit_rate(self, rate):
        """Of what it sends, such as "10mbit"."""
        self.shell('tc qdisc replace dev eth0 root tbf rate "$1" burst 128kb latency 50ms', rate)

    def bytes_received(self):
        counters = Path(f"/proc/{self.holder.pid}/net/dev").read_text()
        return int(counters.partition("eth0:")[2].split()[0])

    def reboot(self):
        """Every process dies unheard, and the kernel's boot id changes."""
        self.cut_off()
        self.kill_all()
        boot_id = self.folder / f"boot-{uuid.uuid4()}"
        boot_id.write_text(f"{uuid.uuid4()}\n")
        self.shell('mount --bind "$1" /proc/sys/kernel/random/boot_id', boot_id)
        self.heal()


class Network(Namespaces):
    """`shared` is one folder for every box. `local` is a path at which each has a folder of its own."""

    def __init__(self, folder):
        super().__init__("ip link add name switch type bridge; ip link set switch up")
        self.folder, self.shared, self.local, self.boxes = folder, folder / "shared", folder / "local", []
        self.local.mkdir()
        self.shared.mkdir()
        self.shared.chmod(0o1777)

    def add(self, name):
        self.boxes.append(Box(self, name))
        return self.boxes[-1]

    def close(self):
        for box in self.boxes:
            box.close()
        super().close()
