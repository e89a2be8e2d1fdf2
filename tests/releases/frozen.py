"""A pool as a release left it, and all that a program could see of it."""

import contextlib
import fcntl
import json
import re
import shutil
import sqlite3
import time

from cluster.links import ASAN_BESIDE_FAKETIME, FAKETIME
from conftest import BIN, ROOT, until
from dashboard import Dashboard

# The sets that `record` makes.
SWEEP, DAG, LIVE, SCRIPT, ARRAY = "1", "2", "5", "6", "7"
GRID_ENGINE = "env SGE_ROOT=/nowhere"

AS_TEXT = f"""condor_q -allusers -long
condor_history -long
condor_q -allusers
condor_q -allusers -nobatch
condor_q -allusers -hold
condor_q -totals
condor_q -allusers -af:jh JobStatus Cmd
condor_q {SCRIPT} -json -attributes ProcId,Cmd
condor_q {SCRIPT} -xml -attributes ProcId,Cmd
condor_history
condor_history -format %d. ClusterId -format %d\\n ProcId
condor_status -af Name State Cpus Memory
condor_config_val NUM_CPUS QUEUE_short
qstat
qstat -f {SCRIPT}
qstat -x {SCRIPT}
qstat -Q
{GRID_ENGINE} qstat -u *
{GRID_ENGINE} qstat -u * -xml
{GRID_ENGINE} qacct -j {SWEEP}
{GRID_ENGINE} qconf -sql
qselect
pbsnodes -l all
condor_status -long -attributes Name,Machine,SlotType,Cpus,Memory,State,Activity
condor_submit -terse -append hold=true job.sub
condor_submit -append hold=true job.sub
qsub -h job.sh
{GRID_ENGINE} qsub -h job.sh
{GRID_ENGINE} qsub -h -terse -t 1-2 job.sh
condor_release {ARRAY}.0
condor_hold {ARRAY}.0
roost run --hold true
roost submit --hold job.sub""".splitlines()

AS_JSON = f"""queue|queue --jobs|history|history --sets|show {SWEEP}|show {SWEEP}.0|show {LIVE}.0
show {DAG}|why {SCRIPT}|report {SWEEP}|usage --since 2026|status|nodes|gpus|overflow list|reconfigure
run --hold true|submit --hold job.sub|submit --dry-run job.sub|hold {SCRIPT}|release {SCRIPT}
wait {SWEEP}|retry {SWEEP}|cancel {SWEEP}|drain|backup copy
logs {SCRIPT}|simulate --history|stop"""


def thaw(release, pool):
    """Returns the record of a run that seems to be live for as long as that file is open."""
    state = pool.home / "state"
    (state / "runs").mkdir(parents=True)
    state.chmod(0o700)
    shutil.copy(release / "roost.conf", pool.home)
    with contextlib.closing(sqlite3.connect(state / "queue.db", isolation_level=None)) as store:
        store.executescript((release / "store.sql").read_text())
    [live] = release.glob("run-*.live")
    record = open(state / "runs" / live.stem.removeprefix("run-"), "wb", buffering=0)
    record.write(live.read_bytes())
    fcntl.flock(record, fcntl.LOCK_EX)
    pool.write("job.sh", "#!/bin/sh\n")
    pool.write("job.sub", "executable = job.sh\nqueue 2\n")
    # It wakes when it was frozen, since many answers are about the last hours or days.
    slept = int(time.time()) - int((release / "frozen-at").read_text())
    pool.env |= {"TZ": "UTC", "LD_PRELOAD": str(FAKETIME), "FAKETIME": f"{-slept:+}", "NO_FAKE_STAT": "1",
                 "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    pool.env["ASAN_OPTIONS"] += ASAN_BESIDE_FAKETIME
    return record


def end_run(release, pool, record):
    """As its supervisor did."""
    with record:
        record.seek(0)
        record.write(next(release.glob("run-*.ended")).read_bytes())
    until(lambda: pool.history(LIVE, "ExitCode"))


def outputs(pool):
    """What scripts parse, with the present time left out."""
    text = "".join(f"$ {line}\n{pool.run(*line.split()).stdout}" for line in AS_TEXT)
    return re.sub(r"(ServerTime = |@ (?=\d\d/)).*", r"\1...", text)


def members(path, value):
    yield path
    if isinstance(value, dict):
        for name, member in value.items():
            yield from members(f"{path}.{name}", member)
    elif isinstance(value, list):
        for item in value:
            yield from members(f"{path}[]", item)
    elif value is not None:
        yield f"{path}: " + {bool: "boolean", str: "string"}.get(type(value), "number")


def flags(pool):
    commands = re.findall(r"^  ([a-z]+)  ", pool.run("roost", "--help").stdout, re.M)
    links = [path.name for path in BIN.iterdir() if path.is_symlink()]
    for command in [*(f"roost {name}" for name in commands), *links,
                    *(f"{GRID_ENGINE} {name}" for name in links if name.startswith("q"))]:
        yield command
        done = pool.run(*command.split(), "--help" if command.startswith(("roost", "q", "pbs")) else "-help",
                        status=None)
        for line in re.findall(r"^ +\[?(-.*?)(?:  |$)", done.stdout + done.stderr, re.M):
            yield from (f"{command} {flag}" for flag in re.findall(r"(?<![\w-])--?[A-Za-z@][\w-]*", line))


def routes(pool):
    with Dashboard(pool) as web:
        for route in web.get("/")["routes"]:
            name = f"{route['method']} {route['path']}"
            yield from (name, *(f"{name}?{parameter}" for parameter in route["parameters"]))
            path = route["path"].removeprefix("/api/v1")
            if route["method"] != "GET" or path.endswith(("/output", "/metrics")):
                continue
            of_set = DAG if path.endswith("/dag") else SCRIPT if path.endswith("/why") else SWEEP
            subject = {"sets": of_set, "jobs": f"{of_set}.0"}.get(path.strip("/").split("/")[0], "lab")
            path = re.sub(r"\{\w+\}|ID|NAME", subject, path)
            yield from members(f"{name} ", web.get(path, token=True))
        yield from members("POST /api/v1/sets/ID/hold ", web.post(f"/sets/{ARRAY}/hold"))
        yield from members("an error ", web.get("/sets/999", status=404))
        metrics = web.call("/metrics").data.decode()
        yield from re.findall(r"^# TYPE .*", metrics, re.M)
        for metric, labels in re.findall(r"^(\w+)\{(.*)\}", metrics, re.M):
            yield from (f"{metric}{{{label}}}" for label in re.findall(r'(\w+)="', labels))


def progress_of_a_dag(pool):
    """It is read from the DAG's own files, which the frozen one no longer has."""
    pool.write("one.dag", "JOB a job.sub\nJOB b job.sub\nPARENT a CHILD b\n")
    pool.run("roost", "resume")
    pool.run("roost", "submit", "--wait", "one.dag")
    drivers = pool.run("condor_history", "-constraint", "JobUniverse == 7", "-af", "ClusterId").stdout
    dag = max(drivers.split(), key=int)
    yield from members("roost --json show DAG ", json.loads(pool.run("roost", "--json", "show", dag).stdout))
    with Dashboard(pool) as web:
        yield from members("GET /api/v1/sets/DAG/dag ", web.get(f"/sets/{dag}/dag", token=True))


def names(pool):
    """Commands, flags, settings, routes, metrics, and the members of all JSON with their types."""
    found = {*flags(pool), *routes(pool)}
    for cell in re.findall(r"^\| (`[A-Z<].*?) \|", (ROOT / "docs/configuration.md").read_text(), re.M):
        found.update(re.findall(r"`([\w<>]+)`", cell))
    for line in re.split(r"[|\n]", AS_JSON):
        answer = json.loads(pool.run("roost", "--json", *line.split(), status=None).stdout)
        found.update(members(f"roost --json {line} ", answer))
    columns = pool.run("roost", "usage", "--csv").stdout.splitlines()[0].split(",")
    found.update(f"roost usage --csv, column {place}: {name}" for place, name in enumerate(columns))
    found.update(progress_of_a_dag(pool))
    # These depend on the machine, or on the moment.
    passing = re.compile(r"(hardware|outside|outsiders|now|limits)(\[\])?[.:]")
    return {name for name in found if not passing.search(name)}
