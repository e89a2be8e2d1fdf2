"""`roost report`, the hint that ends `roost wait`, and the flags for what they advise."""

import json
import re

from conftest import until
from test_roost_commands import Terminal

MIB = 1 << 20
# Takes as many MiB as its argument says, and with a second one waits for that file.
EAT = """#!/usr/bin/python3 -S
import os, sys, time
food = b"x" * (int(sys.argv[1]) << 20)
while sys.argv[2:] and not os.path.exists(sys.argv[2]):
    time.sleep(0.02)
"""


def report(pool, *ids):
    return json.loads(pool.run("roost", "report", "--json", *ids).stdout)


def pasted(text):
    return "\n".join(re.findall(r"^\w+ = \w+$", text, re.M))


def test_3d_a_first_sweep_tells_what_to_request_and_then_more_jobs_fit(pool):
    pool.write("eat", EAT)
    pool.submit("executable = eat\narguments = 60\nrequest_memory = 6G\nqueue 3")
    hint = pool.run("roost", "wait").stderr.splitlines()[-1]
    assert re.search(r"set 1 asked for 6G of memory and used at most \d\d[.\d]*M; `roost report 1`", hint)

    text = pool.run("roost", "report").stdout
    assert re.search(r"^memory +6G( +\d\d[.\d]*M){4}$", text, re.M)
    assert re.search(r"^Peak memory, by jobs\n.*\[#+-*\] \d$", text, re.M)
    assert "roost run" not in text

    pool.submit(f"executable = eat\narguments = 60 go\n{pasted(text)}\nqueue 4")
    until(lambda: pool.queue("JobStatus") == ["2"] * 4)
    pool.write("go", "")
    assert "hint" not in pool.run("roost", "wait").stderr


def test_one_hungry_job_in_ten_gets_lines_under_which_all_succeed(pool):
    pool.write("eat", EAT)
    sweep = "executable = eat\narguments = $(size) go\n{}\nqueue size in " + "20 " * 9 + "250"
    pool.write("go", "")
    pool.submit(sweep.format("request_memory = 512M"))
    assert "hint" not in pool.run("roost", "wait").stderr
    found = report(pool)
    assert [bar["jobs"] for bar in found["resources"]["memory"]["histogram"] if bar["jobs"]] == [9, 1]
    assert [line.split()[0] for line in found["lines"]] == [
        "request_cpus", "request_memory", "retry_request_memory"]

    pool.submit(sweep.format("\n".join(found["lines"])))
    pool.run("roost", "wait")


def test_a_running_job_counts_and_its_flags_can_be_pasted(pool):
    pool.write("eat", EAT)
    pool.run("roost", "run", "--memory", "1G", "--time", "1h", "./eat", 60, "go")
    until(lambda: (report(pool)["resources"]["memory"]["used"] or {}).get("most", 0) > 60 * MIB)
    found = report(pool, "1.0")
    assert found["resources"]["memory"]["requested"] == {"least": 1024 * MIB, "most": 1024 * MIB}
    assert found["resources"]["time"]["requested"]["most"] == 3600
    assert found["resources"]["threads"]["used"]["most"] == 1
    assert any("may need more" in note for note in found["notes"])

    flags = pool.run("roost", "report").stdout.splitlines()[-1]
    assert flags == " ".join(found["flags"])
    pool.run("roost", "run", *flags.split(), "--wait", "./eat", 60)
    narrow = Terminal(pool, "report", "1", columns=40, env={"NO_COLOR": "1"}).finish()
    assert max(map(len, narrow.splitlines())) <= 40


def test_a_job_that_ran_out_of_memory_gives_a_lower_bound_and_can_go_on_with_auto(pool):
    pool.write("eat", EAT)
    pool.run("roost", "run", "--memory", "32M", "./eat", 60, "go")
    assert "hint" not in pool.run("roost", "wait", status=1).stderr
    text = pool.run("roost", "report").stdout
    assert re.search(r"^memory +32M .* or more$", text, re.M) and "only a lower bound" in text
    to_try = re.search(r"--memory (\d+)M", pool.run("roost", "why").stdout)[1]
    assert "Provisional" in text and f"request_memory = {to_try}M" in text

    pool.write("go", "")
    pool.run("roost", "release", "--memory", "auto", "1")
    pool.run("roost", "wait", "1")
    assert "request_memory = auto" in report(pool)["lines"]


def test_an_auto_job_that_passed_the_whole_pool_is_not_simply_released(pool):
    pool.configure("MEMORY = 150\n")
    pool.write("eat", EAT)
    pool.run("roost", "run", "--memory", "auto", "./eat", 200, "go")
    pool.run("roost", "wait", status=1)
    assert re.search(r"^memory +auto .* or more$", pool.run("roost", "report").stdout, re.M)
    assert "roost release" not in pool.run("roost", "why").stdout


def test_an_auto_job_shows_its_booking(pool):
    pool.run("roost", "run", "--memory", "auto", "sleep", "600")
    until(lambda: pool.queue("JobStatus") == ["2"])
    text = pool.run("roost", "show").stdout
    assert "memory auto" in text and re.search(r"Booked +[.\d]+[MG] of memory", text)
    assert re.search(r"running .* auto +sleep", pool.run("roost", "queue", "1").stdout)
    job = json.loads(pool.run("roost", "show", "--json").stdout)
    assert job["auto_memory"] and job["booked"]["memory"] >= 128 * MIB


def test_jobs_of_a_new_program_say_that_they_wait_to_learn(pool):
    pool.configure("NUM_CPUS = 32\nMEMORY = 65536\n")
    pool.run("roost", "run", "--memory", "auto", "--range", "601..632", "sleep")
    # Unless the machine is so slow that the first have already run for long enough.
    text = pool.run("roost", "why", "1.31").stdout
    assert "a new program runs" in text and "once one has ended" in text or "is running on" in text


def test_with_nothing_to_measure_it_says_so(pool):
    assert "no jobs" in pool.run("roost", "report", status=1).stderr
    pool.run("roost", "run", "--hold", "--range", "1..5000", "true")
    assert "No job has run yet" in pool.run("roost", "report").stdout
    assert report(pool)["lines"] == []


def test_the_hint_changes_no_status_or_json_and_spares_defaults(pool):
    pool.run("roost", "run", "true")
    assert "hint" not in pool.run("roost", "wait").stderr
    pool.run("roost", "run", "--memory", "4G", "--each", "true", "true", "false", "--", "env")
    assert "hint: set 2 asked for 4G" in pool.run("roost", "wait", "2", status=1).stderr
    result = pool.run("roost", "wait", "--json", "2", status=1)
    assert result.stderr == "" and json.loads(result.stdout)["job_count"] == 3


def test_in_a_static_slot_the_request_is_not_the_slot(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nSLOT_TYPE_1 = cpus=2\nNUM_SLOTS_TYPE_1 = 2\n")
    pool.run("roost", "run", "--memory", "100M", "true")
    assert "hint" not in pool.run("roost", "wait").stderr
    assert report(pool)["resources"]["memory"]["requested"]["most"] == 100 * MIB
