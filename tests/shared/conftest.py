"""The `machine` fixture: the system pool with real accounts, in a mount namespace of its own.

The namespace has its own /etc, /run and /var/lib, and no cgroups. Those are for tests/guest.
"""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BIN, PATIENCE, Pool, blind_to_other_tests, process_state, until

SET_UP = """
    mount -t overlay -o lowerdir=/etc,upperdir=etc,workdir=etc-work overlay /etc
    for folder in /run /var/lib /sys/fs/cgroup; do mount -t tmpfs -o mode=755 tmpfs $folder; done
    mount --bind "$1" bin
    echo ready; read -r _"""
DAEMONS = {"roost-keeper": "root", "roostd": "roost"}


def unused_ids(start):
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    return (number for number in range(start, start + 1000) if number not in taken)


class User(Pool):
    """All of `Pool`'s ways to run commands, as one account. `dir` is its home folder, of mode 0700."""

    def __init__(self, machine, name, uid):
        self.machine, self.name, self.uid = machine, name, uid
        self.dir = machine.folder / "home" / name
        self.dir.mkdir(0o700)
        os.chown(self.dir, uid, uid)
        self.env = machine.env | {"HOME": str(self.dir)}
        self.started = machine.started

    def write(self, name, content):
        path = super().write(name, content)
        for made in [path, *path.parents]:
            if made.is_relative_to(self.dir):
                os.chown(made, self.uid, self.uid)
        return path

    def start(self, *argv, cwd=None, **options):
        enter = ["nsenter", f"--target={self.machine.holder.pid}", "--mount", "--net", "--uts"]
        become = ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--init-groups"]
        return super().start(*enter, *become, "env", f"--chdir={cwd or self.dir}", *argv, **options)


class Machine:
    """alice and bob are ordinary users, and alice is in the group lab. admin is in roost-admin."""

    def __init__(self, parent=None, within=(), first_uid=61000):
        """`within` is a command that enters the namespaces in which to make it."""
        self.folder = Path(tempfile.mkdtemp(prefix="roost-machine-", dir=parent))
        self.folder.chmod(0o755)
        for name in ("etc", "etc-work", "bin", "home", "sanitizer"):
            (self.folder / name).mkdir()
        (self.folder / "sanitizer").chmod(0o1777)
        self.holder = subprocess.Popen(
            [*within, "unshare", "--mount", f"--wd={self.folder}", "sh", "-ec", SET_UP, "sh", BIN],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        self.namespace = os.readlink(f"/proc/{self.holder.pid}/ns/mnt")
        # While this is open, no other namespace can be given that number and be taken for ours.
        self.namespace_file = os.open(f"/proc/{self.holder.pid}/ns/mnt", os.O_RDONLY)
        self.env = {
            "PATH": f"{self.folder}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "ASAN_OPTIONS": f'log_path="{self.folder}/sanitizer/asan"',
            "UBSAN_OPTIONS": f'log_path="{self.folder}/sanitizer/ubsan":print_stacktrace=1',
            "TSAN_OPTIONS": f'log_path="{self.folder}/sanitizer/tsan":atexit_sleep_ms=0',
        }
        self.started, self.daemons, self.ids = [], {}, unused_ids(first_uid)

        self.path("/etc/nsswitch.conf").write_text("passwd: files\ngroup: files\n")
        self.path("/etc/passwd").write_text("")
        self.path("/etc/group").write_text("")
        self.root = self.add_user("root", 0)
        self.roost = self.add_user("roost", next(unused_ids(900)))
        self.alice, self.bob, self.admin = map(self.add_user, ("alice", "bob", "admin"))
        self.add_group("lab", "alice")
        self.add_group("roost-admin", "admin")
        shutil.rmtree(self.path("/etc/roost"), ignore_errors=True)
        self.path("/etc/roost").mkdir()
        self.configure("")

    def path(self, absolute):
        """Where the test finds one of the machine's files."""
        return Path(f"/proc/{self.holder.pid}/root{absolute}")

    def add_user(self, name, uid=None):
        user = User(self, name, next(self.ids) if uid is None else uid)
        with self.path("/etc/passwd").open("a") as passwd:
            passwd.write(f"{name}:x:{user.uid}:{user.uid}::{user.dir}:/bin/sh\n")
        self.add_group(name, gid=user.uid)
        return user

    def add_group(self, name, *members, gid=None):
        with self.path("/etc/group").open("a") as group:
            group.write(f"{name}:x:{next(self.ids) if gid is None else gid}:{','.join(members)}\n")

    def configure(self, text):
        """On top of 4 CPUs and 8 GiB. A running daemon reads it at once."""
        settings = blind_to_other_tests(f"NUM_CPUS = 4\nMEMORY = 8192\n{text}\n")
        self.path("/etc/roost/roost.conf").write_text(settings)
        if "roostd" in self.daemons:
            self.root.run("roost", "reconfigure")

    def start(self, *names):
        """Starts the daemons, by default both, as systemd would."""
        for name in names or DAEMONS:
            with (self.folder / "journal").open("a") as journal:
                self.daemons[name] = getattr(self, DAEMONS[name]).start(
                    name, "--system", stdout=journal, stderr=journal, start_new_session=True)
            socket = "/run/roost/roostd.sock" if name == "roostd" else "/run/roost-keeper/workers.sock"
            until(lambda: self.path(socket).exists() or self.daemons[name].poll() is not None)
            assert self.daemons[name].poll() is None, self.journal()
        if "roostd" in self.daemons and "roost-keeper" in self.daemons:
            until(lambda: self.root.run("condor_status", "-af", "Name", status=None).stdout)

    def stop(self, *names, how=signal.SIGTERM):
        for name in names or reversed(DAEMONS):
            daemon = self.daemons.pop(name)
            daemon.send_signal(how)
            daemon.wait(PATIENCE)
            for socket in self.path("/run/roost" if name == "roostd" else "/run/roost-keeper").glob("*.sock"):
                socket.unlink()

    def restart(self, *names):
        self.stop(*names)
        self.start(*names)

    def journal(self):
        return (self.folder / "journal").read_text(errors="replace")

    def processes(self, name=None, user=None):
        """The pids of the machine's live processes, or those with this name, or of this user."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (os.readlink(entry / "ns/mnt") == self.namespace and process_state(entry.name)
                        and name in (None, (entry / "comm").read_text().strip())
                        and (user is None or f"\nUid:\t{user.uid}\t" in (entry / "status").read_text())):
                    found.append(int(entry.name))
        return found

    def kill_all(self, *_):
        pids = self.processes()
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return pids

    def close(self):
        until(lambda: not self.kill_all())
        os.close(self.namespace_file)
        for process in [self.holder, *self.started]:
            process.wait()
        # Workers have no environment, so their reports go to the journal.
        reports = [report.read_text() for report in (self.folder / "sanitizer").iterdir()]
        reports += [line for line in self.journal().splitlines()
                    if "Sanitizer:" in line or "runtime error" in line]
        print(self.journal())
        shutil.rmtree(self.folder)
        assert [report for report in reports if report and "Unable to get registers" not in report] == []


@pytest.fixture
def machine():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("accounts of its own take root and a mount namespace")
    machine = Machine()
    signal.signal(signal.SIGALRM, machine.kill_all)
    signal.alarm(3 * PATIENCE)
    try:
        machine.start()
        yield machine
    finally:
        signal.alarm(0)
        machine.close()
