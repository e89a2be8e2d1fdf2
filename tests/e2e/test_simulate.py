import csv
import gzip
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

KTH = Path(__file__).resolve().parents[3] / "shared" / "traces" / "KTH-SP2.swf.gz"
HEADER = "job,submit,start,end,cpus\n"


def job(number, submit, run, cpus, limit=-1, user=1, used_cpus=-1, memory=-1):
    return f"{number} {submit} -1 {run} {used_cpus} -1 -1 {cpus} {limit} {memory} 1 {user}{' -1' * 6}\n"


# 30 fits beside 10 and is gone before 20 can start. 40 would not be.
LOG = ("; MaxProcs: 4\n" + job(10, 0, 100, 3, 100) + job(20, 1, 50, 4, 50, user=2)
       + job(30, 2, 20, 1, 60, user=3) + job(40, 3, 10, 1, 500, user=4))
EASY = HEADER + "10,0,0,100,3\n20,1,100,150,4\n30,2,2,22,1\n40,3,150,160,1\n"


def simulate(pool, *words, **options):
    return pool.run("roost", "simulate", *words, **options)


def schedule(pool, log, *words):
    pool.write("log", log)
    simulate(pool, "log", "--jobs-csv", "jobs.csv", *words)
    return pool.read("jobs.csv")


def summary(pool, *words):
    return json.loads(simulate(pool, "--json", *words).stdout)


def test_easy_backfills_only_what_cannot_delay_the_first_job(pool):
    assert schedule(pool, LOG, "--policy", "easy") == EASY
    assert not (pool.home / "state").exists()


@pytest.mark.parametrize("limit", [3600, 36000, -1])
def test_narrow_jobs_that_overstate_their_time_do_not_put_off_a_wide_one(pool, limit):
    stream = "".join(job(number + 1, number * 50, 100, 1, limit) for number in range(100))
    rows = schedule(pool, stream + job(999, 1005, 100, 8, 100, user=2), "--cpus", 8)
    assert "999,1005,1100,1200,8" in rows.split()


def test_a_long_job_is_not_let_in_on_a_guess_about_another(pool):
    log = job(1, 0, 100, 4) + job(2, 1, 100, 8, user=2) + job(3, 2, 3000, 4, 3000, user=3)
    assert "2,1,100,200,8" in schedule(pool, log, "--cpus", 8).split()


def test_fcfs_lets_nothing_overtake(pool):
    assert schedule(pool, LOG, "--policy", "fcfs") == EASY.replace("30,2,2,22", "30,2,150,170")


def test_the_summary(pool):
    pool.write("log", LOG)
    figures = summary(pool, "log", "--policy", "easy")
    assert figures["all"]["mean_bounded_slowdown"] == pytest.approx((1 + 149 / 50 + 1 + 157 / 10) / 4)
    assert figures["all"]["worst_wait_seconds"] == 147
    assert figures["cpu_use"] == pytest.approx(530 / 640)
    assert [user["user"] for user in figures["users"]] == ["1", "2", "3", "4"]
    assert "147 s (2m27s)" in simulate(pool, "log", "--policy", "easy").stdout


def test_jobs_are_dropped_and_cut_by_the_published_method(pool):
    log = (job(1, 0, 0, 1) + job(2, 0, -1, 1) + job(3, 0, 5, -1) + job(4, 0, 5, 9) + job(5, -1, 5, 1)
           + job(6, 0, 99, -1, limit=30, used_cpus=2) + job(7, 0.5, 1.25, 1, used_cpus=8))
    assert schedule(pool, log, "--cpus", "8") == HEADER + "6,0,0,30,2\n7,0.5,0.5,1.75,1\n"
    assert summary(pool, "log", "--cpus", "8")["dropped"] == {
        "no run time": 2, "no CPU count": 1, "no submit time": 1, "too large for any node": 1}


def test_a_run_time_is_not_seen_before_the_job_ends(pool):
    def starts(first_runs_for):
        log = job(1, 0, first_runs_for, 3) + "".join(
            job(n, 10 * n, 30 * (n % 7 + 1), n % 4 + 1, user=n % 3) for n in range(2, 60))
        rows = csv.DictReader(schedule(pool, log, "--cpus", "4").splitlines())
        return {row["job"]: row["start"] for row in rows if float(row["start"]) < 700}
    assert len(starts(700)) > 2
    assert starts(700) == starts(70000)


@pytest.mark.parametrize("saved", [
    gzip.compress(LOG.encode()),
    gzip.compress(LOG[:70].encode()) + gzip.compress(LOG[70:].encode()),
    "\ufeff" + LOG.replace("\n", "\r\n"),
    LOG.replace("\n", "\r"),
    LOG.replace(" ", "\t").replace("\n", " ; a remark\n\n"),
    LOG.replace(" 100 ", " 100.00 ").replace(" -1 ", " -1.0 "),
    "".join(reversed(LOG.splitlines(keepends=True))),
    LOG.replace(" -1" * 6, "").rstrip(),
    LOG.replace("MaxProcs", "MaxNodes"),
], ids="gzip two-gzips windows old-mac tabs decimals unsorted short max-nodes".split())
def test_a_log_as_it_really_comes(pool, saved):
    assert schedule(pool, saved, "--policy", "easy") == EASY


def test_standard_input_and_output(pool):
    result = simulate(pool, "-", "--policy=easy", "--jobs-csv", "-", stdin=LOG)
    assert result.stdout == EASY
    assert "4 kept, 0 dropped" in result.stderr


@pytest.mark.parametrize("saved, message", [
    (gzip.compress(LOG.encode())[:-4], "log:6: the gzip data is cut short"),
    (gzip.compress(LOG.encode())[:-8] + b"12345678", "the gzip data is damaged"),
    (LOG + "50 4 -1 10 1", "log:6: the file is cut short"),
    (LOG + job(50, 4, "nan", 1), "log:6: field 4, the run time, must be a number"),
    (LOG + job(50, "1e30", 1, 1), "log:6: field 2"),
    (LOG.replace(" ", ","), "log:2: a job is 18 numbers"),
    (LOG.replace(" ", "\u00a0"), "no-break space"),
    (LOG.encode("utf-16"), "log:1: this is not plain or gzipped text"),
    (gzip.compress(b"1" * 10**6), "log:1: the line is longer than"),
    ("; nothing\n", "there is no job in `log`"),
    (job(1, 0, 1, 1), "give --cpus"),
], ids="cut-gzip bad-gzip cut nan huge commas no-break utf-16 long-line empty no-size".split())
def test_a_bad_log_is_refused_and_leaves_no_csv(pool, saved, message):
    pool.write("log", saved)
    assert message in simulate(pool, "log", "--jobs-csv", "jobs.csv", status=1).stderr
    assert not (pool.dir / "jobs.csv").exists()


@pytest.mark.parametrize("words, message", [
    (["--policy", "sjf"], "fcfs, easy or default"),
    (["--cpus", "0"], "a whole number from 1"),
    (["--polcy", "easy"], "did you mean `--policy`"),
    (["--history"], "name one log"),
    (["--jobs-csv", "./log"], "would overwrite `log`"),
    (["--svg", "absent/use.svg"], "No such file"),
    (["--config", "absent.conf"], "No such file"),
    (["--cpus", "4", "--node", "n"], "do not go together"),
    (["--node", "n cpu=4"], "did you mean `cpus`"),
    (["--node", "n memory=64"], "with a unit"),
    (["--node", "n[1-99999999]"], "10000 nodes at most"),
    (["--node", f"{'n' * 60_000}[1-9999]"], "64 characters at most"),
    (["--node", "n[3-1]"], "backwards; write `1-3`"),
    (["--node", "n[1-2]", "--node", "N2"], "two nodes named"),
    (["--nodes", "log"], "log:1: "),
])
def test_a_bad_command_line(pool, words, message):
    pool.write("log", LOG)
    assert message in simulate(pool, "log", *words, status=1).stderr
    assert pool.read("log") == LOG


def test_a_job_of_a_log_runs_on_one_described_node(pool):
    pool.write("nodes", "\ufeff# ours\r\ngpu[01-02] CPUs=2 memory=1G gpus=2\r\nold np=3 memory=1G fast\r\n")
    pool.write("log", LOG + job(50, 4, 1, 2, memory=2**20))
    figures = summary(pool, "log", "--nodes", "nodes")
    assert (figures["nodes"], figures["cpus"], figures["gpus"]) == (3, 7, 4)
    assert figures["dropped"] == {"too large for any node": 2}


def test_a_configuration_is_tried(pool):
    pool.write("try.conf", "SHARE = jobs=1\n")
    log = job(1, 0, 10, 1) + job(2, 0, 10, 1) + job(3, 0, 10, 1, user=2)
    assert schedule(pool, log, "--cpus", "4", "--config", "try.conf") == (
        HEADER + "1,0,0,10,1\n2,0,10,20,1\n3,0,0,10,1\n")


def test_only_a_setting_that_overrides_a_node_is_warned_of(pool):
    pool.write("log", LOG)
    words = "log", "--node", "n cpus=8 memory=8G", "--config", "try.conf"
    pool.write("try.conf", "RESERVED_CORES = 2\nRESERVED_MEMORY = 1G\n")
    assert simulate(pool, *words).stderr == ""
    pool.write("try.conf", "NUM_CPUS = 6\nRESERVED_CORES = 2\n")
    assert "NUM_CPUS is 6" in simulate(pool, *words).stderr


def test_the_picture_keeps_a_users_name_as_text(pool):
    pool.write("log", (LOG + job(50, 4, 9, 1, user="<b>&\x1b?")).encode().replace(b"?", b"\xff"))
    assert "\x1b" not in simulate(pool, "log", "--svg", "use.svg").stdout
    words = list(ElementTree.parse(pool.dir / "use.svg").getroot().itertext())
    assert {"CPUs in use", "Jobs waiting", r"user <b>&\x1b\xff"} <= set(words)


def test_a_pools_own_history(pool):
    assert "no finished job" in simulate(pool, "--history", status=1).stderr
    pool.submit("executable = /bin/true\nrequest_cpus = 2\nrequest_memory = 3G\nqueue 2\n")
    pool.run("roost", "run", "--after", "1", "--", "true")
    pool.submit("executable = /bin/true\nhold = true\nqueue\n")
    pool.run("condor_rm", "3")
    pool.run("roost", "wait", "1", "2")

    def runs(*words):
        rows = csv.DictReader(simulate(pool, "--history", "--jobs-csv", "-", *words).stdout.splitlines())
        return {row["job"]: (float(row["start"]), float(row["end"])) for row in rows}

    assert summary(pool, "--history")["dropped"] == {"never ran": 1}
    as_it_was = runs()
    assert as_it_was["1.0"][0] == as_it_was["1.1"][0]
    assert as_it_was["2.0"][0] >= max(as_it_was["1.0"][1], as_it_was["1.1"][1])
    pool.write("small.conf", "NUM_CPUS = 4\nMEMORY = 4096\n")
    for words in (["--node", "n cpus=8 memory=4G"], ["--cpus", "3"], ["--config", "small.conf"]):
        cramped = runs(*words)
        assert cramped["1.1"][0] == cramped["1.0"][1]


@pytest.mark.skipif(not os.path.exists(KTH), reason="../shared/traces/KTH-SP2.swf.gz is not there")
def test_the_kth_log(pool):
    replays = {policy: pool.start("roost", "simulate", KTH, "--policy", policy, "--json")
               for policy in ("easy", "default")}
    easy, default = (json.loads(replay.communicate()[0])["all"] for replay in replays.values())
    assert easy["jobs"] == default["jobs"] == 28481
    assert easy["mean_bounded_slowdown"] == pytest.approx(92.6, rel=0.01)
    assert default["mean_bounded_slowdown"] <= 60
    assert default["worst_wait_seconds"] <= 1.3 * easy["worst_wait_seconds"]
