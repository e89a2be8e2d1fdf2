"""condor_status and condor_version."""

import json
import re

import pytest
from conftest import until


@pytest.fixture
def busy(pool):
    pool.configure("NUM_CPUS = 16\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n")
    pool.submit_script("await go", "request_cpus = 2\nrequest_memory = 1000\nrequest_gpus = 1\nqueue 3")
    until(lambda: pool.queue("JobStatus") == ["2", "2", "1"])
    return pool


def slots(pool, *words):
    names = pool.run("condor_status", *words, "-af", "Name").stdout.split()
    return [name.partition("@")[0] for name in names]


def test_the_machine_shows_what_is_left_and_each_job_has_a_slot(busy):
    table, rows, sums, _, total = busy.run("condor_status").stdout.split("\n\n")
    assert table.split() == "Name OpSys Arch State Activity LoadAv Mem ActvtyTime".split()
    rows = map(str.split, rows.splitlines())
    assert [(row[0].partition("@")[0], row[3], row[4], row[6]) for row in rows] == [
        ("slot1", "Unclaimed", "Idle", "6192"), ("slot1_1", "Claimed", "Busy", "1000"),
        ("slot1_2", "Claimed", "Busy", "1000")]
    assert sums == "               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle"
    assert total == "         Total     3     0       2         1       0          0      0        0      0\n"


def test_compact_is_a_line_for_the_machine(busy):
    header, row = busy.run("condor_status", "-compact").stdout.split("\n\n")[:2]
    cells = dict(zip(header.split(), row.split(), strict=True))
    assert [cells[name] for name in ("Slots", "Cpus", "Gpus", "TotalGb", "FreCpu")] == [
        "2", "16", "2", "8.00", "12"]


def test_filters_and_order(busy):
    machine = busy.run("condor_status", "-limit", "1", "-af", "Machine").stdout.strip()
    assert slots(busy, "-avail") == ["slot1"]
    assert slots(busy, "-claimed") == slots(busy, "-const", "GPUs > 0") == ["slot1_1", "slot1_2"]
    assert slots(busy, "-sort", "Cpus") == ["slot1_1", "slot1_2", "slot1"]
    assert slots(busy, machine) == ["slot1", "slot1_1", "slot1_2"]
    assert slots(busy, f"slot1_2@{machine}") == ["slot1_2"]
    assert busy.run("condor_status", "-const", "false").stdout == ""
    assert "unknown host" in busy.run("condor_status", "elsewhere", status=1).stderr


def test_slot_ads_name_their_jobs_and_cards(busy):
    parent, *children = json.loads(busy.run("condor_status", "-json").stdout)
    assert (parent["NumDynamicSlots"], parent["ChildCpus"], parent["TotalGPUs"]) == (2, [2, 2], 2)
    assert [(slot["JobId"], slot["AssignedGPUs"]) for slot in children] == [
        ("1.0", "CUDA0"), ("1.1", "CUDA1")]


@pytest.mark.parametrize("view", [
    "-claimed", "-state", "-server", "-gpus", "-schedd", "-submitters", "-total"])
def test_every_view_has_values_and_sums(busy, view):
    out = busy.run("condor_status", view).stdout
    assert "undefined" not in out
    assert re.search(r"^ +Total +[23] ", out.replace("\n", " \n"), re.M)


def test_the_version_reads_as_htcondors(pool):
    version, platform = pool.run("condor_version").stdout.splitlines()
    assert re.fullmatch(r"\$CondorVersion: 25\.\d+\.\d+ \d{4}-\d\d-\d\d BuildID: roost-\S+ \$", version)
    assert re.fullmatch(r"\$CondorPlatform: \w+-\w+ \$", platform)
    assert pool.run("condor_q", "-version").stdout.splitlines() == [version, platform]


def test_the_sums_are_of_the_slots_that_a_limit_leaves(busy):
    assert busy.run("condor_status", "-limit", "2").stdout.splitlines()[-1].split()[:2] == ["Total", "2"]


def test_cards_without_one_name_leave_no_last_cell_empty(busy):
    rows = busy.run("condor_status", "-gpus").stdout.split("\n\n")[1].splitlines()
    assert [row.split()[-1] for row in rows] == ["*"] * 3


def test_htcondors_other_flags_are_taken_or_refused_by_name(busy):
    assert slots(busy, "-natural") == slots(busy)
    for flag in ("-broken", "-target", "-subsystem"):
        assert f"{flag} is not supported" in busy.run("condor_status", flag, status=1).stderr
