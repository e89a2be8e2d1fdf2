"""The machine that tests/guest/run boots, seen from inside it."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from conftest import PATIENCE, Pool, blind_to_other_tests, until

DIST = Path(os.environ.get("ROOST_DIST", "dist"))
SETTINGS = Path("/etc/roost/roost.conf")
DATA = Path("/var/lib/roost")
DAEMONS = ("roost.service", "roost-keeper.service")
UNITS = (*DAEMONS, "roost-jobs.service")


def system(*argv, status=0):
    """Runs a command as root, and returns all that it printed."""
    done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          timeout=3 * PATIENCE, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    assert status in (None, done.returncode), f"{argv} exited with {done.returncode}: {done.stdout}"
    return done.stdout


class User(Pool):
    """One account's view of the system pool, from a new folder in its home."""

    def __init__(self, name):
        self.name, self.account = name, pwd.getpwnam(name)
        self.uid, self.gid = self.account.pw_uid, self.account.pw_gid
        self.dir = Path(tempfile.mkdtemp(prefix="work-", dir=self.account.pw_dir))
        os.chown(self.dir, self.uid, self.gid)
        self.env = {"PATH": "/usr/bin:/bin", "HOME": self.account.pw_dir, "USER": name, "LOGNAME": name}
        self.started = []

    def start(self, *argv, **options):
        return super().start("setpriv", f"--reuid={self.uid}", f"--regid={self.gid}", "--init-groups",
                             *argv, **options)

    def write(self, name, content):
        path = super().write(name, content)
        for made in [name, *Path(name).parents]:
            os.chown(self.dir / made, self.uid, self.gid)
        return path


def start_job(user):
    """Returns the number and pid of a running job. It adds its pid to `pids`, and ends once `go` exists."""
    job = user.submit_script(f"cd {user.dir}; echo $$ >>pids; until [ -e go ]; do sleep 1; done")
    return job, int(until(lambda: user.read("pids")))


class Guest:
    def __init__(self):
        self.alice, self.bob, self.root = self.users = [User(name) for name in ("alice", "bob", "root")]

    @staticmethod
    def prepare():
        """Makes this a machine like any other. Nothing that is written in a guest reaches the host."""
        Path("/usr/sbin/policy-rc.d").unlink(missing_ok=True)
        # dpkg would take a long time over other packages' lists of files, and over their triggers.
        records = Path("/var/lib/dpkg")
        status = (records / "status").read_bytes()
        lists = [name for name in os.listdir(records / "info") if name.endswith(".list")]
        system("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", records)
        (records / "status").write_bytes(status)
        for folder in ("info", "updates"):
            (records / folder).mkdir()
        (records / "info/format").write_text("1\n")
        for name in lists:
            (records / "info" / name).touch()
        for name in ("alice", "bob"):
            system("useradd", "--create-home", "--key", "HOME_MODE=0700", name)

    def install(self, folder=DIST):
        return system("dpkg", "--install", *folder.glob("roost*.deb"))

    def purge(self):
        return system("dpkg", "--purge", "roost-condor", "roost-qsub", "roost")

    def next_release(self, folder):
        """Fills the folder with the same packages under a higher version."""
        for package in DIST.glob("roost*.deb"):
            tree = folder / package.stem
            system("dpkg-deb", "--raw-extract", package, tree)
            version = package.name.split("_")[1]
            control = tree / "DEBIAN/control"
            control.write_text(control.read_text().replace(f" {version}", f" {version}+next"))
            system("dpkg-deb", "-Znone", "--build", tree, folder)
        return folder

    def configure(self, text):
        """Replaces roost.conf, and has the running pool read it."""
        SETTINGS.write_text(blind_to_other_tests(text))
        return self.root.run("roost", "reconfigure")

    def systemctl(self, *words, status=0):
        return system("systemctl", *words, status=status)

    def show(self, unit, name):
        return self.systemctl("show", "--value", f"--property={name}", unit).strip()

    def journal(self, *units):
        system("journalctl", "--sync")
        return system("journalctl", "--no-pager", *(f"--unit={unit}" for unit in units or UNITS))

    def stop_everything(self):
        """Stops the daemons, then ends every supervisor and job."""
        self.systemctl("stop", *DAEMONS)
        self.systemctl("kill", "--signal=KILL", "roost-keeper.service", "roost-jobs.service", status=None)
        until(lambda: self.show("roost.slice", "ActiveState") == "inactive")

    def reset(self):
        """Leaves a running pool that has the default size and has never had a job."""
        if not (DATA / "system-pool").exists():
            self.install()
        self.stop_everything()
        SETTINGS.write_text(blind_to_other_tests(""))
        for folder in [DATA / "state", *DATA.glob("scratch/*"), Path("/var/lib/roost-keeper")]:
            if folder.exists():
                shutil.rmtree(folder)
        self.systemctl("start", "roost")

    def allow(self, minutes):
        """After this long, the test's commands are killed."""
        signal.signal(signal.SIGALRM, self.give_up)
        signal.alarm(minutes * 60)

    def give_up(self, *_):
        for user in self.users:
            user.give_up()
