"""A private pool of two cores, and figures with targets."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CORES = 2


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def missed(self) -> bool:
        return self.value < (self.at_least or 0) or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        bounds = (">=", self.at_least), ("<=", self.at_most)
        target = "".join(f"{sign} {bound:.3g}" for sign, bound in bounds if bound)
        verdict = "MISSED" if self.missed() else "met" if target else ""
        return f"{self.name:<32}{self.value:>8.3g} {self.unit:<9}{target:<9}{verdict:<8}{self.detail}"


def descendants(process: Path) -> Iterator[Path]:
    """Processes are their folders in /proc."""
    for children in process.glob("task/*/children"):
        for child in children.read_text().split():
            yield Path("/proc", child)
            yield from descendants(Path("/proc", child))


def memory_mib(processes: Iterable[Path]) -> float:
    """Their resident sizes, added. A shared library counts once for each."""
    total = 0
    for process in processes:
        with suppress(OSError):
            total += sum(map(int, re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())))
    return total / 1024


class Pool:
    def __init__(self, programs: Path, folder: Path, settings: str = "", prefix: Sequence[str] = ()) -> None:
        self.folder, self.prefix = folder, prefix
        self.environment = {"PATH": f"{programs}:/usr/bin:/bin", "ROOST_HOME": str(folder)}
        (folder / "roost.conf").write_text(f"NUM_CPUS = {CORES}\n{settings}\n")

    def call(self, *command: str, stdin: str = "", check: bool = True) -> None:
        subprocess.run([*self.prefix, *command], input=stdin, text=True, cwd=self.folder,
                       env=self.environment, stdout=subprocess.DEVNULL, check=check)

    def submit(self, command: list[str], count: int, lines: str) -> None:
        text = f"executable = {command[0]}\narguments = {' '.join(command[1:])}\n{lines}\nqueue {count}\n"
        (self.folder / "job.sub").write_text(text)
        self.call("condor_submit", "job.sub")

    def through_roost(self, command: list[str], count: int) -> None:
        log = self.folder / f"{time.time_ns()}.log"
        self.submit(command, count, f"log = {log.name}")
        self.call("condor_wait", log.name)
        if log.read_text().count("(return value 0)") != count:
            sys.exit(f"not every job of {command[0]} succeeded")

    def daemons(self, *names: str) -> list[Path]:
        """The /proc folders of roost's own processes, which have the pool's folder as an argument."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_named = not names or (process / "comm").read_text().strip() in names
                if is_named and bytes(self.folder) in (process / "cmdline").read_bytes():
                    found.append(process)
        if not found:
            sys.exit("the pool has no daemon")
        return found


@contextmanager
def started_pool(options: argparse.Namespace, settings: str = "") -> Iterator[Pool]:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.folder) as folder:
        pool = Pool(options.bin.resolve(), Path(folder).resolve(), settings)
        try:
            pool.through_roost(["/bin/true"], 1)
            yield pool
        finally:
            pool.call("roost", "stop")


def parser_for(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--bin", type=Path, default=ROOT / "build/release/bin", help="where the programs are")
    parser.add_argument("--folder", type=Path, default=ROOT / "build",
                        help="a folder on the disk to measure (build); on tmpfs a sync costs nothing")
    return parser


def report(options: argparse.Namespace, figures: Iterator[Figure]) -> int:
    """Prints them as they come, and returns the exit status."""
    if not (options.bin / "roost").exists():
        sys.exit(f"{options.bin} holds no roost. `cmake --build --preset release` builds it.")
    print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.2f}, Linux {os.uname().release}")
    missed = False
    for figure in figures:
        print(str(figure).rstrip(), flush=True)
        missed |= figure.missed()
    return int(missed)
