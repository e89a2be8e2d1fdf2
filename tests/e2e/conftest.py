"""The `pool` fixture: a personal pool in a temporary folder, driven through the programs in $ROOST_BIN."""

import contextlib
import fcntl
import os
import re
import signal
import struct
import subprocess
import time
import zlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ROOST_BIN", ROOT / "build/release/bin")).resolve()
NO_MAIL = "SENDMAIL = /bin/true"
PATIENCE = 120  # seconds; only ever reached by a test that fails

# A shell starts background commands with this ignored, which the programs that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    """Keeps the same share of the tests each time, if one is asked for."""
    one_in = int(os.environ.get("ROOST_ONE_TEST_IN", 1))
    left_out = {item for item in items if zlib.crc32(item.nodeid.encode()) % one_in}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def process_state(pid):
    """The state letter of a process, or None if it has ended."""
    with contextlib.suppress(OSError):
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        return None if state in "ZX" else state


def blind_to_other_tests(settings):
    """Whatever else runs on this machine is outside use, which only the tests of that want to count. And
    whatever a job asks for, this machine's sendmail is not to hear of it."""
    apart = {"OUTSIDER": "COUNT_OUTSIDERS = false", "SENDMAIL": NO_MAIL}
    return "\n\n".join([settings, *(line for word, line in apart.items() if word not in settings)]) + "\n"


class Pool:
    def __init__(self, folder):
        self.home, self.dir, self.reports = folder / "home", folder / "work", folder / "sanitizer"
        for path in (self.home, self.dir, self.reports):
            path.mkdir()
        self.env = {
            "PATH": f"{BIN}:/usr/bin:/bin",
            "HOME": str(folder),
            "ROOST_HOME": str(self.home),
            "ASAN_OPTIONS": f'log_path="{self.reports}/asan"',
            "UBSAN_OPTIONS": f'log_path="{self.reports}/ubsan":print_stacktrace=1',
            "TSAN_OPTIONS": f'log_path="{self.reports}/tsan":atexit_sleep_ms=0',
        }
        self.started = []
        self.configure("NUM_CPUS = 4\nMEMORY = 8192\n")

    def configure(self, text):
        """Takes effect when the daemon next starts, or is told to reconfigure."""
        (self.home / "roost.conf").write_text(blind_to_other_tests(text))

    def write(self, name, content):
        """Writes a file in the working folder. One that starts with #! is made executable."""
        data = content.encode() if isinstance(content, str) else content
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        return path

    def read(self, name):
        """A file of the working folder; empty if it is not there yet."""
        path = self.dir / name
        return path.read_text() if path.exists() else ""

    def start(self, *argv, env=None, **options):
        defaults = dict(cwd=self.dir, stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.started.append(subprocess.Popen(
            [str(word) for word in argv], env=self.env | (env or {}), text=True, errors="replace",
            **(defaults | options)))
        return self.started[-1]

    def give_up(self, *_):
        """Frees a test that is stuck reading from a command, or waiting for one."""
        for process in self.started:
            process.kill()

    def run(self, *argv, status=0, stdin="", **options):
        """Runs a command and checks its exit status, unless `status` is None."""
        with self.start(*argv, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=PATIENCE)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{argv} exited with {process.returncode}: {out}{err}"
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def submit(self, text, **options):
        """Submits the text as job.sub, and returns the number of its (first) set."""
        self.write("job.sub", text)
        return int(self.run("condor_submit", "-terse", "job.sub", **options).stdout.partition(".")[0])

    def submit_script(self, script, lines="queue", **options):
        """Submits a shell script, which logs to job.log. Within it, `await FILE` blocks until FILE exists."""
        name = f"script{len(list(self.dir.glob('script*.sh')))}.sh"
        self.write(name, f'#!/bin/sh\nawait() {{ until [ -e "$1" ]; do sleep 0.02; done; }}\n{script}\n')
        return self.submit(f"executable = {name}\nlog = job.log\n{lines}\n", **options)

    def wait(self, log="job.log"):
        self.run("condor_wait", log)

    def queue(self, *words):
        """Lines of `condor_q -af`: the words are job ids, then attributes."""
        return self._list("condor_q", words)

    def history(self, *words):
        return self._list("condor_history", words)

    def _list(self, command, words):
        ids = [word for word in words if str(word)[0].isdigit()]
        return self.run(command, *ids, "-af", *words[len(ids):]).stdout.splitlines()

    def events(self, job, log="job.log"):
        """The event numbers logged for a job such as "1.0", as one string."""
        cluster, proc = map(int, job.split("."))
        return " ".join(re.findall(rf"^(\d\d\d) \({cluster:03}\.{proc:03}\.000\)", self.read(log), re.M))

    def processes(self, name=None):
        """The pids of this pool's roostd, roost-keeper, roost-run (supervisors), roost-worker."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (entry / "comm").read_text().strip()
                wanted = command == name if name else command.startswith(("roostd", "roost-"))
                if wanted and bytes(self.home) in (entry / "cmdline").read_bytes():
                    found.append(int(entry.name))
        return found

    def lock_holders(self, name):
        """The one process that holds this lock of the pool's, or none."""
        layout = "hhqqi4x"  # struct flock
        with open(self.home / "state" / name) as lock:
            found = fcntl.fcntl(lock, fcntl.F_GETLK, struct.pack(layout, fcntl.F_WRLCK, 0, 0, 0, 0))
        kind, *_, pid = struct.unpack(layout, found)
        return [] if kind == fcntl.F_UNLCK else [pid]

    def kill(self, *names):
        """kill -9, returning once the processes have gone."""
        pids = [pid for name in names if name != "roost-keeper" for pid in self.processes(name)]
        if "roost-keeper" in names:
            # Not by its name, which for an instant a new supervisor has too.
            pids = self.lock_holders("keeper.lock") + pids  # First, or it would clear up after the others.
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        until(lambda: not any(map(process_state, pids)))
        return pids

    def close(self):
        self.run("roost", "stop", status=None)
        for supervisor in self.processes("roost-run"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(supervisor, signal.SIGTERM)
        until(lambda: not self.processes())
        # The leak check complains of a process that is killed under it, which is no finding.
        reports = [report.read_text() for report in self.reports.iterdir()]
        findings = [report for report in reports if "Unable to get registers" not in report]
        assert not findings, "\n".join(findings)


@pytest.fixture
def pool(tmp_path):
    pool = Pool(tmp_path)
    signal.signal(signal.SIGALRM, pool.give_up)
    signal.alarm(3 * PATIENCE)
    yield pool
    signal.alarm(0)
    pool.give_up()
    pool.close()
