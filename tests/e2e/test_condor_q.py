"""condor_q, as people read it and as scripts parse it."""

import getpass
import json
import re
import xml.etree.ElementTree as xml

import pytest
from conftest import until

HELD = "executable = /bin/sleep\narguments = 60\nhold = true\n"


def rows(text):
    """The words of each line between a table's header and its totals."""
    return [line.split() for line in text.split("\n\n")[1].splitlines()[2:]]


@pytest.fixture
def busy(pool):
    """Cluster 1 has a finished job, two that run and two that wait. Cluster 2 has three held jobs."""
    pool.submit_script('[ "$1" = 0 ] || await go', "arguments = $(ProcId)\nrequest_cpus = 2\nqueue 5")
    pool.submit(HELD + "batch_name = night run\nqueue 3")
    until(lambda: pool.queue(1, "ProcId", "JobStatus") == ["1 2", "2 2", "3 1", "4 1"])
    return pool


def test_an_empty_queue_has_a_title_a_header_and_totals(pool):
    lines = pool.run("condor_q").stdout.split("\n")
    zeros = "0 jobs; 0 completed, 0 removed, 0 idle, 0 running, 0 held, 0 suspended "
    assert lines[:2] == ["", ""]
    assert re.fullmatch(r"-- Schedd: \S+ : <\S+ @ \d\d/\d\d/\d\d \d\d:\d\d:\d\d", lines[2])
    assert lines[3:] == [
        "OWNER BATCH_NAME      SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS", "",
        f"Total for query: {zeros}", f"Total for {getpass.getuser()}: {zeros}",
        f"Total for all users: {zeros}", "", ""]


def test_each_batch_is_a_row(busy):
    out = busy.run("condor_q").stdout
    assert [row[1:3] + row[5:] for row in rows(out)] == [
        ["ID:", "1", "1", "2", "2", "_", "5", "1.1-4"], ["night", "run", "_", "_", "_", "3", "3", "2.0-2"]]
    assert "Total for query: 7 jobs; 0 completed, 0 removed, 2 idle, 2 running, 3 held, 0 suspended \n" in out


def test_ids_narrow_the_query_but_not_the_pools_total(busy):
    out = busy.run("condor_q", "1.1", "1.4").stdout
    assert "HOLD" not in out
    assert re.findall(r"Total for (.*): (\d+) jobs", out) == [("query", "2"), ("all users", "7")]


def test_clusters_with_one_batch_name_share_a_row(pool):
    for _ in range(2):
        pool.submit(HELD + "batch_name = sweep\nqueue 2")
    assert [row[-5:] for row in rows(pool.run("condor_q").stdout)] == [["4", "4", "1.0", "...", "2.1"]]


def test_nobatch_has_the_state_in_field_six_as_nextflow_expects(busy):
    out = busy.run("condor_q", "-nobatch").stdout
    assert out.split("\n")[3] == " ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD"
    assert [(row[0], row[5]) for row in rows(out)] == [
        ("1.1", "R"), ("1.2", "R"), ("1.3", "I"), ("1.4", "I"), ("2.0", "H"), ("2.1", "H"), ("2.2", "H")]
    assert rows(out)[-1][-2:] == ["sleep", "60"]


def test_hold_run_and_idle_pick_their_jobs(busy):
    held, running, idle = (rows(busy.run("condor_q", flag).stdout) for flag in ("-held", "-run", "-idle"))
    assert [" ".join(row[4:]) for row in held] == ["submitted on hold at user's request"] * 3
    assert [(row[0], row[-1][:6]) for row in running] == [("1.1", "slot1_"), ("1.2", "slot1_")]
    assert [(row[0], row[3]) for row in idle] == [("1.3", "2"), ("1.4", "2")]
    assert "only one of" in busy.run("condor_q", "-hold", "-run", status=1).stderr


def test_totals_alone(busy):
    assert busy.run("condor_q", "-totals").stdout.split("\n")[3].startswith("Total for query: 7 jobs")
    assert busy.run("condor_q", "-totals", "-af", "Running", "Held").stdout == "2 3\n"


@pytest.mark.parametrize("words, expected", [
    (["-af", "Cmd", "JobStatus", "Nope", "ProcId > 0"], "/bin/sleep 5 undefined false\n"),
    (["-af:jr", "JobStatus"], "1.0 5\n"),
    (["-af:jl,", "JobStatus"], "ID = 1.0, JobStatus = 5\n"),
    (["-af:tV", "Cmd", "ProcId"], '"/bin/sleep"\t0\n'),
    (["-af:r", "Twice"], "ProcId * 2\n"),
    (["-af:h", "Cmd", "JobStatus"], "Cmd        JobStatus\n/bin/sleep 5        \n"),
    (["-af:lrng", "ProcId", "Cmd"], '\nProcId = 0\nCmd = "/bin/sleep"\n'),
    (["-format", "%s, ", "JobStatus", "-format", "%s", "RemoteHost", "-format", r"\n", "True"], "5, \n"),
    (["-format", "%03d.", "ClusterId", "-format", r"%.1f\n", "Twice"], "001.0.0\n"),
    (["-long", "-attributes", "cmd,Twice"], 'Cmd = "/bin/sleep"\nTwice = ProcId * 2\n\n'),
    (["--autoformat", "ServerTime >= QDate"], "true\n"),
])
def test_forms_for_scripts(pool, words, expected):
    pool.submit(HELD + "+Twice = ProcId * 2\nqueue")
    assert pool.run("condor_q", "1.0", *words).stdout == expected


def test_json_and_xml_parse(pool):
    pool.submit(HELD + '+Note = "a <b> & \\"c\\""\nqueue 2')
    jobs = json.loads(pool.run("condor_q", "-json").stdout)
    assert [(job["ProcId"], job["Note"]) for job in jobs] == [(0, 'a <b> & "c"'), (1, 'a <b> & "c"')]
    assert jobs[0]["Requirements"].startswith("/Expr(")
    document = xml.fromstring(pool.run("condor_q", "-xml", "-attributes", "Note").stdout)
    assert [value.text for value in document.iter("s")] == ['a <b> & "c"'] * 2


@pytest.mark.parametrize("form", [["-af:j", "JobStatus"], ["-json"], ["-long"]])
def test_no_match_prints_nothing(pool, form):
    assert pool.run("condor_q", "7.0", *form).stdout == ""


def test_ids_and_users_add_up_and_constraints_narrow(pool):
    pool.submit(HELD + "queue 4")
    pool.submit(HELD + "queue 2")

    def ids(*words):
        return pool.run("condor_q", *words, "-af", 'strcat(ClusterId, ".", ProcId)').stdout.split()

    assert ids("2", "1.3", "2.0") == ["1.3", "2.0", "2.1"]
    assert ids("nobody", "1.2") == ["1.2"]
    assert ids(getpass.getuser(), "-const", "ProcId > 0", "-const", "ProcId < 2") == ["1.1", "2.1"]
    assert ids("-limit", "2") == ["1.0", "1.1"]


@pytest.mark.parametrize("words, complaint", [
    (["-constraint", "Owner =="], "parse error in the constraint"),
    (["-constraint", 'regexpp("a", Cmd)'], "did you mean regexp()"),
    (["-nobacth"], "did you mean -nobatch"),
    (["-af:x", "Cmd"], "no modifier 'x'"),
    (["-format", "%n", "Cmd"], "no conversion %n"),
    (["-limit", "many"], "whole number"),
    (["12.x"], "is not a job"),
    (["-name", "elsewhere.example"], "only the pool on this machine"),
    (["-grid"], "not supported"),
])
def test_a_bad_command_line_is_explained_and_starts_no_daemon(pool, words, complaint):
    result = pool.run("condor_q", *words, status=1)
    assert complaint in result.stderr
    assert (result.stdout, pool.processes()) == ("", [])


def test_saved_ads_list_as_the_queue_did(busy):
    busy.write("saved.ads", busy.run("condor_q", "-long").stdout.replace("\n", "\r\n"))
    assert rows(busy.run("condor_q", "-jobads", "saved.ads").stdout) == rows(busy.run("condor_q").stdout)


def test_a_print_format_file(pool):
    pool.submit(HELD + "queue 3")
    pool.write("mine.cpf", "SELECT NOTITLE NOSUMMARY\n ProcId AS N WIDTH 3\n"
               "JobStatus AS ST PRINTAS JOB_STATUS\nWHERE ProcId > 0\nGROUP BY\n ProcId DESCENDING\n")
    assert pool.run("condor_q", "-pr", "mine.cpf").stdout == "N   ST\n  2 H\n  1 H\n"


@pytest.mark.parametrize("start, end", [("\ufeff", "\n"), ("", "\r\n"), ("", "\r")])
def test_formats_and_ads_may_be_saved_by_any_editor(pool, start, end):
    for name, text in [("mine.cpf", "SELECT NOTITLE NOSUMMARY\nProcId AS N\n"),
                       ("long.ads", "ProcId = 3\nA = 1\n\nProcId = 4\n"),
                       ("list.ads", "{\n[ProcId = 3]\n,\n[ProcId = 4]\n}\n")]:
        pool.write(name, start + text.replace("\n", end))
    for ads in ("long.ads", "list.ads"):
        assert pool.run("condor_q", "-jobads", ads, "-pr", "mine.cpf").stdout.split() == ["N", "3", "4"]


def test_a_name_cannot_drive_the_terminal(pool):
    pool.submit(HELD + "batch_name = red\x1b[31m\nqueue")
    assert r"red\x1b[31m" in pool.run("condor_q").stdout


def test_analysis_says_why(busy):
    busy.submit("executable = /bin/true\nrequest_memory = 100G\nqueue")
    out = busy.run("condor_q", "-better-analyze", "1.1", "2.0", "3.0").stdout
    assert re.findall(r"^(\d+\.\d+):  Job (\w+ \w+)", out, re.M) == [
        ("001.001", "is running"), ("002.000", "is held"), ("003.000", "can never")]
    assert re.search(r" 0 +0  TARGET.Memory >= RequestMemory", out)


def test_analysis_takes_htcondors_qualifiers(busy):
    busy.submit("executable = /bin/true\nrequest_memory = 100G\nqueue")
    for flags in ("-analyze:summary", "-better:sum,prio", "-analyze:summary -verbose -machine localhost"):
        _, *lines = busy.run("condor_q", "1.1", "2.0", "3.0", *flags.split()).stdout.strip().splitlines()
        assert [line[:8] for line in lines] == ["001.001:", "002.000:", "003.000:"]
        assert "Hold reason" in lines[1] and "can never start" in lines[2]
    for flags in ("-analyze:reverse", "-mconstraint true", "-slotads file"):
        assert "not supported" in busy.run("condor_q", *flags.split(), status=1).stderr


def test_a_million_jobs_are_summed_without_being_listed(pool):
    pool.submit("executable = /bin/true\nhold = true\nqueue 1000000")
    assert rows(pool.run("condor_q").stdout)[0][-3:] == ["1000000", "1000000", "1.0-999999"]
    assert pool.run("condor_q", "-run", "-af", "ProcId").stdout == ""


def test_jobs_that_share_an_ad_still_show_their_own_values(pool):
    pool.submit("executable = /bin/echo\nhold = true\narguments = $(word)\n+Twice = 2 * ProcId\n"
                "+Id = $(ProcId)\nqueue 3 word in a, b")
    pool.run("condor_qedit", "1", "Next", "ProcId + 1")
    for term, values in [("Args", "a a a b b b"), ("ProcId", "0 1 2 3 4 5"), ("Twice", "0 2 4 6 8 10"),
                         ("Id", "0 1 2 3 4 5"), ("Next", "1 2 3 4 5 6"), ('eval("Id")', "0 1 2 3 4 5")]:
        assert pool.queue(term) == values.split()
    odd = ["condor_q", "-constraint", "ProcId % 2 == 1"]
    assert pool.run(*odd, "-af:j", "Args").stdout == "1.1 a\n1.3 b\n1.5 b\n"
    assert re.findall(r"^Id = (.*)", pool.run(*odd, "-long").stdout, re.M) == ["1", "3", "5"]
    assert pool.run(*odd, "-long", "-attributes", "Id").stdout == "Id = 1\n\nId = 3\n\nId = 5\n\n"
