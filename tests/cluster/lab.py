"""Pools on the boxes of a network, and the few commands that make a cluster of them."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

from conftest import Pool, until
from shared.conftest import Machine

from .network import Network

PORT = 7711
SMALL = "NUM_CPUS = 2\nMEMORY = 4096\n"


class Host(Pool):
    """A personal pool or node. Only its own box sees `dir`; set that to `lab.shared` to work there."""

    def __init__(self, box, name, settings):
        (box.folder / name).mkdir()
        self.box, self.name = box, name
        self.base_settings = SMALL + ("" if name == box.name else f"NODE_NAME = {name}\n")
        super().__init__(box.folder / name)
        self.configure(settings)

    def configure(self, text):
        super().configure(self.base_settings + text)

    def start(self, *argv, cwd=None, **options):
        return super().start(*self.box.enter, "env", f"--chdir={cwd or self.dir}", *argv, **options)

    def journal(self):
        log = self.home / "roostd.log"
        return log.read_text(errors="replace") if log.exists() else ""


class Lab:
    """`head` is the controller, once there is one."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="lab-"))
        self.folder.chmod(0o755)
        self.network = Network(self.folder)
        self.shared, self.local = self.network.shared, self.network.local
        self.hosts, self.machines, self.head = [], [], None

    def host(self, name, settings="", beside=None):
        """A pool of 2 CPUs that has not started. It has a box of its own, or that of the host `beside`."""
        self.hosts.append(Host(beside.box if beside else self.network.add(name), name, settings))
        return self.hosts[-1]

    def controller(self, settings="", name="head"):
        head = self.head = self.host(name)
        head.listen = f"{head.box.address}:{PORT}"
        head.base_settings += f"LISTEN = {head.listen}\n"
        head.configure(settings)
        return head

    def invitation(self, *flags, by=None):
        """The words of the command to paste."""
        return shlex.split((by or self.head).run("roost", "invite", *flags).stdout.splitlines()[-1])

    def node(self, name, settings="", beside=None, flags=()):
        """A host that has joined, with an invitation made with those flags."""
        node = self.host(name, settings, beside)
        node.run(*self.invitation(*flags))
        until(lambda: name in self.names_up())
        return node

    def cluster(self, nodes, settings="NUM_CPUS = 0", node_settings=""):
        """The controller, which by default runs no jobs, and then n1, n2, ..."""
        return [self.controller(settings), *(self.node(f"n{n + 1}", node_settings) for n in range(nodes))]

    def names_up(self, by=None):
        return set((by or self.head).run("condor_status", "-af", "Machine").stdout.split())

    def standing(self, node):
        """Its entry in `roost nodes --json`."""
        listed = json.loads(self.head.run("roost", "nodes", "--json").stdout)
        return next(entry for entry in listed if entry["name"] == node.name)

    def machine(self, name):
        """A running shared install: see tests/shared. Its accounts have other ids than any other's."""
        box = self.network.add(name)
        machine = Machine(box.folder, within=box.enter, first_uid=61000 + 100 * len(self.machines))
        machine.box, machine.name = box, name
        self.machines.append(machine)
        machine.start()
        return machine

    def give_up(self, *_):
        for box in self.network.boxes:
            box.kill_all()

    def close(self):
        self.give_up()
        reports = []
        for host in self.hosts:
            print(f"---- {host.name}\n{host.journal()}")
            reports += [report.read_text() for report in host.reports.iterdir()]
            for process in host.started:
                process.wait()
        try:
            for machine in self.machines:
                machine.close()
        finally:
            self.network.close()
            shutil.rmtree(self.folder)
        findings = [report for report in reports if report and "Unable to get registers" not in report]
        assert not findings, "\n".join(findings)
