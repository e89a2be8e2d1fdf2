"""The `sandbox` fixture: a personal pool in a network namespace that has only loopback.

A client's workers call it back over TCP, so the pool's daemons and jobs are in the namespace with it.
"""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import PATIENCE, Pool, until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
IS_ROOT = os.geteuid() == 0
HOLD_OPEN = ["unshare", "--net", *([] if IS_ROOT else ["--map-root-user"]),
             "sh", "-c", "ip link set lo up && echo ready && read -r _"]


class Sandbox(Pool):
    def __init__(self, folder, holder):
        super().__init__(folder)
        self.enter = ["nsenter", f"--target={holder.pid}", "--net",
                      *([] if IS_ROOT else ["--user", "--preserve-credentials"])]
        self.namespace = os.readlink(f"/proc/{holder.pid}/ns/net")
        self.env["TMPDIR"] = str(folder)

    def start(self, *argv, **options):
        return super().start(*self.enter, *argv, **options)

    def speak(self, dialect):
        """Switches to Grid Engine's commands, if those are wanted, as a user's shell does."""
        if dialect == "gridengine":
            switched = self.run("sh", "-c", 'eval "$(roost env gridengine)" && env -0').stdout
            self.env = dict(entry.split("=", 1) for entry in switched.split("\0") if entry)

    def outcomes(self):
        """How each job has ended, oldest first, once all have: its exit code, or "cancelled"."""
        until(lambda: set(self.queue("JobStatus")) <= {"4"})  # Parsl has HTCondor keep finished jobs there.
        asked = "ClusterId", "JobStatus", "ExitCode"
        jobs = sorted(map(str.split, self.queue(*asked) + self.history(*asked)), key=lambda job: int(job[0]))
        return ["cancelled" if status == "3" else code for _, status, code in jobs]

    def close(self):
        """A client that has failed may leave processes of its own. They are all in the namespace."""
        try:
            super().close()
        finally:
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    if os.readlink(process / "ns/net") == self.namespace:
                        os.kill(int(process.name), signal.SIGKILL)


@pytest.fixture
def sandbox(tmp_path):
    with subprocess.Popen(HOLD_OPEN, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as holder:
        if (said := holder.stdout.readline()) != "ready\n":
            pytest.skip(f"no network namespace to run the client in: {said.strip()}")
        pool = Sandbox(tmp_path, holder)
        signal.signal(signal.SIGALRM, pool.give_up)
        signal.alarm(3 * PATIENCE)
        yield pool
        signal.alarm(0)
        pool.give_up()
        pool.close()
