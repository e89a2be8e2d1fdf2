"""roost doctor, drain and resume, and jobs that run out of memory, in a personal pool."""

import json
import os
import sys

import pytest
from conftest import until

HOG = "import os, time; block = b'x' * (200 << 20); os.path.exists('enough') or time.sleep(600)"


def doctor(pool, status=0, **options):
    return json.loads(pool.run("roost", "doctor", "--json", status=status, **options).stdout)


def start_a_job(pool, lines=""):
    """It runs until there is a file `go`."""
    pool.submit_script("touch started; await go", f"{lines}\nqueue")
    until((pool.dir / "started").exists)


def test_doctor_finds_no_fault_in_a_personal_pool_and_says_what_it_cannot_enforce(pool):
    pool.configure("")
    report = doctor(pool)
    assert report["faults"] == 0
    assert str(pool.home) in report["detected"]["pool"]["finding"]
    assert {topic: check["enforced_by"] for topic, check in report["limits"].items()} == {
        "cgroup": None, "cores": "affinity", "memory": "polling", "swap": "none", "processes": "polling",
        "scratch": "polling", "freezing": "signals", "people": "none", "users": "none"}
    assert "BASE_CGROUP" in report["limits"]["cgroup"]["fix"]
    text = pool.run("roost", "doctor").stdout
    assert "enforced by polling: a job over its request_memory" in text and text.endswith("No faults.\n")


@pytest.mark.parametrize("line, named", [("NUM_CPUS = many", "many"), ("NUM_CPSU = 2", "NUM_CPSU")])
def test_doctor_quotes_a_bad_line_of_the_settings(pool, line, named):
    pool.configure(line + "\n")
    check = doctor(pool, status=1)["health"]["settings"]
    assert check["verdict"] == "fault" and named in check["finding"]
    assert f"{pool.home}/roost.conf" in check["fix"]


def test_doctor_notes_what_may_be_meant(pool):
    pool.configure("NUM_CPUS = 5000\nMEMORY = 1000000000\n")
    pool.run("roost", "run", "--hold", "true")
    others = [pool.write(f"theirs/{name}", "#!/bin/sh\n") for name in ("condor_submit", "qsub")]
    report = doctor(pool, env={"PATH": f"{others[0].parent}:{pool.env['PATH']}"})
    assert "NUM_CPUS and MEMORY" in report["detected"]["capacity"]["fix"]
    assert report["limits"]["cores"]["enforced_by"] == "none"
    assert report["health"]["jobs"]["finding"].startswith("1 job held")
    assert all(str(other) in report["health"]["path"]["finding"] for other in others)
    assert "path" not in doctor(pool)["health"]


def test_a_drain_lets_jobs_finish_starts_no_more_and_outlasts_the_daemon(pool):
    start_a_job(pool, "allowed_job_duration = 7200")
    said = pool.run("roost", "drain", "--reason", "new disk").stdout
    assert "1 job still runs; its time limit ends it by " in said
    assert "(new disk)" in pool.run("roost", "run", "touch", "second").stderr
    assert pool.run("condor_status", "-af", "State", "Activity", "DrainReason").stdout.splitlines() == [
        "Drained Retiring new disk", "Claimed Retiring new disk"]

    waiter = pool.start("roost", "drain", "--wait", "--reason", "new disk")
    assert waiter.stdout.readline().startswith("Draining")
    pool.write("go", "")
    assert waiter.wait() == 0
    assert pool.history("1", "ExitCode") == ["0"]

    pool.run("roost", "stop")
    for command in ("roost status", "roost queue", "roost why", "condor_q -better-analyze"):
        assert "(new disk)" in pool.run(*command.split()).stdout, command
    assert pool.run("condor_status", "-af", "State", "Activity").stdout == "Drained Idle\n"
    assert doctor(pool, status=1)["health"]["drain"]["fix"] == "roost resume"
    assert pool.queue("2", "NumJobStarts") == ["0"]

    assert pool.run("roost", "resume").stdout.startswith("Jobs start again")
    pool.run("roost", "wait", "2")
    assert pool.run("roost", "resume").stdout.startswith("There was no drain")


def test_a_wait_for_a_drain_fails_if_someone_resumes(pool):
    start_a_job(pool)
    waiter = pool.start("roost", "drain", "--wait")
    waiter.stdout.readline()
    assert waiter.stdout.readline() == "1 job still runs, with no time limit.\n"
    pool.run("roost", "resume")
    assert "ended the drain" in waiter.stderr.read() and waiter.wait() == 1


def test_drain_and_resume_refuse_what_is_no_machine(pool):
    assert "no machine 'elsewhere'" in pool.run("roost", "drain", "elsewhere", status=1).stderr
    assert "roost release" in pool.run("roost", "resume", "12", status=1).stderr
    assert json.loads(pool.run("roost", "status", "--json").stdout)["machines"][0]["drain"] is None


def test_status_shows_what_is_reserved(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nRESERVED_CORES = 1\nRESERVED_MEMORY = 1024\n")
    assert "Reserved for people, beside that: 1 core and 1G of memory." in pool.run("roost", "status").stdout


def test_a_job_that_runs_out_of_memory_says_so_everywhere_and_is_released_with_more(pool):
    ran = pool.run("roost", "run", "--wait", "--memory", "64M", sys.executable, "-c", HOG, status=125)
    answers = [pool.run("roost", *words).stdout for words in (["queue"], ["queue", "1"], ["why"], ["show"])]
    for text in [ran.stderr, pool.run("roost", "wait", status=1).stderr, *answers]:
        assert "out of memory: its limit was 64 MiB" in text and "roost release --memory " in text
    assert json.loads(pool.run("roost", "show", "--json").stdout)["out_of_memory"]

    assert "the most is 8G" in pool.run("roost", "release", "--memory", "9G", "1", status=1).stderr
    pool.write("enough", "")
    pool.run("roost", "release", "--memory", "1G", "1")
    pool.run("roost", "wait")
    assert pool.history("1", "RequestMemory", "NumJobStarts") == ["1024 2"]


def test_release_changes_the_requests_of_held_jobs_alone(pool):
    pool.submit_script("true", "requirements = false\nrequest_memory = 100\nqueue 2")
    pool.run("roost", "hold", "1.1")
    pool.run("roost", "release", "--memory", "300M", "--disk", "2M", "1")
    assert pool.queue("1", "RequestMemory", "RequestDisk == 2048") == ["100 false", "300 true"]


def test_show_gives_the_cores_that_the_job_had(pool):
    pool.configure("")
    own_cpus = "import os; print(*sorted(os.sched_getaffinity(0)))"
    had = pool.run("roost", "run", "--wait", sys.executable, "-c", own_cpus).stdout.split()
    assert sorted(json.loads(pool.run("roost", "show", "--json").stdout)["cores"]) == list(map(int, had))
    lines = [line.split(None, 1) for line in pool.run("roost", "show").stdout.splitlines()]
    assert dict(lines)["Cores"].startswith(had[0]) and "written" in dict(lines)["I/O"]


def test_old_output_of_forgotten_sets_is_removed_once_a_day(pool):
    pool.configure("MAX_HISTORY_JOBS = 1\n")
    for _ in range(2):
        pool.run("roost", "run", "--wait", "echo")
    until(lambda: pool.history("ClusterId") == ["2"])
    pool.run("roost", "run", "--hold", "echo")
    (pool.home / "output/notes.out").touch()
    assert (pool.home / "output/1.0.out").exists()
    for old in ("output-pruned", "output/1.0.out", "output/2.0.out", "output/notes.out"):
        os.utime(pool.home / old, (0, 0))
    pool.run("roost", "run", "--hold", "echo")
    assert sorted(os.listdir(pool.home / "output")) == ["1.0.err", "2.0.err", "2.0.out", "notes.out"]


@pytest.mark.parametrize("settings, lines, advice", [
    ("START = TARGET.Blessed =?= true", "", "has to meet START = TARGET.Blessed =?= true"),
    ("MATLAB_LIMIT = 1", "concurrency_limits = matlab:2", "you can raise MATLAB_LIMIT in roost.conf")])
def test_why_gives_advice_where_no_edit_helps(pool, settings, lines, advice):
    pool.configure(settings + "\n")
    pool.submit_script("true", f"{lines}\nqueue")
    assert advice in pool.run("roost", "why").stdout


def test_a_reason_typed_without_its_flag_drains_nothing(pool):
    assert "--reason" in pool.run("roost", "drain", "new", "kernel", status=1).stderr
    pool.run("roost", "run", "--wait", "true")
