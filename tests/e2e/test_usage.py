"""`roost usage`, and traces. tests/unit/controller/usage_test.cpp has exact sums, on a simulated clock."""

import contextlib
import csv
import io
import json
import math
import sqlite3
import struct
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import pytest

from cards import Cards
from conftest import until
from dashboard import Dashboard
from terminal import Terminal

CORE_SECONDS = 3
needs_zones = pytest.mark.skipif(not Path("/usr/share/zoneinfo/Australia").exists(),
                                 reason="tzdata is not installed")


def usage(pool, *flags, zone="UTC"):
    return json.loads(pool.run("roost", "usage", "--json", *flags, env={"TZ": zone}).stdout)


def make_up_past(pool, users, first="2025-01-01", last="2026-01-01"):
    """Writes into the store that the first user has had one core all that time, the second two, and so on."""
    pool.run("roost", "status")
    pool.run("roost", "stop")
    start, end = (int(datetime.fromisoformat(day).replace(tzinfo=timezone.utc).timestamp()) // 900
                  for day in (first, last))

    def rows():
        for cores, user in enumerate(users, 1):
            for span in (1, 16, 256):
                for at in range(start // span * span, end, span):
                    columns = [0] * CORE_SECONDS + [(min(at + span, end) - max(at, start)) * 900 * cores]
                    yield at + span, span, user, struct.pack("<BB4d", 0x0a, 32, *columns)

    with contextlib.closing(sqlite3.connect(pool.home / "state/queue.db")) as store, store:
        store.executemany("INSERT INTO usage VALUES(?, ?, ?, ?)", rows())


def test_runs_count_while_live_and_once_after_a_crash_and_outlast_the_history(pool):
    pool.configure("NUM_CPUS = 2\nMEMORY = 4096\nMAX_HISTORY_JOBS = 1\n")
    assert usage(pool) == [] and pool.run("roost", "usage").stdout == ""
    pool.submit_script("until [ -e go ]; do :; done", "request_cpus = 2\nrequest_memory = 1G\nqueue")
    pool.submit_script("exit 1")
    live = until(lambda: [row for row in usage(pool) if row["used_core_hours"] > 0.2 / 3600])[0]
    assert (live["jobs"], live["failed_core_hours"], live["gpu_hours"]) == (1, 0, 0)
    pool.kill("roostd")
    pool.write("go", "")
    pool.run("roost", "wait", status=1)
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "stop")

    (row,) = usage(pool)
    assert len(pool.history("ClusterId")) == 1
    assert (row["jobs"], row["runs"], row["period"]) == (3, 3, None)
    assert row["core_hours"] > live["core_hours"] > 0
    assert row["used_core_hours"] + row["wasted_core_hours"] == pytest.approx(row["core_hours"], rel=0.1)
    assert row["wasted_core_hours"] > 0.45 * live["core_hours"] and row["failed_core_hours"] > 0
    assert row["memory_gib_hours"] > row["wasted_memory_gib_hours"] > 0
    assert row["longest_wait_seconds"] > row["mean_wait_seconds"] > 0

    (line,) = csv.DictReader(io.StringIO(pool.run("roost", "usage", "--csv", env={"TZ": "UTC"}).stdout))
    assert list(line) == list(row)
    for name in list(row)[4:]:
        assert float(line[name]) == row[name] and "e" not in line[name]
    assert sum(hour["core_hours"] for hour in usage(pool, "--by", "hour")) == pytest.approx(row["core_hours"])
    assert usage(pool, "--until", "yesterday") == []


def test_the_whole_ledger_is_in_a_backup_and_in_the_metrics(pool):
    make_up_past(pool, [b"ada"], "2020-03-01", "2020-03-02")
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "backup", "pool.bak")
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "restore", "pool.bak")
    rows = usage(pool, "--since", "2020", "--by", "year")
    assert (rows[0]["core_hours"], [row["jobs"] for row in rows]) == (24, [0, 1])
    with Dashboard(pool) as web:
        assert web.metrics()['roost_user_booked_cpu_seconds_total{user="ada"}'] == 24 * 3600
        assert web.items("/usage?by=user&since=2020&user=ada")[0]["core_hours"] == 24


def test_a_share_of_a_card_counts_as_that_share(pool):
    Cards(pool).add(memory=16384, reserved=0)
    pool.submit_script("./on-card $$ 1000 10; await go", "request_gpu_memory = 4G\nqueue")
    (row,) = until(lambda: [row for row in usage(pool) if row["used_gpu_hours"] > 0])
    assert row["gpu_hours"] == pytest.approx(row["core_hours"] / 4, rel=0.05)
    assert row["used_gpu_hours"] + row["wasted_gpu_hours"] == pytest.approx(row["gpu_hours"])


def test_a_trace_follows_a_job_up_and_down_and_outlasts_a_stop(pool):
    Cards(pool).add()
    pool.write("phases", """#!/usr/bin/python3
import os, time
os.system(f"./on-card {os.getpid()} 2000 50")
held = b"x" * (200 << 20)
while not os.path.exists("rest"):
    pass
del held
while not os.path.exists("go"):
    time.sleep(0.2)
""")
    pool.submit("executable = phases\nrequest_gpus = 1\nrequest_memory = 1G\nlog = job.log\nqueue")

    def is_busy(sample):
        return sample["memory"] > 100 << 20 and sample["cpus"] > 0.05 and sample["gpu_memory"] == 2000 << 20

    def is_resting(sample):
        return 0 < sample["memory"] < 100 << 20 and sample["cpus"] < 0.05 and sample["gpus"] > 0.4

    with Dashboard(pool) as web:
        until(lambda: any(map(is_busy, web.get("/jobs/1.0/trace")["samples"])))
        pool.write("rest", "")
        until(lambda: is_resting(web.get("/jobs/1.0/trace")["samples"][-1]))
    pool.run("roost", "stop")
    pool.write("go", "")
    pool.run("roost", "wait")
    with Dashboard(pool) as web:
        trace = web.get("/jobs/1.0/trace")
    assert not trace["is_live"] and any(map(is_busy, trace["samples"]))
    assert trace["samples"][-1]["memory"] < 100 << 20


@needs_zones
def test_periods_follow_the_local_calendar(pool):
    make_up_past(pool, [b"ada"])

    def hours(zone, by, since, before):
        rows = usage(pool, "--by", by, "--since", since, "--until", before, zone=zone)
        return {row["period"]: row["core_hours"] for row in rows}

    for zone, odd_days in {"Europe/Berlin": {"2025-03-30": 23, "2025-10-26": 25},
                           "America/Santiago": {"2025-04-05": 25, "2025-09-07": 23},  # At midnight.
                           "America/Havana": {"2025-03-09": 23, "2025-11-02": 25},
                           "Australia/Lord_Howe": {"2025-04-06": 24.5, "2025-10-05": 23.5},
                           "Asia/Kathmandu": {}}.items():
        days = hours(zone, "day", "2025-02", "2025-12")
        assert len(days) == 303 and {day: length for day, length in days.items() if length != 24} == odd_days
        for day, length in odd_days.items():
            each_hour = hours(zone, "hour", day, str(date.fromisoformat(day) + timedelta(1)))
            assert sum(each_hour.values()) == length and len(each_hour) == math.ceil(length)
    assert list(hours("Asia/Kathmandu", "hour", "2025-02", "2025-04").values()) == [1] * 59 * 24  # Two pages.
    assert hours("Europe/Berlin", "hour", "2025-10-26T01:40", "2025-10-26 03:01") == {
        "2025-10-26T01:00": 0.5, "2025-10-26T02:00+0200": 1, "2025-10-26T02:00+0100": 1,
        "2025-10-26T03:00": 0.25}
    assert hours("Asia/Kolkata", "year", "1900", "2100") == {"2025": 8754.5, "2026": 5.5}
    assert hours("UTC", "week", "2025-12-20", "2026-02") == {"2025-W51": 48, "2025-W52": 168, "2026-W01": 72}
    assert hours("America/New_York", "month", "2025-02", "2025-04") == {"2025-02": 672, "2025-03": 743}
    (row,) = usage(pool, "--since", "2025-06-01T12:00:00.123456+05:30", "--until", "2025-06-01T12:00:00Z")
    assert (row["from"], row["until"]) == ("2025-06-01T06:30:00Z", "2025-06-01T12:00:00Z")
    assert len(usage(pool, "--by", "month", "--until", "2026")) == 12


def test_names_stay_text_in_a_spreadsheet_and_on_a_terminal(pool):
    names = ["=1+1", "+a", "-a", "@SUM(A1)", "\t=a", " =a", "＝a", 'a",=b', "a;=b", "a\n=b", "a\x1b[2J"]
    make_up_past(pool, [name.encode() for name in names], "2025-03-01", "2025-03-02")
    assert sorted(row["user"] for row in usage(pool, "--since", "2025")) == sorted(names)
    text = pool.run("roost", "usage", "--since", "2025", "--csv").stdout
    for delimiter in ",;":
        lines = list(csv.reader(io.StringIO(text), delimiter=delimiter))
        assert len(lines) == len(names) + 1
        assert [cell for line in lines for cell in line if cell.lstrip().startswith(tuple("=+-@＝"))] == []
    assert {"'=1+1", 'a",=b', r"a\n=b"} < {line["user"] for line in csv.DictReader(io.StringIO(text))}
    assert [row["core_hours"] for row in usage(pool, "--since", "2025", "--user", "+a")] == [48]

    with Terminal(pool) as terminal:
        terminal.enter("roost usage --since 2025 --by year")
        terminal.expect(r"2025 +a\\x1b\[2J +0 +264\.00 [\s\S]* total +0 +1584\.00 ")
        assert terminal.status() == 0


def test_mistakes_are_named(pool):
    for flags, said in {"--by fortnight": "--by takes hour, day", "--since 2025-02-30": "--since takes",
                        "--until 7": "--until takes a time", "--since 2025-03-01T25:00": "--since takes",
                        "--since today --until yesterday": "is not before the end",
                        "--by hour --since 99999999w": "over 10000 periods", "--json --csv": "--csv",
                        "--user nobody-at-all": "there is no user", "--from 2025": "--since"}.items():
        result = pool.run("roost", "usage", *flags.split(), status=1)
        assert said in result.stderr and result.stdout == ""
