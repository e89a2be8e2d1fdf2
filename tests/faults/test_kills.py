"""kill -9 at random moments, of every kind of process that a busy pool has: one of two machines, and one of a
single machine, whose brief jobs start ahead of their commits.

ROOST_KILLS sets how many there are in each, and ROOST_SEED which. The verdict comes from a ledger that the
jobs keep. ROOST_KILLS_JSON names a file that gets the course of each siege, for bench/plot.
"""

import contextlib
import json
import os
import random
import re
import signal
import socket
import time
from collections import Counter
from pathlib import Path

import pytest
from conftest import Pool, process_state, until

KILLS = int(os.environ.get("ROOST_KILLS", 40))
SEED = int(os.environ.get("ROOST_SEED", 1))

# Every process of a run inherits the lock, so it is free only once the last of them has gone.
PROGRAM = """#!/bin/sh
entry="$1 $2 ${_CONDOR_SCRATCH_DIR##*_}"
exec 9>"locks/$1"
flock -n 9 || echo "doubled $entry" >>ledger
echo "started $entry" >>ledger
[ $3 = 0 ] || sleep $3
echo "ended $entry" >>ledger
"""
SUBMIT_FILE = """executable = job.sh
arguments = $(Cluster).$(Process) $(token) {seconds}
log = job.log
queue {size}
"""


def parent_of(pid):
    with contextlib.suppress(OSError):
        return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def runs_of(supervisor):
    """The run whose record it holds, if any. A job's $PPID would not do: an orphan's is the keeper."""
    opened = []
    for descriptor in Path(f"/proc/{supervisor}/fd").glob("*"):
        with contextlib.suppress(OSError):
            opened.append(descriptor.readlink())
    return {path.name for path in opened if path.parent.name == "runs"}


class Siege:
    def __init__(self, pools):
        self.pools, self.head, is_alone = pools, pools[0], len(pools) == 1
        self.set_size, self.most_waiting = (60, 60) if is_alone else (6, 40)
        self.kinds = ["controller", "keeper", "worker", "supervisor", "client"]
        self.kinds += [] if is_alone else ["agent", "link"]
        self.head.write("job.sh", PROGRAM)
        # A long one would still be there for a second start that came too soon.
        seconds = 0 if is_alone else "$CHOICE(Process, 0, 0.01, 0.02, 0.03, 0.04, 0.7)"
        self.head.write("job.sub", SUBMIT_FILE.format(seconds=seconds, size=self.set_size))
        (self.head.dir / "locks").mkdir()
        self.chance = random.Random(SEED)
        self.submits = []  # Each one's place is its token.
        self.kills = Counter()
        self.course = []  # For each kill: the time, its kind, and the jobs that had ended.
        self.broken_runs = set()

    def ledger(self):
        """Entries of kind, job, token and run."""
        return [line.split() for line in self.head.read("ledger").rpartition("\n")[0].splitlines()]

    def victims(self, kind):
        pools = self.pools
        if kind == "client":
            return [submit.pid for submit in self.submits[-20:] if submit.poll() is None]
        if kind in ("controller", "agent"):
            return pools[kind == "agent"].lock_holders("roostd.lock")
        if kind == "keeper":
            return [pid for pool in pools for pid in pool.lock_holders("keeper.lock")]
        names = ["roost-run", "roost-spare"] if kind == "supervisor" else [f"roost-{kind}"]
        named = [pid for pool in pools for name in names for pid in pool.processes(name)]
        # Until its exec, a job's own process has its supervisor's name.
        return [pid for pid in named if parent_of(pid) not in named]

    def keep_busy(self):
        """Returns how many jobs have ended."""
        ended = {job for kind, job, *_ in self.ledger() if kind == "ended"}
        asked = sum(submit.poll() in (None, 0) for submit in self.submits) * self.set_size
        if asked - len(ended) < self.most_waiting:
            self.submits.append(self.chance.choice(self.pools).start(
                "condor_submit", "-terse", f"token={len(self.submits)}", "job.sub", cwd=self.head.dir))
        return len(ended)

    def revive(self):
        """In a personal pool, any command starts a daemon that has gone."""
        for pool in self.pools:
            if not pool.lock_holders("roostd.lock"):
                pool.run("condor_q", "-totals", status=None)

    def strike(self):
        kind = self.chance.choice(self.kinds)
        ended = self.keep_busy()
        time.sleep(self.chance.uniform(0, 0.005 if kind == "client" else 0.08))
        if not (victims := self.victims(kind)):
            return self.revive()
        victim = self.chance.choice(victims)
        with contextlib.suppress(ProcessLookupError):
            if kind in ("supervisor", "worker"):
                os.kill(victim, signal.SIGSTOP)  # So that it does not go on to another run while we look.
                until(lambda: process_state(victim) in ("T", None))
                # A worker that stages a run's files is a part of that run.
                self.broken_runs |= runs_of(victim if kind == "supervisor" else parent_of(victim))
            os.kill(victim, signal.SIGKILL)
            self.kills[kind] += 1
            self.course.append((time.monotonic(), kind, ended))
        if self.chance.random() < 0.7:  # Or else the next blow falls while this one is being recovered from.
            until(lambda: not process_state(victim))
            self.revive()

    def settle(self):
        """Returns the token of each set that a submit has acknowledged."""
        def is_done():
            self.revive()
            self.head.run("condor_release", "-all", status=None)
            return all(submit.poll() is not None for submit in self.submits) and not self.head.queue("ProcId")

        until(is_done)
        answers = [submit.communicate()[0].partition(".")[0] for submit in self.submits]
        acknowledged = [(answer, str(token)) for token, answer in enumerate(answers) if answer]
        assert len(dict(acknowledged)) == len(acknowledged), "an id was given out twice"
        return dict(acknowledged)


@pytest.fixture(params=["one machine", "two machines"])
def siege(request, tmp_path):
    pools = []
    with socket.create_server(("127.0.0.1", 0)) as probe:
        settings = [f"LISTEN = 127.0.0.1:{probe.getsockname()[1]}", "NODE_NAME = n1"]
    for setting in settings if request.param == "two machines" else [""]:
        (tmp_path / str(len(pools))).mkdir()
        pools.append(Pool(tmp_path / str(len(pools))))
        pools[-1].configure(f"NUM_CPUS = {3 if setting else 2}\nMEMORY = 1024\n{setting}")
        pools[-1].env["ASAN_OPTIONS"] += ":detect_leaks=0"  # The check at exit does not survive being killed.
    for node in pools[1:]:
        node.run("sh", "-c", pools[0].run("roost", "invite").stdout.splitlines()[-1])
    pools[0].run("roost", "run", "--wait", "--", "true")
    yield Siege(pools)
    for pool in reversed(pools):
        pool.give_up()
        pool.close()


def test_no_job_is_lost_doubled_or_run_again_without_cause(siege, request):
    while siege.kills.total() < KILLS:
        siege.strike()
    acknowledged = siege.settle()
    ledger = siege.ledger()

    assert [entry for entry in ledger if entry[0] == "doubled"] == [], "a job ran twice at once"
    ran = {(job.partition(".")[0], token) for _, job, token, _ in ledger}
    assert len(ran) == len(dict(ran)), "an id was used for two submits"
    assert len(ran) == len({token for _, token in ran}), "a submit was queued twice"
    assert acknowledged.items() <= ran, "an acknowledged submit was lost"
    jobs = Counter(f"{cluster}.{proc}" for cluster, _ in ran for proc in range(siege.set_size))
    assert {job for kind, job, *_ in ledger if kind == "ended"} == set(jobs)

    starts = [(job, run) for kind, job, _, run in ledger if kind == "started"]
    assert len(starts) == len({run for _, run in starts}), "a run's id was used twice"
    last_run = dict(starts)
    repeats = [(job, run) for job, run in starts if run != last_run[job]]
    assert [(job, run) for job, run in repeats if run not in siege.broken_runs] == [], "a job ran again"

    history = siege.head.history("ClusterId", "ProcId", "ExitCode")
    assert Counter(history) == Counter(["1 0 0", *(job.replace(".", " ") + " 0" for job in jobs)])
    siege.head.wait()
    for event in "000", "005":
        logged = re.findall(rf"^{event} \(0*(\d+)\.0*(\d+)\.", siege.head.read("job.log"), re.M)
        assert Counter(map(".".join, logged)) == jobs, f"event {event} is not there once for each job"
    print(f"{dict(siege.kills)}: {len(jobs)} jobs, {len(acknowledged)} of {len(ran)} submits acknowledged, "
          f"{len(repeats)} runs repeated")
    if wanted := os.environ.get("ROOST_KILLS_JSON"):
        sieges = json.loads(Path(wanted).read_text())["sieges"] if Path(wanted).exists() else {}
        Path(wanted).write_text(json.dumps({"sieges": sieges | {request.node.callspec.id: siege.course}}))
