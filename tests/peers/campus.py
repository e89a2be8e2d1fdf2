"""The `campus` fixture: a real Slurm or HTCondor cluster of one machine, whose network has only loopback.

    pool = campus.inside()      # alice's pool on the cluster's machine, which shares its files
    pool = campus.outside()     # one that shares only the network, and reaches the commands through a prefix
    pool.overflow("--max", 2)
    lab = campus.shared_pool()  # likewise outside: lab.alice and lab.bob each have ssh to their own account

A test that takes it runs on both engines. `on_slurm` and `on_htcondor` choose one.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import BIN, PATIENCE, Pool, process_state, until
from sandbox import CACHE, IS_ROOT, Sandbox
from shared.conftest import Machine, User

HERE = Path(__file__).resolve().parent
PEERS = Path(os.environ.get("PEERS") or CACHE / "roost-peers")
CPUS = 4
NO_CPUS = "NUM_CPUS = 0"
TOOLS = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

# Every cluster has the same root, so each gets folders of its own where a test leaves files.
SET_UP = """
    cd "$1"
    for folder in tmp var/tmp home/alice home/bob; do
        mkdir -p "$2/$folder"
        chown --reference=$folder "$2/$folder"
        chmod --reference=$folder "$2/$folder"
        mount --bind "$2/$folder" $folder
    done
    mount -t tmpfs -o mode=755 tmpfs opt
    mkdir opt/roost opt/real
    mount --bind "$3" opt/roost"""
# The controller's programs need libraries of this machine's. Only `inside` lends them, so that the other
# tests show the agent to need none.
LEND_LIBRARIES = """
    mkdir "$1/opt/lent" 2>/dev/null || exit 0
    ldd "$2"/roost* 2>/dev/null | awk '$2 == "=>" { print $3 }' | sort -u | while read -r library; do
        [ -e "$1$library" ] || cp "$library" "$1/opt/lent"
    done
    chroot "$1" ldconfig -X -C /opt/lent/cache /opt/lent
    mount --bind "$1/opt/lent/cache" "$1"/etc/ld.so.cache"""


class Overflowing:
    """What each kind of pool adds to the `pool` fixture."""

    def overflow(self, *flags, name="campus", **options):
        """Adds an outlet: by default, for at most 2 allocations of 2 cores and 10 minutes."""
        defaults = {"--cpus": 2, "--time": "10m", "--max": 2}
        words = [word for pair in defaults.items() if pair[0] not in flags for word in pair]
        return self.run("roost", "overflow", "add", self.campus.engine, name, *words, *self.route, *flags,
                        **options)

    def outlet(self, name="campus"):
        """Its entry in `roost overflow list --json`, or None."""
        listed = json.loads(self.run("roost", "overflow", "list", "--json").stdout)
        return next((entry for entry in listed if entry["name"] == name), None)

    def journal(self):
        log = self.home / "roostd.log"
        return log.read_text(errors="replace") if log.exists() else ""


class Inside(Overflowing, Pool):
    """The cluster sees its folders at the same paths. Our commands come first on its PATH."""

    def __init__(self, campus, folder, user):
        super().__init__(folder)
        self.campus, self.user, self.route = campus, user, []
        self.uid = int(campus.run("id", "-u", user=user))
        for path in folder, *folder.iterdir():
            os.chown(path, self.uid, self.uid)
        campus.share(folder)
        campus.mount(LEND_LIBRARIES, BIN)
        self.env |= {"PATH": f"/opt/roost/{BIN.name}:/usr/bin:/bin", "USER": user}

    def write(self, name, content):
        path = super().write(name, content)
        for made in path, *path.parents:
            if made.is_relative_to(self.dir):
                os.chown(made, self.uid, self.uid)
        return path

    def configure(self, text):
        super().configure(text)
        shutil.chown(self.home / "roost.conf", self.home.stat().st_uid, self.home.stat().st_gid)

    def start(self, *argv, cwd=None, **options):
        become = ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--init-groups"]
        return super().start(*self.campus.enter, *become, "env", f"--chdir={cwd or self.dir}", *argv,
                             **options)


class Outside(Overflowing, Sandbox):
    """It is root's, and its account on the cluster has another name."""

    def __init__(self, campus, folder, user):
        super().__init__(folder, SimpleNamespace(pid=campus.pid))
        self.campus, self.route = campus, ["--prefix", " ".join(campus.prefix(user))]


class Colleague(Overflowing, User):
    """A user of the shared pool."""

    def __init__(self, campus, user):
        vars(self).update(vars(user))
        self.campus, self.route = campus, ["--prefix", " ".join(campus.ssh(self, self.name))]


class Campus:
    def __init__(self, folder):
        self.folder, self.name, self.pools, self.machines = folder, f"test-{os.getpid()}", [], []
        self.script, self.state = HERE / self.SCRIPT, PEERS / "pools" / self.name
        (folder / "settings").write_text(self.SETTINGS)
        subprocess.run([self.script, "start", self.name, folder / "settings"], check=True,
                       env=os.environ | {"POOL_CPUS": str(CPUS)})
        self.pid = int((self.state / "pid").read_text())
        self.network = os.readlink(f"/proc/{self.pid}/ns/net")
        self.enter = ["nsenter", f"--target={self.pid}", "--mount", "--net", "--pid", "--uts",
                      shutil.which("chroot", path=TOOLS["PATH"]), str(PEERS / "trixie")]
        self.mount(SET_UP, self.state, BIN.parent)

    def mount(self, script, *arguments):
        """Runs a script among the cluster's mounts, but in this machine's root. $1 is the cluster's root."""
        subprocess.run(["nsenter", f"--target={self.pid}", "--mount", "sh", "-ec", script, "sh",
                        PEERS / "trixie", *arguments], env=TOOLS, check=True)

    def share(self, folder):
        self.mount('mkdir -p "$1$2"; mount --bind "$2" "$1$2"', folder)

    def path(self, absolute):
        """Where the test finds one of the cluster's files."""
        return Path(f"/proc/{self.pid}/root{PEERS}/trixie{absolute}")

    def prefix(self, user="alice"):
        return ["env", f"PATH={TOOLS['PATH']}", f"PEERS={PEERS}", f"POOL_USER={user}", str(self.script),
                "run", self.name]

    def run(self, *argv, user="alice", stdin=""):
        """What a command prints on the cluster's machine."""
        return subprocess.run([*self.prefix(user), *map(str, argv)], input=stdin, stdout=subprocess.PIPE,
                              text=True, errors="replace", check=True, timeout=PATIENCE).stdout

    def inside(self, settings=NO_CPUS, user="alice"):
        return self._add(Inside, settings, user)

    def outside(self, settings=NO_CPUS, user="alice"):
        return self._add(Outside, settings, user)

    def _add(self, kind, settings, user):
        folder = self.folder / f"pool{len(self.pools)}"
        folder.mkdir()
        self.pools.append(kind(self, folder, user))
        self.pools[-1].configure(settings)
        return self.pools[-1]

    def shared_pool(self, settings=NO_CPUS):
        machine = Machine(within=["nsenter", f"--target={self.pid}", "--net"])
        self.machines.append(machine)
        machine.configure(settings)
        machine.start()
        machine.alice, machine.bob = Colleague(self, machine.alice), Colleague(self, machine.bob)
        return machine

    def ssh(self, pool, account="alice"):
        """Gives a pool's user a key to an account here, and returns the words that log in with it."""
        if not self.path("/usr/sbin/sshd").exists():
            pytest.skip("it needs the sshd of `tests/peers/slurm-pool install`")
        self.run("sh", "-ec", "mkdir -p /run/sshd; [ -e /tmp/sshd.pid ] ||"
                 "/usr/sbin/sshd -o ListenAddress=127.0.0.1 -o PidFile=/tmp/sshd.pid", user="root")
        until(self.path("/tmp/sshd.pid").exists)
        pool.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
        self.run("sh", "-c", "mkdir -p ~/.ssh && cat >>~/.ssh/authorized_keys", user=account,
                 stdin=pool.read("key.pub"))
        pool.write("known_hosts", "127.0.0.1 " + self.run("cat", "/etc/ssh/ssh_host_ed25519_key.pub"))
        settings = pool.write("ssh_config", f"""HostName 127.0.0.1
            User {account}
            IdentityFile {pool.dir}/key
            UserKnownHostsFile {pool.dir}/known_hosts
            KexAlgorithms curve25519-sha256
            """)
        return ["ssh", "-F", str(settings), "login-node"]

    def wrap(self, command, script):
        """Puts a shell script in the place of one of the cluster's commands, which it calls as `real`."""
        wrapper = self.path(f"/opt/real/{command}.sh")
        if not wrapper.exists():
            wrapper.touch(0o755)
            self.run("sh", "-ec", 'cp "/usr/bin/$0" /opt/real; mount --bind "/opt/real/$0.sh" "/usr/bin/$0"',
                     command, user="root")
        wrapper.write_text(f'#!/bin/sh\nreal() {{ /opt/real/{command} "$@"; }}\n{script}\n')

    def running(self, user="alice"):
        return [job for job, state in self.jobs(user).items() if state == "running"]

    def agents(self):
        """The names of roost's processes on the cluster's machine."""
        return [name for name in self.run("ps", "-eo", "comm=").split() if name.startswith("roost")]

    def processes(self):
        """The /proc folders of all that is on the cluster's network."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/net") == self.network and process_state(entry.name):
                    found.append(entry)
        return found

    def kill_all(self, *_):
        processes = self.processes()
        for entry in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(entry.name), signal.SIGKILL)
        return processes

    def close(self):
        with open(f"/proc/{self.pid}/ns/net"):  # While it is open, no other namespace can get its number.
            until(lambda: not self.kill_all())
        reports = []
        for pool in self.pools:
            print(f"---- {pool.home}\n{pool.journal()}")
            reports += [report.read_text() for report in pool.reports.iterdir()]
            for process in pool.started:
                process.wait()
        for machine in self.machines:
            machine.close()
        for folder in self.state, PEERS / "work" / self.name:
            shutil.rmtree(folder)
        assert [report for report in reports if report and "Unable to get registers" not in report] == []


class Slurm(Campus):
    engine, SCRIPT, DAEMON = "slurm", "slurm-pool", "slurmctld-wlm"
    SUBMIT, LIST = "sbatch", "squeue"
    SETTINGS = "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0\nEpilog=/bin/true\n"

    def jobs(self, user="alice"):
        """The state of each of the user's jobs that has not gone: "pending", "running" or another."""
        listed = self.run("squeue", "--noheader", f"--user={user}", "--format=%i %T")
        return dict(line.lower().split() for line in listed.splitlines())

    def submitted(self):
        """How many jobs the cluster has ever had."""
        return len(self.run("squeue", "--noheader", "--states=all").splitlines())

    def listing(self):
        """All that another user can learn of the queue."""
        return self.run("scontrol", "show", "--details", "jobs", user="bob")

    def cancel(self, job):
        self.run("scancel", job, user="root")

    def preempt(self, job):
        self.run("scancel", "--signal=KILL", "--full", job, user="root")

    def occupy(self):
        """Fills the cluster with a job of bob's, and returns that."""
        job = self.run("sbatch", "--parsable", f"-c{CPUS}", "-o/dev/null", "--wrap=sleep 1000", user="bob")
        until(lambda: self.running("bob"))
        return job.strip()

    def refuse_submits(self):
        """Returns words that the cluster's refusals will have."""
        self.run("scontrol", "update", "PartitionName=main", "State=DRAIN", user="root")
        return "Required partition not available"


class HTCondor(Campus):
    engine, SCRIPT, DAEMON = "htcondor", "condor-pool", "condor_master"
    SUBMIT, LIST = "condor_submit", "condor_q"
    # By default a job would have a /tmp of its own too, and not see the tests' files.
    SETTINGS = f"""NUM_CPUS = {CPUS}
        NEGOTIATOR_INTERVAL = 2
        NEGOTIATOR_MIN_INTERVAL = 0
        NEGOTIATOR_CYCLE_DELAY = 0
        SCHEDD_MIN_INTERVAL = 0
        MOUNT_UNDER_SCRATCH = /var/tmp
        """
    STATES = {"1": "pending", "2": "running"}

    def jobs(self, user="alice"):
        listed = map(str.split, self.run("condor_q", user, "-af", "ClusterId", "ProcId", "JobStatus",
                                         user="root").splitlines())
        return {f"{cluster}.{proc}": self.STATES.get(status, status) for cluster, proc, status in listed}

    def submitted(self):
        return len({line for command in (["condor_q", "-allusers"], ["condor_history"])
                    for line in self.run(*command, "-af", "GlobalJobId").splitlines()})

    def listing(self):
        return self.run("condor_q", "-allusers", "-long", user="bob")

    def cancel(self, job):
        self.run("condor_rm", job, user="root")

    def preempt(self, job):
        self.run("condor_vacate_job", job, user="root")

    def occupy(self):
        job = self.run("condor_submit", "-terse", user="bob",
                       stdin=f"executable = /bin/sleep\narguments = 1000\nrequest_cpus = {CPUS}\nqueue\n")
        until(lambda: self.running("bob"))
        return job.split()[0]

    def refuse_submits(self):
        (self.state / "config.d/60-closed").write_text("""SUBMIT_REQUIREMENT_NAMES = Open
            SUBMIT_REQUIREMENT_Open = false
            SUBMIT_REQUIREMENT_Open_REASON = "closed for the holidays"
            """)
        self.run("condor_reconfig", user="root")
        until(lambda: "Open" in self.run("sh", "-c", "condor_config_val -schedd SUBMIT_REQUIREMENT_NAMES; :"))
        return "closed for the holidays"


ENGINES = {kind.engine: kind for kind in (Slurm, HTCondor)}
on_slurm = pytest.mark.parametrize("campus", ["slurm"], indirect=True)
on_htcondor = pytest.mark.parametrize("campus", ["htcondor"], indirect=True)


@pytest.fixture(params=ENGINES)
def campus(request, tmp_path):
    kind = ENGINES[request.param]
    if not IS_ROOT or not (PEERS / "trixie/usr/sbin" / kind.DAEMON).exists():
        pytest.skip(f"it needs root, and `tests/peers/{kind.SCRIPT} install`")
    campus = kind(tmp_path)
    signal.signal(signal.SIGALRM, campus.kill_all)
    signal.alarm(5 * PATIENCE)
    yield campus
    signal.alarm(0)
    campus.close()
