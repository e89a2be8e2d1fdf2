"""Real Slurm and HTCondor pools to measure against, and their settings. They need root."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import CORES, ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS = Path(os.environ.get("PEERS") or CACHE / "roost-peers")


@dataclass(frozen=True)
class Peer:
    script: str  # In tests/peers.
    daemon: str
    settings: str = ""
    munge_threads: int = 2


HTCONDOR = Peer("condor-pool", "condor_master")

# HTCondor's manual has no recipe for short jobs, so this is the best that we found among its settings.
# A shadow that is used again often asks for the slot before it is free, and then sleeps a second: hence
# SHADOW_WORKLIFE.
# CONDOR_FSYNC = False made short jobs slower.
HTCONDOR_TUNED = Peer("condor-pool", "condor_master", f"""
NUM_CPUS = {CORES}
MAX_JOBS_PER_SUBMISSION = 2000000
MAX_JOBS_PER_OWNER = 2000000
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_MIN_INTERVAL = 0
NEGOTIATOR_CYCLE_DELAY = 0
SCHEDD_MIN_INTERVAL = 0
SHADOW_WORKLIFE = 0
""")

# From Slurm's High Throughput Computing Administration Guide. Its sample SchedulerParameters delay
# scheduling to suit big clusters, which starves two cores, so the delays are zero here. The epilog is our own
# addition: without one, freed cores are refilled only once a second.
SLURM_TUNED = Peer("slurm-pool", "slurmctld-wlm", munge_threads=10, settings="""
MaxArraySize=2000000
MaxJobCount=2000000
SchedulerType=sched/builtin
PriorityType=priority/basic
MinJobAge=2
SlurmctldDebug=error
SlurmdDebug=error
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
Epilog=/bin/true
""")


@dataclass(frozen=True)
class PeerPool:
    folder: Path  # Where its commands start.
    prefix: list[str]  # Runs a command in it, as alice.
    beside: list[str]  # Runs a command on its network, with this machine's files.
    first: Path  # The /proc folder of the process from which all of its own descend.

    def call(self, *command: str) -> str:
        return subprocess.check_output([*self.prefix, *command], text=True, timeout=3600)

    @contextmanager
    def sharing(self, folder: Path) -> Iterator[None]:
        """Lets it use a folder of this machine's, at the same path."""
        enter, seen = ["nsenter", f"--target={self.first.name}", "--mount"], f"{PEERS}/trixie{folder}"
        folder.chmod(0o1777)
        subprocess.run([*enter, "mount", "--mkdir=0755", "--bind", folder, seen], check=True)
        try:
            yield
        finally:
            subprocess.run([*enter, "umount", "--lazy", seen], check=True)
            os.rmdir(seen)


@contextmanager
def started_peer(peer: Peer) -> Iterator[PeerPool]:
    if os.geteuid() != 0 or not (PEERS / "trixie/usr/sbin" / peer.daemon).exists():
        sys.exit(f"This needs root, and `tests/peers/{peer.script} install`.")
    name, script = f"bench-{os.getpid()}", str(ROOT / "tests/peers" / peer.script)
    state, folder = PEERS / "pools" / name, PEERS / "work" / name
    with tempfile.NamedTemporaryFile("w") as settings:
        print(peer.settings, file=settings, flush=True)
        os.chmod(settings.name, 0o644)  # The pool's copy has the same mode.
        sizes = {"POOL_CPUS": str(CORES), "MUNGE_THREADS": str(peer.munge_threads)}
        subprocess.run([script, "start", name, settings.name], env=os.environ | sizes, check=True)
    try:
        pid = (state / "pid").read_text().strip()
        yield PeerPool(folder, ["env", f"PATH={os.environ['PATH']}", f"PEERS={PEERS}", script, "run", name],
                       ["nsenter", f"--target={pid}", "--net"], Path("/proc", pid))
    finally:
        subprocess.run([script, "stop", name], check=True)
        for leftover in state, folder:
            shutil.rmtree(leftover, ignore_errors=True)
