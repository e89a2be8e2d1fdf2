"""What users' event logs hold, and when."""

import os
import re
from datetime import datetime

import pytest
from conftest import until

RECORD = re.compile(r"(\d{3}) \((\d{3,})\.(\d{3,})\.000\) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) "
                    r"(\S.*\n(?:\s.*\n)*?)\.\.\.\n")


def records(pool, number, log="job.log"):
    """The text of each record with that number. The log must hold whole records and nothing else."""
    text = pool.read(log)
    assert RECORD.sub("", text) == ""
    return [match[5] for match in RECORD.finditer(text) if match[1] == number]


def events(pool, job="1.0", log="job.log"):
    """Leaves out the reports of memory use, whose number depends on how long a job takes."""
    return pool.events(job, log).replace(" 006", "")


def await_event(pool, number):
    until(lambda: number in events(pool))


def test_a_job_is_submitted_runs_and_ends(pool):
    began = datetime.now().replace(microsecond=0)
    pool.submit_script("exit 3", "request_cpus = 2\nrequest_memory = 100\nqueue")
    pool.wait()
    assert events(pool) == "000 001 005"
    assert re.search(r"SlotName: slot1_\d+@.*\tCpus = 2\n.*\tMemory = 100\n", records(pool, "001")[0], re.S)
    [ended] = records(pool, "005")
    assert ended.startswith("Job terminated.\n\t(1) Normal termination (return value 3)\n")
    assert re.search(r"Memory \(MB\) +: +\d+ +100 +100", ended)
    stamps = [datetime.fromisoformat(match[4]) for match in RECORD.finditer(pool.read("job.log"))]
    assert [began, *stamps] == sorted([began, *stamps]) and stamps[-1] <= datetime.now()


def test_a_signal_is_an_abnormal_termination(pool):
    pool.submit_script("kill -9 $$")
    pool.wait()
    assert "(0) Abnormal termination (signal 9)" in records(pool, "005")[0]


def test_each_retry_is_an_eviction_and_a_new_start(pool):
    pool.submit_script("exit 3", "max_retries = 2\nqueue")
    pool.wait()
    assert events(pool) == "000 001 004 001 004 001 005"
    assert all("was requeued" in text and "(return value 3)" in text for text in records(pool, "004"))


def test_what_users_do_to_a_running_job_is_logged_with_its_reason(pool):
    pool.submit_script("await never")
    await_event(pool, "001")
    for command, logged in [(["condor_suspend"], "010"), (["condor_continue"], "011"),
                            (["condor_hold", "-reason", "wrong input"], "012"),
                            (["condor_release"], "013 001"), (["condor_rm"], "009")]:
        pool.run(*command, "1.0")
        await_event(pool, logged)
    assert events(pool) == "000 001 010 011 004 012 013 001 004 009"
    assert re.fullmatch(r"Job was held.\n\twrong input \(by user .+\)\n\tCode 1 Subcode 0\n",
                        records(pool, "012")[0])
    assert "via condor_release" in records(pool, "013")[0] and "via condor_rm" in records(pool, "009")[0]


def test_a_program_that_cannot_start_says_why(pool):
    pool.submit_script("true", "hold = true\nqueue")
    (pool.dir / "script0.sh").unlink()
    pool.run("condor_release", "1.0")
    await_event(pool, "012")
    assert events(pool).endswith("021 004 012")
    assert re.search(r"script0.sh.*No such file.*\n\tCode 6 Subcode 2\n", records(pool, "012")[0])


def test_a_reason_cannot_forge_a_record(pool):
    pool.submit_script("true", "requirements = false\nqueue")
    reason = "x\n...\n005 (001.000.000) 2026-01-01 00:00:00 Job terminated.\n..."
    pool.run("condor_hold", "-reason", reason, "1")
    await_event(pool, "012")
    assert events(pool) == "000 012"
    assert len(records(pool, "012")) == 1


def test_every_job_is_in_the_log_when_submit_returns(pool):
    pool.submit_script("true", "hold = true\nqueue 12345")
    assert len(records(pool, "000")) == 12345
    assert events(pool, "1.12344") == "000"


def test_a_relative_log_is_in_each_jobs_own_folder(pool):
    for i in range(3):
        (pool.dir / f"run{i}").mkdir()
    pool.submit_script("true", "initialdir = run$(Process)\nqueue 3")
    for i in range(3):
        pool.wait(f"run{i}/job.log")
        logged = [events(pool, f"1.{proc}", f"run{i}/job.log") for proc in range(3)]
        assert logged == ["000 001 005" if proc == i else "" for proc in range(3)]


def test_sets_share_a_log_under_any_name_and_keep_what_it_held(pool):
    earlier = "009 (900.000.000) 2026-01-01 00:00:00 Job was aborted.\n...\n"
    pool.write("job.log", earlier)
    (pool.dir / "alias.log").symlink_to("job.log")
    pool.submit_script("true", "queue 30")
    pool.submit_script("true", "log = alias.log\nqueue 30")
    pool.wait()
    assert pool.read("job.log").startswith(earlier)
    assert len(records(pool, "005")) == 60
    assert {events(pool, f"{cluster}.{proc}") for cluster in (1, 2) for proc in range(30)} == {"000 001 005"}


def test_a_log_is_made_under_the_submitters_umask(pool):
    pool.run("condor_q", umask=0o077)
    pool.submit_script("true", umask=0o002)
    assert (pool.dir / "job.log").stat().st_mode & 0o777 == 0o664


def test_a_log_that_was_moved_away_is_begun_anew(pool):
    pool.submit_script("await go")
    await_event(pool, "001")
    (pool.dir / "job.log").rename(pool.dir / "old.log")
    pool.write("go", "")
    await_event(pool, "005")
    assert (events(pool, log="old.log"), pool.events("1.0").split()[-1]) == ("000 001", "005")


@pytest.mark.parametrize("mishap", ["folder removed", "pipe without a reader", "disk full"])
def test_a_log_that_cannot_be_written_holds_up_no_job_and_no_other_log(pool, mishap):
    log = pool.dir / "logs/bad.log"
    log.parent.mkdir()
    pool.submit_script("true", "log = logs/bad.log\nhold = true\nqueue")
    log.unlink()
    {"folder removed": log.parent.rmdir, "pipe without a reader": lambda: os.mkfifo(log),
     "disk full": lambda: log.symlink_to("/dev/full")}[mishap]()
    pool.run("condor_release", "1.0")
    pool.submit_script("true")
    pool.wait()
    until(lambda: pool.history("ExitCode") == ["0", "0"])
    until(lambda: any("bad.log" in path.read_text() for path in pool.home.rglob("*.log")))


@pytest.mark.parametrize("victims", ["roostd", "roost-worker", "roostd roost-worker"])
def test_each_event_appears_once_whoever_is_killed(pool, victims):
    """Jobs end in waves, and the kill comes as each wave's first record appears."""
    waves, width = 4, 10
    pool.submit_script('await "wave$(($1 / 10))"', f"arguments = $(Process)\nqueue {waves * width}")
    for wave in range(waves):
        pool.write(f"wave{wave}", "")
        until(lambda: pool.read("job.log").count("Job terminated.") > wave * width)
        pool.kill(*victims.split())
        pool.run("condor_q")
    pool.wait()
    assert len(records(pool, "005")) == waves * width
    assert {events(pool, f"1.{proc}") for proc in range(waves * width)} == {"000 001 005"}
