"""Turns the store of a pool that has run for seconds into that of one that has run for hours."""

import importlib
import math
import random
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

from demo_lab import PROGRAMS, USERS, Program

SOURCES = Path(__file__).resolve().parents[1] / "src"
GRAIN_MS, SPANS = 15 * 60_000, (1, 16, 256)  # The usage ledger's.
HOUR_MS = 3_600_000
STEPS = 120

Message = Any


def swell(part: float, seed: float) -> float:
    """About 1: how use rises and falls, some part of the way through a run."""
    return 1 - 0.05 * (1 + math.sin(23 * part + seed)) - (0.3 if (9 * part + seed) % 1 < 0.06 else 0)


class TimeLapse:
    """Every moment before `pivot_ms` moves `factor` times as far from it."""

    def __init__(self, folder: Path, pivot_ms: int, factor: int) -> None:
        files = [*SOURCES.glob("protocol/*.proto"), SOURCES / "launch/launch.proto"]
        subprocess.run(["protoc", f"-I{SOURCES}", f"--python_out={folder}", *files], check=True)
        sys.path.append(str(folder))
        self.job, self.policy, self.usage = (importlib.import_module(f"protocol.{name}_pb2")
                                             for name in ("job", "policy", "usage"))
        self.pivot, self.factor = pivot_ms, factor
        self.sets: dict[int, Message] = {}
        self.ledger: defaultdict[tuple[int, int, str], Counter[str]] = defaultdict(Counter)

    def rewrite(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as store, store:
            for table in "traces", "live_traces", "usage":
                store.execute(f"DELETE FROM {table}")
            for number, info in store.execute("SELECT id, info FROM sets").fetchall():
                self.sets[number] = self.stretch(self.job.SetInfo.FromString(info))
                store.execute("UPDATE sets SET info = ? WHERE id = ?",
                              (self.sets[number].SerializeToString(), number))
            for table in "history", "queue":
                for (before,) in store.execute(f"SELECT stretch FROM {table}").fetchall():
                    jobs = self.stretch(self.job.Stretch.FromString(before))
                    self.add_use(store, jobs)
                    store.execute(f"UPDATE {table} SET stretch = ? WHERE set_id = ? AND first = ?",
                                  (jobs.SerializeToString(), jobs.set, jobs.first))
            self.lengthen_run_times(store)
            self.add_month(min(each.submitted_at for each in self.sets.values()))
            for (until, span, user), amounts in self.ledger.items():
                sums = self.usage.Sums(columns=[amounts[name] for name in self.usage.Sums.Column.keys()])
                sums.longest_wait_seconds = amounts["WAIT_SECONDS"] / math.sqrt(amounts["JOBS"] or 1)
                store.execute("INSERT INTO usage VALUES(?, ?, ?, ?)",
                              (until, span, user.encode(), sums.SerializeToString()))

    def rewrite_progress(self, path: Path) -> None:
        """A DAG's file of progress names its run by the time at which the driver was submitted."""
        kind, driver, _, rest = path.read_text().split("\t", 3)
        path.write_text(f"{kind}\t{driver}\t{self.sets[int(driver)].submitted_at}\t{rest}")

    def stretch(self, message: Message) -> Message:
        for field, value in message.ListFields():
            if field.message_type and field.label != field.LABEL_REPEATED:
                self.stretch(value)
            elif field.name.endswith(("_at", "_since")) and field.name != "busy_at" and value < self.pivot:
                setattr(message, field.name, self.pivot - (self.pivot - value) * self.factor)
            elif field.name in ("wall_ms", "waited_ms"):
                setattr(message, field.name, value * self.factor)
        return message

    def lengthen_run_times(self, store: sqlite3.Connection) -> None:
        memory = self.policy.SchedulerMemory.FromString(*store.execute("SELECT * FROM scheduler").fetchone())
        memory.ClearField("reservation")
        for account in memory.accounts:
            for sample in account.samples:
                sample.run_ms *= self.factor
        store.execute("UPDATE scheduler SET memory = ?", (memory.SerializeToString(),))

    def add_use(self, store: sqlite3.Connection, jobs: Message) -> None:
        run, info = jobs.record.run, self.sets[jobs.set]
        program = PROGRAMS.get(info.command.decode().partition(" ")[0])
        if program is None or not run.state.executing_at:
            return
        trace = self.trace_of(jobs, program)
        usage = run.state.usage
        usage.user_cpu_ms, usage.gpu_ms = int(sum(trace.cpu_ms)), int(sum(trace.gpu_ms))
        usage.peak_memory_kib, usage.peak_gpu_memory_mib = int(max(trace.memory_kib)), program.gpu_gib << 10
        usage.bytes_read, usage.bytes_written = int(sum(trace.bytes_read)), int(sum(trace.bytes_written))
        if trace.is_live:
            # From these, the first report after the restart shows no growth.
            trace.marks.add(usage=usage, reported_at=self.pivot, sighted_at=self.pivot).usage.user_cpu_ms *= 2
            store.execute("INSERT INTO live_traces VALUES(?, ?)", (trace.run, trace.SerializeToString()))
            return
        jobs.record.total_usage.CopyFrom(usage)
        store.execute("INSERT INTO traces VALUES(NULL, ?, ?, ?)",
                      (jobs.set, jobs.first, trace.SerializeToString()))
        self.charge(info.owner.decode(), program, run.started_at, run.state.ended_at,
                    run.started_at - info.submitted_at, jobs.record.phase == self.job.FAILED)

    def trace_of(self, jobs: Message, program: Program) -> Message:
        state = jobs.record.run.state
        until = state.exited_at or state.ended_at or self.pivot
        step = max(math.ceil((until - state.executing_at) / STEPS), 1)
        trace = self.usage.Trace(set=jobs.set, proc=jobs.first, run=state.run, attempt=1, until=until,
                                 step_ms=step, is_live=not state.ended_at, **{"from": state.executing_at})
        for part in (index / STEPS for index in range(STEPS)):
            level, warmth = swell(part, state.run), 1 - math.exp(-25 * part - 0.2)
            trace.cpu_ms.append(step * program.cpus * program.busy * level * warmth)
            trace.memory_kib.append((program.gib << 20) * program.filled * warmth * (0.9 + part / 10))
            trace.bytes_read.append(step * (3e4 * (1 - warmth) + 4e3 * level))
            trace.bytes_written.append(step * (6e4 if level < 0.7 else 2e2))
            if program.gpus:
                trace.gpu_ms.append(step * program.gpu_busy * level * warmth)
                trace.gpu_memory_mib.append((program.gpu_gib << 10) * warmth)
        return trace

    def charge(self, user: str, program: Program, start: int, end: int, wait_ms: int, failed: bool) -> None:
        rates: dict[str, float] = {}
        for name, booked, busy in (("CORE", program.cpus, program.busy),
                                   ("GPU", program.gpus, program.gpu_busy),
                                   ("MEMORY_MIB", program.gib << 10, program.filled)):
            rates |= {name: booked, f"USED_{name}": booked * busy, f"WASTED_{name}": booked * (1 - busy),
                      f"FAILED_{name}": booked * failed}
        for span in SPANS:
            length = span * GRAIN_MS
            blocks = range(start // length, end // length + 1)
            self.ledger[(blocks[0] + 1) * span, span, user].update(
                RUNS=1, JOBS=1, WAIT_SECONDS=wait_ms // 1000)
            for block in blocks:
                seconds = (min(end, (block + 1) * length) - max(start, block * length)) / 1000
                self.ledger[(block + 1) * span, span, user].update(
                    {f"{name}_SECONDS": round(rate * seconds) for name, rate in rates.items()})

    def add_month(self, end: int) -> None:
        """Use that the ledger remembers, of jobs that the history has forgotten."""
        chance = random.Random(1)
        habits = (("train.py", "step.sh"), ("bwa", "finetune.py"), ("gmx",), ("Rscript",),
                  ("segment.py", "jupyter-lab"))
        for day in range(1, 32):
            for user, names in zip(USERS, habits):
                program = PROGRAMS[chance.choice(names)]
                zeal = chance.random() * (0.3 if day % 7 in (3, 4) else 1)
                size = program.minutes * math.sqrt(program.cpus + 8 * program.gpus)
                for _ in range(round(zeal * 20_000 / size)):
                    finish = end - int((day - chance.random()) * 24 * HOUR_MS)
                    self.charge(user, program, finish - program.minutes * 60_000, finish,
                                int(chance.expovariate(3 / HOUR_MS)), chance.random() < program.fails)
