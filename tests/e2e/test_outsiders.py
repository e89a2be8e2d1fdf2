"""Processes outside the queue. The machine has others beside those that these tests start."""

import json
import os
import subprocess

import pytest
from conftest import until

SPIN = "while :; do :; done"
HOARD = "import sys; hoard = b'x' * ({} << 20); print(flush=True); sys.stdin.read()"


@pytest.fixture
def outside(pool):
    """Starts a process, and ends it after the test."""
    pool.configure("NUM_CPUS = 4\nOUTSIDER_GRACE = 1\n")
    yield pool.start
    for process in pool.started:
        process.kill()
        process.wait()


def machine(pool):
    return json.loads(pool.run("roost", "status", "--json").stdout)["machines"][0]


def seen(pool):
    return until(lambda: machine(pool)["outside"])


def listed(pool):
    return {process["pid"]: process for process in seen(pool)["processes"] if process["is_past_grace"]}


def test_story_1f_status_names_who_breaks_the_rule_and_no_job(pool, outside):
    pool.submit_script(f"echo $$ >pid; {SPIN}")
    job = int(until(lambda: pool.read("pid")))
    spinner, sleeper = outside("sh", "-c", SPIN), outside("sleep", "1000")
    found = until(lambda: (found := listed(pool)).get(spinner.pid) and found)
    assert found[spinner.pid]["program"] == "sh"
    assert found[spinner.pid]["next_time"].endswith(f"-- sh -c '{SPIN}'")
    assert job not in found and sleeper.pid not in found
    assert spinner.poll() is None and os.getpriority(os.PRIO_PROCESS, spinner.pid) == os.nice(0)

    spinner.kill()
    spinner.wait()
    until(lambda: spinner.pid not in listed(pool))


def test_short_lived_children_count_as_their_parent(pool, outside):
    loop = outside("sh", "-c", "while :; do sh -c 'i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done'; done")
    until(lambda: any(process["pid"] == loop.pid and process["cpus"] >= 0.05
                      for process in seen(pool)["processes"]))


def test_outside_memory_keeps_a_job_waiting_unless_the_setting_says_not_to_count_it(pool, outside):
    total = machine(pool)["resources"]["memory"]["total"] >> 20
    slack = min(total // 20, 2048)
    hoarder = outside("/usr/bin/python3", "-c", HOARD.format(slack + 400), stdin=subprocess.PIPE)
    hoarder.stdout.readline()
    until(lambda: seen(pool)["cost"]["memory"] >= 200 << 20)
    job = pool.submit_script("true", f"request_memory = {total - 100}\nqueue")
    until(lambda: "outside the queue" in " ".join(pool.run("roost", "why", job).stdout.split()))

    pool.configure("COUNT_OUTSIDERS = false\n")
    pool.run("roost", "reconfigure")
    pool.wait()
    assert (seen(pool)["cpus"], seen(pool)["memory"]) == (0, 0)


def test_a_submit_says_when_outside_use_keeps_its_job_waiting(pool, outside):
    pool.configure("OUTSIDER_GRACE = 3600\n")
    cores = machine(pool)["resources"]["cpus"]["total"]
    pool.run("roost", "run", "sleep", "600")  # A busy pool is looked at often.
    for _ in range(2):
        outside("sh", "-c", SPIN)
    until(lambda: seen(pool)["cost"]["cpus"] > 0)
    assert seen(pool)["cpus"] <= os.cpu_count()
    pool.run("roost", "cancel", "1")
    said = until(lambda: pool.run("roost", "run", "--cpus", cores, "true").stderr)
    assert said.startswith("note: ") and "that stops delaying it in" in said and said.count("\n") == 1
    gang = f"universe = parallel\nexecutable = /bin/true\nmachine_count = {max(cores, 2)}\nqueue"
    until(lambda: "outside the queue" in pool.run("condor_submit", pool.write("gang.sub", gang)).stderr)


def test_outside_cpu_use_only_delays_a_job_that_needs_the_whole_machine(pool, outside):
    pool.configure("OUTSIDER_GRACE = 1\n")
    cores = machine(pool)["resources"]["cpus"]["total"]
    spinner = outside("sh", "-c", SPIN)
    until(lambda: spinner.pid in listed(pool))
    pool.run("roost", "run", "--cpus", cores, "--wait", "--", "true")
    assert spinner.poll() is None
