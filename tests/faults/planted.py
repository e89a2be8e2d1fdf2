"""Faults for each suite of scripts/check-faults, which `plant` shows it to catch."""

from typing import NamedTuple


class Fault(NamedTuple):
    suite: str
    story: str
    file: str
    sound: str
    broken: str
    symptom: str  # What the suite says when it catches this.


FAULTS = [
    Fault("kills", "a new controller is not told of the starts that no commit has",
          "src/daemon/keeper_link.cpp", "report.mutable_warrants()->swap(*heard.mutable_warrants());", "",
          "FAILED tests/faults/test_kills.py"),
    Fault("kills", "what a killed supervisor leaves behind runs on",
          "src/keeper/runs.cpp",
          "kill_strays();\n  if ((record.boot_id() == host_.boot_id", "false;\n  if ((false",
          "AssertionError: a job ran twice at once"),
    Fault("disk", "a commit is not synced",
          "src/store/store.cpp", "WAL; PRAGMA synchronous = FULL", "WAL; PRAGMA synchronous = NORMAL",
          "[  FAILED  ] DiskFaults"),
    Fault("damage", "a write-ahead log that is none is taken for an empty one",
          "src/store/store.cpp", "if (!log_magic.starts_with(start)", "if (log_magic.empty()",
          "FAILED tests/faults/test_damage.py"),
    Fault("simulation", "a silent node's jobs are given up before their lease is over",
          "src/controller/leases.cpp", "+ lease + margin_of(lease)", "+ lease / 2",
          "[  FAILED  ] ClusterSimulation"),
    Fault("limits", "`if` may be nested without end",
          "src/macro/conditional.cpp", "open_.size() == max_if_depth", "open_.size() == ~max_if_depth",
          "FAILED tests/faults/test_stated_limits.py"),
    Fault("releases", "a member of the JSON is renamed",
          "src/cli/reports.cpp", '{"run_seconds", seconds(', '{"runtime", seconds(',
          "FAILED tests/releases"),
    Fault("threads", "a batch is handed to the committer's thread without the lock",
          "src/daemon/committer.cpp", "const std::lock_guard lock{mutex_};\n    next_ =", "next_ =",
          "ThreadSanitizer: data race"),
    Fault("fuzz", "a line of an event log is read past its end",
          "src/eventlog/reader.cpp", "end == std::string_view::npos || !line.sub", "!line.sub",
          "event-log      FAILED"),
]
