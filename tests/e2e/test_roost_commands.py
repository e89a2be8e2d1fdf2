"""The commands that watch and change jobs, in pipes and on a terminal."""

import contextlib
import json
import os
import pty
import re
import termios

import pytest

from conftest import ROOT, until

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"
COMMANDS = """run submit shell attach queue why show logs wait history report
              cancel hold release retry status top web gpus usage
              doctor drain resume reconfigure simulate stop env help
              nodes invite join leave backup restore overflow""".split()


def roost(pool, *words, **options):
    return pool.run("roost", *words, **options).stdout


def report(pool, *words, **options):
    return json.loads(roost(pool, *words, "--json", **options))


def counts(pool, set_id):
    return {state: count for state, count in report(pool, "show", set_id)["counts"].items() if count}


class Terminal:
    """Runs a command with a terminal for its output."""

    def __init__(self, pool, *words, columns=80, env=None):
        self.screen, inside = pty.openpty()
        termios.tcsetwinsize(inside, (24, columns))
        env = {"TERM": "xterm"} | (env or {})
        self.process = pool.start("roost", *words, stdout=inside, stderr=inside, env=env)
        os.close(inside)
        self.seen = b""

    def read_until(self, text):
        while text.encode() not in self.seen:
            self.seen += os.read(self.screen, 4096)

    def finish(self):
        with contextlib.suppress(OSError):  # This is how a terminal says that it was closed.
            self.read_until("\0")
        os.close(self.screen)
        self.process.wait()
        return self.seen.decode(errors="replace")


def test_queue_sums_up_a_set_and_says_why_it_waits(pool):
    roost(pool, "run", "--name", "sweep", "--cpus", "2", "--range", "1..10000", "sh", "-c", AWAIT_GO)
    until(lambda: counts(pool, "1") == {"running": 2, "waiting": 9998})
    heading, row = roost(pool, "queue").splitlines()
    assert row.split()[:5] == ["1", "running", "0/10000", "2", "9998"]
    assert row.index("sweep") == heading.index("NAME") and "2 CPUs" in row
    rows = roost(pool, "queue", "sweep").splitlines()
    assert [row.split()[0] for row in rows] == ["ID", "1.0", "1.1", "1.2-9999"]
    assert [job["id"] for job in report(pool, "queue", "1.1-3")] == ["1.1", "1.2", "1.3"]
    assert len(report(pool, "queue", "--jobs", "--limit", "5")) == 5
    assert roost(pool, "cancel", "sweep") == "Cancelled 10000 jobs.\n"


def test_a_million_jobs_are_a_row_for_each_request(pool):
    pool.submit("executable = /bin/true\nhold = true\nqueue 999990\nrequest_cpus = 2\nqueue 10\n")
    assert len(roost(pool, "queue").splitlines()) == 2
    rows = [row.split()[:4] for row in roost(pool, "queue", "--jobs").splitlines()[1:]]
    assert rows == [["1.0-999989", "held", "999990", "1"], ["1.999990-999999", "held", "10", "2"]]


def test_a_job_that_can_never_start_says_so(pool):
    roost(pool, "run", "--memory", "1T", "true")
    assert "can never start" in report(pool, "queue")[0]["reason"]
    with pool.start("roost", "wait", "1") as wait:
        assert "job 1.0 can never start" in wait.stderr.readline()
        roost(pool, "cancel", "1")
        assert wait.wait() == 1


def test_empty_listings(pool):
    for command in ("queue", "history"):
        assert (roost(pool, command), report(pool, command)) == ("", [])
    roost(pool, "wait")
    assert "queue is empty" in Terminal(pool, "queue").finish()


def test_wait_fails_unless_every_job_succeeded_and_retry_mends_it(pool):
    roost(pool, "run", "--range", "0..3", "sh", "-c", "echo {} >> ran; [ {} != 2 ] || [ -e mended ]")
    result = pool.run("roost", "wait", "1", status=1)
    assert "1 failed, 3 succeeded" in result.stderr
    assert re.search(r"1\.2 +failed.*exit status 1", result.stderr)
    roost(pool, "wait", "1.0-1")
    assert [job["id"] for job in report(pool, "history", "--failed")] == ["1.2"]
    pool.write("mended", "")
    assert roost(pool, "retry", "1") == "Retrying 1 job.\n"
    assert report(pool, "wait", "1")["succeeded"] is True
    assert sorted(pool.read("ran").split()) == ["0", "1", "2", "2", "3"]
    assert "nothing to retry" in pool.run("roost", "retry", "1").stderr


def test_wait_without_ids_reports_an_early_failure_once(pool):
    for program in ("false", "true"):
        roost(pool, "run", program)
    until(lambda: not roost(pool, "queue"))
    assert report(pool, "wait", status=1)["job_count"] == 2
    roost(pool, "run", "--wait", "false", status=1)
    roost(pool, "wait", status=1)
    roost(pool, "run", "true")
    assert report(pool, "wait")["job_count"] == 1


def test_wait_does_not_fail_for_sets_that_their_owner_has_cancelled(pool):
    for cancel in ["1"], ["--all"]:
        roost(pool, "run", "--hold", "--range", "0..2", "true")
        roost(pool, "cancel", *cancel)
        roost(pool, "run", "true")
        assert report(pool, "wait")["job_count"] == 1


def test_a_misspelt_resource_draws_the_declared_name(pool):
    pool.configure("MACHINE_RESOURCE_licences = 2")
    assert "did you mean `licences`" in pool.run("roost", "run", "--resource", "licenses=1", "true").stderr
    assert "did you mean" not in pool.run("roost", "run", "--resource", "licences=3", "true").stderr


def test_wait_does_not_hang_on_held_jobs(pool):
    roost(pool, "run", "--hold", "true")
    assert "submitted on hold" in pool.run("roost", "wait", status=1).stderr
    with pool.start("roost", "wait", "--through-holds") as wait:
        assert "job 1.0 is held" in wait.stderr.readline()
        assert roost(pool, "release", "--all") == "Released 1 job.\n"
        assert wait.wait() == 0


def test_wait_sees_a_job_through_a_hold_that_its_policy_will_release(pool):
    pool.configure("PERIODIC_EXPR_INTERVAL = 1\n")
    policy = "on_exit_hold = ExitCode != 0\nperiodic_release = time() > EnteredCurrentStatus"
    pool.submit_script("[ -e once ] || { touch once; exit 1; }", f"{policy}\nqueue")
    roost(pool, "wait", "1")


def test_wait_gives_up_at_its_timeout(pool):
    roost(pool, "run", "sleep", "600")
    assert report(pool, "wait", "--timeout", "1s", status=124)["counts"]["running"] == 1


def test_wait_draws_a_bar_and_wipes_it(pool):
    roost(pool, "run", "--range", "1..4", "sh", "-c", f"[ {{}} = 1 ] || {AWAIT_GO}")
    terminal = Terminal(pool, "wait", env={"NO_COLOR": "1"})
    terminal.read_until("[####---------------] 1/4  3 running")
    pool.write("go", "")
    assert terminal.finish().endswith("\r\x1b[K4 jobs: 4 succeeded.\r\n")


def test_hold_and_cancel_can_spare_running_jobs(pool):
    roost(pool, "run", "--cpus", "4", "--range", "1..5", "sleep", "600")
    until(lambda: "running" in counts(pool, "1"))
    assert report(pool, "hold", "--waiting", "--reason", "wrong input", "1") == {"changed": 4}
    assert "wrong input" in roost(pool, "queue")
    roost(pool, "cancel", "--held", "1.0-2")
    assert counts(pool, "1") == {"running": 1, "held": 2, "cancelled": 2}
    roost(pool, "cancel", "--all", "--force")
    roost(pool, "wait", status=1)
    assert "nothing to cancel in 1: 5 cancelled" in pool.run("roost", "cancel", "1", status=1).stderr
    assert report(pool, "retry", "--cancelled", "1.4") == {"changed": 1}


def test_a_wrong_id_changes_nothing(pool):
    roost(pool, "run", "--hold", "--name", "train", "true")
    mistakes = {"9": "no job 9", "1.5": "no job 1.5", "trian": "did you mean `train`", "": "neither"}
    for word, message in mistakes.items():
        assert message in pool.run("roost", "cancel", "1", word, status=1).stderr
    assert "--all" in pool.run("roost", "cancel", status=1).stderr
    assert report(pool, "show", "train")["state"] == "held"


def test_logs_keep_the_streams_and_the_jobs_apart(pool):
    script = "echo {}1; echo {}2; echo {}! >&2; [ {} = a ]"
    roost(pool, "run", "--wait", "--each", "a", "b", "--", "sh", "-c", script, status=1)
    one = pool.run("roost", "logs", "1.0")
    assert (one.stdout, one.stderr) == ("a1\na2\n", "a!\n")
    both = pool.run("roost", "logs")
    assert both.stdout == "a1\na2\nb1\nb2\n" and both.stderr.count("==> 1.") == 2
    assert roost(pool, "logs", "--stderr") == "a!\nb!\n"
    assert roost(pool, "logs", "--failed", "-n", "1") == "b2\n"


@pytest.mark.parametrize("lines", [
    "output = o", "output = o\nshould_transfer_files = yes",
    'output = o\nshould_transfer_files = yes\ntransfer_output_remaps = "o = elsewhere"'])
def test_logs_follow_a_submit_files_job(pool, lines):
    pool.submit_script(f"echo early; await {pool.dir}/go; echo late", f"{lines}\nqueue")
    with pool.start("roost", "logs", "-f", "1") as logs:
        assert logs.stdout.readline() == "early\n"
        pool.write("go", "")
        assert (logs.stdout.read(), logs.wait()) == ("late\n", 0)


def test_logs_say_when_a_job_keeps_no_output(pool):
    pool.submit_script("echo lost")
    assert "`output = " in pool.run("roost", "logs", "1", status=1).stderr


def test_submit(pool):
    pool.write("a.sub", "executable = /bin/echo\narguments = $(word) $(Step)\noutput = $(Step).out\nqueue 2")
    jobs = report(pool, "submit", "--dry-run", "a.sub", "word=x")
    assert [job["argv"][1:] for job in jobs] == [["x", "0"], ["x", "1"]]
    assert not pool.processes()
    assert roost(pool, "submit", "-w", "--set", "request_cpus=2", "--name", "n", "a.sub", "word=hi") == "1\n"
    assert roost(pool, "logs", "n") == "hi 0\nhi 1\n"
    assert report(pool, "show", "1.1")["requests"]["cpus"] == 2
    pool.write("b.sub", "executable = /bin/true\nrequest GPUs = 1\nqueue\n")
    assert "b.sub:2" in pool.run("roost", "submit", "b.sub", status=1).stderr


def test_a_dry_run_takes_the_flag_that_it_suggests(pool):
    pool.write("a.sub", "executable = /bin/true\nqueue 40\n")
    assert "which --all lists" in Terminal(pool, "submit", "--dry-run", "a.sub").finish()
    assert "1.39" in Terminal(pool, "submit", "--dry-run", "--all", "a.sub").finish()
    assert "is for --dry-run" in pool.run("roost", "submit", "--all", "a.sub", status=1).stderr


@pytest.mark.parametrize("file", ["a.sub", "a.dag"])
@pytest.mark.parametrize("name", ["12", "two\nlines", ""])
def test_submit_refuses_a_name_that_no_command_would_take(pool, file, name):
    pool.write("a.sub", "executable = /bin/true\nqueue\n")
    pool.write("a.dag", "JOB a a.sub\n")
    assert "--name takes" in pool.run("roost", "submit", "--name", name, file, status=1).stderr


def test_status_says_who_holds_each_gpu(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = g0 g1\n")
    roost(pool, "run", "--gpus", "1", "--memory", "2G", "sleep", "600")
    until(lambda: report(pool, "status")["counts"]["running"])
    resources = report(pool, "status")["machines"][0]["resources"]
    assert resources["memory"] == {"total": 8 << 30, "booked": 2 << 30, "free": 6 << 30, "units": []}
    assert resources["gpus"]["units"] == [{"id": "g0", "job": "1.0"}, {"id": "g1", "job": None}]
    assert re.search(r"gpus +1 +1 +2 .*g0: job 1\.0, g1: free", roost(pool, "status"))


def test_history_is_newest_first(pool):
    for status in (0, 3):
        roost(pool, "run", "--wait", "sh", "-c", f"exit {status}", status=status)
    rows = [line.split()[:3] for line in roost(pool, "history").splitlines()]
    assert rows == [["ID", "STATE", "EXIT"], ["2.0", "failed", "3"], ["1.0", "succeeded", "0"]]
    assert [entry["id"] for entry in report(pool, "history", "--sets", "-n", "1")] == ["2.0"]


@pytest.mark.parametrize("command", ["queue", "show", "status", "wait", "help"])
def test_colour_is_for_terminals_and_never_the_users(pool, command):
    roost(pool, "run", "--hold", "echo", "\x1b[2J\nforged", os.fsdecode(b"\xff"))
    piped = pool.run("roost", command, status=None)
    assert "\x1b" not in piped.stdout + piped.stderr and "\nforged" not in piped.stdout + piped.stderr
    assert "\x1b" not in Terminal(pool, command, env={"NO_COLOR": "1"}).finish()
    coloured = Terminal(pool, command).finish()
    assert "\x1b[0m" in coloured and "\x1b[2J" not in coloured
    assert report(pool, "show")["argv"][1:] == ["\x1b[2J\nforged", "\ufffd"]


def test_a_terminal_gets_rows_that_fit(pool):
    roost(pool, "run", "--wait", "--range", "1..40", "true", "x" * 200)
    lines = Terminal(pool, "history", columns=50, env={"NO_COLOR": "1"}).finish().splitlines()
    assert len(lines) == 32 and "--all" in lines[-1] and max(map(len, lines)) == 50
    assert len(roost(pool, "history").splitlines()) == 41


def test_stop_leaves_jobs_running(pool):
    assert report(pool, "stop") == {"was_running": False, "jobs_left_running": 0, "allocations_left": 0}
    roost(pool, "run", "sh", "-c", f"touch started; {AWAIT_GO}")
    until((pool.dir / "started").exists)
    assert report(pool, "stop") == {"was_running": True, "jobs_left_running": 1, "allocations_left": 0}
    assert not pool.processes("roostd")
    pool.write("go", "")
    roost(pool, "wait", "1")


def test_help_and_version_need_no_daemon(pool):
    assert re.fullmatch(r"roost \d+\.\d+\.\d+\n", roost(pool, "--version"))
    assert re.findall(r"^  (\w+)  ", roost(pool, "--help"), re.M) == COMMANDS
    assert "did you mean `roost status`" in pool.run("roost", "stauts", status=1).stderr
    assert list(pool.home.iterdir()) == [pool.home / "roost.conf"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(pool, command):
    text = roost(pool, command, "--help")
    assert text == roost(pool, "help", command) and "Examples" in text
    manual = "".join(page.read_text() for name in ("commands", "interactive", command)
                     for page in ROOT.glob(f"docs/{name}.md"))
    flags = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M)
    assert [flag for flag in flags if flag not in manual] == []


def test_every_json_member_is_in_the_manual(pool):
    roost(pool, "run", "--wait", "--range", "1..2", "true")
    manual = (ROOT / "docs/commands.md").read_text()
    for words in (["show", "1"], ["show", "1.0"], ["status"], ["wait"], ["stop"]):
        assert [name for name in report(pool, *words) if f"`{name}`" not in manual] == []


def test_json_may_come_before_the_command(pool):
    assert json.loads(roost(pool, "--json", "run", "--hold", "echo", "--json"))["command"] == "echo --json"
    assert json.loads(roost(pool, "--json", "queue")) == report(pool, "queue")


def test_logs_as_json_say_which_job_wrote_what(pool):
    roost(pool, "run", "--each", "a", "b", "--", "sh", "-c", "echo 0; echo {}; echo {}! >&2")
    assert report(pool, "logs", "--follow") == [{"id": "1.0", "stdout": "0\na\n", "stderr": "a!\n"},
                                                {"id": "1.1", "stdout": "0\nb\n", "stderr": "b!\n"}]
    assert report(pool, "logs", "--stdout", "-n1", "1.1") == [{"id": "1.1", "stdout": "b\n", "stderr": None}]
    assert report(pool, "logs", "--failed") == []
    pool.submit_script("echo lost")
    assert report(pool, "logs", "2") == [{"id": "2.0", "stdout": None, "stderr": None}]


@pytest.mark.parametrize("command", [
    "roost run true", "roost drain", "condor_tail 1", "condor_hold 2", "condor_config_val NUM_CPUS Nothing",
    "condor_wait -status -wait 1 job.log"])
def test_output_that_is_lost_is_an_error(pool, command):
    roost(pool, "run", "--wait", "echo", "words")
    pool.submit_script("await go")
    with open("/dev/full", "w") as full:
        assert "No space left" in pool.run(*command.split(), stdout=full, status=1).stderr
