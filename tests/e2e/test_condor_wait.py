"""condor_wait and condor_tail, which follow files as they grow."""

import pytest
from conftest import until

TEXTS = {0: "Job submitted from host: <a>", 1: "Job executing on host: <b>", 5: "Job terminated.",
         9: "Job was aborted.", 12: "Job was held."}


def records(*events):
    """A log as an old HTCondor writes it, of (event number, cluster, proc)."""
    return "".join(f"{n:03} ({c:03}.{p:03}.000) 12/25 10:29:22 {TEXTS[n]}\n...\n" for n, c, p in events)


@pytest.mark.parametrize("words, status, last_line", [
    (["a.log"], 1, "Time expired."),
    (["a.log", "1"], 0, "All jobs done."),
    (["a.log", "1.1"], 0, "All jobs done."),
    (["a.log", "2.0.0"], 1, "Time expired."),
    (["-num", "2", "a.log"], 0, "Specifed number of jobs (2) done."),
    (["-num", "3", "a.log"], 1, "Time expired."),
    (["-allevents", "a.log", "1"], 1, "Time expired."),
])
def test_what_counts_as_done(pool, words, status, last_line):
    pool.write("a.log", records((0, 1, 0), (0, 1, 1), (5, 1, 0), (9, 1, 1), (0, 2, 0), (12, 2, 0)))
    assert pool.run("condor_wait", "-wait", "0", *words, status=status).stdout == last_line + "\n"


def test_status_and_echo(pool):
    first = records((0, 1, 0), (1, 1, 0), (5, 1, 0))
    pool.write("a.log", (first + records((0, 2, 0), (9, 2, 0))).replace("\n", "\r\n"))
    assert pool.run("condor_wait", "-status", "a.log").stdout.splitlines() == [
        "1.0.0 submitted", "1.0.0 executing on host <b>", "1.0.0 completed", "2.0.0 submitted",
        "2.0.0 aborted", "All jobs done."]
    assert pool.run("condor_wait", "-echo", "a.log", "1").stdout == first + "All jobs done.\n"


@pytest.mark.parametrize("words, complaint", [
    (["no.log"], "Couldn't open no.log: No such file or directory"),
    (["."], "Not a regular file"),
    ([], "name one log"),
    (["no.log", "first"], "is not a job"),
    (["-num", "0", "no.log"], "at least 1"),
])
def test_bad_arguments(pool, words, complaint):
    assert complaint in pool.run("condor_wait", *words, status=1).stderr


@pytest.mark.parametrize("change", ["append", "replace", "empty"])
def test_another_schedulers_log_is_followed_without_a_pool(pool, change):
    log = pool.write("a.log", records((0, 1, 0)))
    with pool.start("condor_wait", "-status", "-wait", "120", "a.log") as waiter:
        assert waiter.stdout.readline() == "1.0.0 submitted\n"
        if change == "replace":
            log.unlink()
        with log.open("a" if change == "append" else "w") as file:
            file.write(records((5, 1, 0)))
        assert waiter.stdout.read() == "1.0.0 completed\nAll jobs done.\n"
    assert (waiter.returncode, pool.processes()) == (0, [])


def test_the_wait_brings_back_a_daemon_that_crashed(pool):
    pool.submit_script("await go", "request_cpus = 4\nqueue 2")
    pool.kill("roostd")
    with pool.start("condor_wait", "-wait", "120", "job.log") as waiter:
        until(lambda: pool.kill("roostd"))
        pool.write("go", "")
        assert waiter.stdout.read() == "All jobs done.\n"


@pytest.mark.parametrize("transfer", ["NO", "YES"])
def test_tail_shows_a_running_jobs_files(pool, transfer):
    pool.submit_script(f"echo 123456789; echo oops >&2; echo half > part; echo up > {pool.dir}/up; await go",
                       f"output = out\nerror = err\nshould_transfer_files = {transfer}\nqueue")
    until(lambda: pool.read("up"))
    assert pool.run("condor_tail", "1.0").stdout == "123456789\n"
    assert pool.run("condor_tail", "-maxbytes", "3", "1").stdout == "89\n"
    assert pool.run("condor_tail", "-stderr", "1.0").stdout == "oops\n"
    assert pool.run("condor_tail", "-no-stdout", "1.0", "part").stdout == "half\n"


def test_tail_follows_from_before_the_start_to_the_end(pool):
    pool.submit_script("echo one; await go; echo two", "output = out\nhold = true\nqueue")
    assert "not running" in pool.run("condor_tail", "1.0", status=1).stderr
    with pool.start("condor_tail", "-f", "-auto-retry", "1.0") as tail:
        pool.run("condor_release", "1.0")
        assert tail.stdout.readline() == "one\n"
        pool.write("go", "")
        assert tail.stdout.read() == "two\n"
    assert tail.returncode == 0
    assert "no `error =` line" in pool.run("condor_tail", "-stderr", "1.0", status=1).stderr
    assert "No such job: 9.0" in pool.run("condor_tail", "9.0", status=1).stderr
