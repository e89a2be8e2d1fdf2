"""What `bench/compare` times, and how it drives each queue. It uses only the standard library, since a copy
runs within the peers' pools: python3 workloads.py DRIVER WORKLOAD SIZE REST
"""

import json
import random
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

SLOTS = 2
Measures = dict[str, float]


def run(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


class Driver:
    summary: list[str]
    listing: list[str]

    def batch(self, command: list[str], count: int) -> None:
        """Runs the command so many times, and returns when all have ended."""
        raise NotImplementedError

    def hold(self, count: int) -> None:
        """Queues jobs that will not start."""
        raise NotImplementedError


class Xargs(Driver):
    def batch(self, command: list[str], count: int) -> None:
        run("xargs", f"-P{SLOTS}", "-I{}", *command, stdin="x\n" * count)


class TaskSpooler(Driver):
    """It has no arrays, and each waiting job is a process."""

    def batch(self, command: list[str], count: int) -> None:
        loop = f"for _ in $(seq {count}); do tsp -n {shlex.join(command)} >/dev/null; done"
        run("sh", "-ec", f"{loop}; tsp -nf -N {SLOTS} true")

    def hold(self, count: int) -> None:
        for _ in range(count):  # Its process keeps the output open, so that must be no pipe.
            subprocess.run(["tsp", "-n", "-N", str(SLOTS + 1), "true"], stdout=subprocess.DEVNULL, check=True)


class Condor(Driver):
    """HTCondor's commands, or roost's of the same names."""

    summary, listing = ["condor_q", "-totals"], ["condor_q", "-nobatch"]

    def submit(self, command: list[str], count: int, line: str) -> None:
        text = f"executable = {command[0]}\narguments = {' '.join(command[1:])}\n{line}\nqueue {count}\n"
        Path("job.sub").write_text(text)
        run("condor_submit", "job.sub")

    def batch(self, command: list[str], count: int) -> None:
        log = Path(f"{time.time_ns()}.log")
        self.submit(command, count, f"log = {log}")
        run("condor_wait", log)
        if log.read_text().count("(return value 0)") != count:
            sys.exit("not every job succeeded")

    def hold(self, count: int) -> None:
        self.submit(["/bin/true"], count, "hold = true")


class Slurm(Driver):
    summary, listing = ["squeue"], ["squeue", "--array"]

    def submit(self, command: list[str], count: int, *flags: str) -> None:
        array = [f"--array=1-{count}"] if count > 1 else []
        run("sbatch", "--output=/dev/null", *array, *flags, f"--wrap=exec {shlex.join(command)}")

    def batch(self, command: list[str], count: int) -> None:
        self.submit(command, count)
        while run("squeue", "--noheader"):  # `sbatch --wait` polls too seldom to time with.
            time.sleep(0.2)
        if run("squeue", "--noheader", "--states=FAILED"):
            sys.exit("not every job succeeded")

    def hold(self, count: int) -> None:
        self.submit(["/bin/true"], count, "--hold")


def makespan(driver: Driver, command: list[str], count: int, rest: float) -> float:
    driver.batch(["/bin/true"], 1)  # Starts a scheduler's timers anew, so that after the rest none is owed.
    time.sleep(rest)
    return seconds(lambda: driver.batch(command, count))


def rate(driver: Driver, jobs: int, rest: float) -> Measures:
    return {"rate": jobs / makespan(driver, ["/bin/true"], jobs, rest)}


def efficiency(driver: Driver, rounds: int, rest: float) -> Measures:
    return {"efficiency": 100 * rounds / makespan(driver, ["/bin/sleep", "1"], rounds * SLOTS, rest)}


def start(driver: Driver, _: int, rest: float) -> Measures:
    """From the start of the submitting command until the job reads the clock."""
    script, stamp = Path("stamp.sh").resolve(), Path("stamp").resolve()
    script.write_text(f"date +%s.%N >{shlex.quote(str(stamp))}\n")
    stamp.unlink(missing_ok=True)
    time.sleep(rest + random.random())  # So as not to fall in step with a daemon's timer.
    began = time.time()
    driver.batch(["/bin/sh", str(script)], 1)
    return {"start": 1000 * (float(stamp.read_text()) - began)}


def submit(driver: Driver, samples: int, _: float) -> Measures:
    return {"submit": 1000 * median(seconds(lambda: driver.hold(1)) for _ in range(samples))}


def deep(driver: Driver, jobs: int, _: float) -> Measures:
    def list_all() -> None:
        if run(*driver.listing).count("\n") < jobs:
            sys.exit("the listing is incomplete")

    return {"deep submit": 1000 * seconds(lambda: driver.hold(jobs)),
            "deep summary": 1000 * median(seconds(lambda: run(*driver.summary)) for _ in range(5)),
            "deep listing": seconds(list_all)}


if __name__ == "__main__":
    drivers = {kind.__name__: kind for kind in (Xargs, TaskSpooler, Condor, Slurm)}
    workloads = {workload.__name__: workload for workload in (rate, efficiency, start, submit, deep)}
    name, workload, size, pause = sys.argv[1:]
    print(json.dumps(workloads[workload](drivers[name](), int(size), float(pause))))
