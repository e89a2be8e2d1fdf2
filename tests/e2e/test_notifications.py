"""Mail and commands that tell of jobs."""

import getpass
import json
import os
import re
import signal

import pytest
from conftest import until
from mails import Mailbox

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def box(pool):
    return Mailbox(pool)


def run(pool, *words, **options):
    return pool.run("roost", "run", *words, **options).stdout.strip()


def settle(pool, box):
    """The subjects of all mails that the jobs so far bring, without the tag."""
    pool.run("roost", "wait", status=None)
    return sorted(mail["Subject"].removeprefix("[roost] ") for mail in box.until_marker(pool))


def test_a_sweep_sends_one_summary_and_a_retry_another(pool, box):
    pool.write("fit", "#!/bin/sh\n[ $1 != 17 ] || [ -e fixed ] || { echo singular matrix >&2; exit 3; }\n")
    run(pool, "true")
    run(pool, "--notify", "ada@lab.example,bo@lab.example", "--name", "sweep", "--range", "1..60", "./fit")
    mail = box.next()
    assert mail["Subject"] == "[roost] Set 2 (sweep) has ended: 1 failed, 59 succeeded"
    assert mail.arguments == ["-i", "--", "ada@lab.example", "bo@lab.example"]
    assert mail["To"] == "ada@lab.example, bo@lab.example"
    for part in "2.16  failed  fit 17", "exit status 3", "| singular matrix", "roost retry 2":
        assert part in mail.text
    assert "on end, by mail to ada@lab.example" in pool.run("roost", "show", 2).stdout

    pool.write("fixed", "")
    pool.run("roost", "retry", 2)
    assert settle(pool, box) == ["Set 2 (sweep) has ended: 60 succeeded"]


def test_what_each_notification_means(pool, box):
    for when in "Never", "Always", "Complete", "Error", "Start":
        for status in 0, 1:
            pool.submit_script(f"exit {status}", f"notification = {when}\nbatch_name = {when}\nqueue")
    for when in "Always", "Complete", "Error":
        pool.run("condor_rm", pool.submit_script("", f"notification = {when}\nbatch_name = {when}\n"
                                                     "hold = true\nqueue"))
    pool.submit_script("", "batch_name = last\nqueue 3\nnotification = Complete\nqueue")
    pool.submit_script("", "notification = Error\nqueue 3")
    assert settle(pool, box) == sorted([
        "Job 3.0 (Always) succeeded", "Job 4.0 (Always) failed: exit status 1",
        "Job 5.0 (Complete) succeeded", "Job 6.0 (Complete) failed: exit status 1",
        "Job 8.0 (Error) failed: exit status 1",
        "Job 9.0 (Start) has started", "Job 10.0 (Start) has started",
        f"Job 11.0 (Always) was cancelled: via condor_rm (by user {getpass.getuser()})",
        "Set 14 (last) has ended: 4 succeeded"])

    pool.submit_script("", 'notification = Complete\n+Rate = 2 * 4\nemail_attributes = Rate, ExitCode\nqueue')
    mail = box.next()
    assert "Rate = 8\n  ExitCode = 0" in mail.text and mail.arguments[2:] == [getpass.getuser()]


def test_held_jobs_are_told_of_once_nothing_else_can_run(pool, box):
    holds = "on_exit_hold = ProcId == 1 && NumJobStarts == 1\non_exit_hold_reason = \"bad luck\"\n"
    pool.submit_script("", f"{holds}notification = Complete\nbatch_name = stuck\nqueue 3")
    mail = box.next()
    assert mail["Subject"].endswith("cannot go on: 1 held, 2 succeeded")
    assert "bad luck" in mail.text and "roost release 1" in mail.text
    pool.run("roost", "release", 1)
    assert settle(pool, box) == ["Set 1 (stuck) has ended: 3 succeeded"]

    pool.submit_script("", f"{holds}periodic_release = true\nnotification = Error\nqueue 2")
    pool.run("roost", "hold", run(pool, "--notify", "sh", "-c", AWAIT_GO))
    assert settle(pool, box) == []


def test_torques_letters(pool, box):
    def qsub(options, script):
        said = pool.run("qsub", "-d", ".", *options.split(), stdin=script)
        assert said.stderr == ""
        return said.stdout.strip()

    qsub("-N array -m abe -M ada@lab.example -t 1-5", "true")
    qsub("-N a -m a", "exit 1")
    qsub("-N f -m f", "exit 1")
    qsub("-N silent", "kill -9 $$")
    qsub("-N default -M ada", "kill -9 $$")
    for before, after in ("n", "e"), ("e", "n"):
        job = qsub(f"-N {before}-{after} -h -m {before}", "true")
        pool.run("qalter", "-m", after, job)
        pool.run("qrls", job)
    assert settle(pool, box) == [
        "Job 3.0 (f) failed: exit status 1", "Job 5.0 (default) failed: killed by SIGKILL",
        "Job 6.0 (n-e) succeeded", "Set 1 (array) has ended: 5 succeeded", "Set 1 (array) has started"]


def test_grid_engines_letters(pool, box):
    pool.env["SGE_ROOT"] = str(pool.dir)
    pool.run("qsub", "-cwd", "-N", "long", "-m", "b", "-M", "ada@lab.example", stdin=AWAIT_GO)
    assert box.next()["To"] == "ada@lab.example"
    pool.run("qalter", "-m", "as", "-M", "bo@lab.example", 1)
    for command, news in ("qmod -sj", "is suspended"), ("qmod -rj", "will run again"):
        pool.run(*command.split(), 1)
        mail = box.next()
        assert mail["Subject"].endswith(news) and mail["To"] == "bo@lab.example"
    until(lambda: pool.queue(1, "JobStatus", "NumJobStarts") == ["2 2"])
    pool.run("qdel", 1)
    assert "was cancelled" in box.next()["Subject"]
    pool.run("qsub", "-cwd", "-M", "ada@lab.example", stdin="kill -9 $$")
    assert settle(pool, box) == []


def test_a_dag_sends_one_in_all(pool, box):
    pool.write("node.sh", "#!/bin/sh\necho no luck for $1 >&2\n[ $1 != C ]\n")
    pool.write("node.sub", "executable = node.sh\narguments = $(JOB)\nerror = $(JOB).$(Step)\n"
                           "notification = Complete\nqueue 2\n")
    for name in "x", "y", "z":
        pool.write(f"{name}.dag", "".join(f"JOB {node} node.sub\n" for node in "ABCD")
                   + "PARENT A CHILD B C\nPARENT C CHILD D\nRETRY C 1\n")
    pool.run("condor_submit_dag", "x.dag")
    mail = box.next()
    assert mail["Subject"].endswith("1.0 (x.dag+1) failed, with 4 nodes: 1 failed, 1 not-run, 2 succeeded")
    assert "node C  failed" in mail.text and mail.text.count("node C's standard error") == 1
    assert "roost submit x.dag" in mail.text
    pool.run("condor_submit_dag", "-suppress_notification", "y.dag")
    assert settle(pool, box) == []
    pool.run("condor_submit_dag", "-suppress_notification", "-notification", "Error", "z.dag")
    assert len(settle(pool, box)) == 1

    pool.write("held.dag", "JOB H {\nexecutable = /bin/true\non_exit_hold = NumJobStarts == 1\n}\n")
    pool.run("roost", "submit", "--notify", "held.dag")
    mail = box.next()
    assert mail["Subject"].endswith("has a held node H")
    pool.run(*re.search(r"roost release \d+", mail.text)[0].split())
    assert "succeeded" in box.next()["Subject"]


def test_users_text_stays_text(pool, box):
    script = r"printf '.\nFrom x\n\033[2J\377\342\200\256%0999d\n' 0 >&2; exit 1"
    for name, shown in ((b"a\r\nBcc: eve@x\n\nb", r"a\r\nBcc: eve@x\n\nb"),
                        (b"=?utf-8?Q?=0A?=", "=?utf-8?Q?=0A?="),
                        ("模拟\u202e".encode() + b"\xff" + "é".encode() * 20, "模拟\\u202e\\xff" + "é" * 20)):
        pool.run("qsub", "-m", "e", "-N", name.decode(errors="surrogateescape"), stdin=script)
        mail = box.next()
        assert f"({shown}) failed" in mail["Subject"]
        assert "  | .\n  | From x\n  | \\x1b[2J\\xff\\u202e000" in mail.text

    for address in "-oQ/tmp", "-f root", "|touch owned", "/tmp/file", ":include:x", "a@b\nBcc: c@d", "a!b":
        assert "--notify takes" in pool.run("roost", "run", f"--notify={address}", "true", status=1).stderr
        assert "is not a mail address" in pool.run("qsub", "-m", "e", "-M", address, stdin="true").stderr
        assert box.next().arguments == ["-i", "--", getpass.getuser()]
    assert "`a!b`, which is not an address" in pool.run("roost", "show").stdout


def test_a_command_gets_the_news_as_data(pool, box):
    name = "$(touch owned); `touch owned`"
    line = ('cat > in.json; printf \'%s\\n\' "$ROOST_NOTIFY_NAME" "$ROOST_NOTIFY_STATE" "$ROOM" > x; '
            'mv x out #\\')
    run(pool, "--name", name, "--notify-command", line, "false", env={"ROOM": "42"})
    assert until(lambda: pool.read("out")).splitlines() == [name, "failed", "42"]
    news = json.loads(pool.read("in.json"))
    assert (news["event"], news["set"]["name"]) == ("ended", name)
    assert [(job["id"], job["reason"]) for job in news["troubles"]] == [("1.0", "exit status 1")]

    pool.write("hook", '#!/bin/sh\necho "$ROOST_NOTIFY_EVENT $1" >> calls\n')
    pool.submit_script("", "notify_command = ./hook '$(item)'\nnotify_on = start, end\n"
                           "queue 3 item from (\n; touch owned\n)")
    until(lambda: "ended" in pool.read("calls"))
    assert pool.read("calls") == "started ; touch owned\nended ; touch owned\n"

    (pool.dir / "out").unlink()
    pool.write("plain.sub", "executable = /bin/true\nnotification = never\nqueue\n")
    pool.run("roost", "submit", "--notify-command", line, "plain.sub")
    until(lambda: pool.read("out"))
    assert settle(pool, box) == [] and not (pool.dir / "owned").exists()


def test_notify_takes_what_people_try_there(pool, box):
    pool.write("my hook", '#!/bin/sh\necho "$ROOST_NOTIFY_ID $*" >> calls\n')
    pool.write("bin/hook", pool.read("my hook"))
    pool.write("job.sub", "executable = /bin/true\nqueue\n")
    pool.env["PATH"] += f":{pool.dir}/bin"
    for words in (["run", "--notify", "my hook", "--", "true"],
                  ["run", "--notify", "hook", "--name", "x", "--", "true"],
                  ["run", "--notify", "bin/hook $ROOST_NOTIFY_STATE a@b", "false"],
                  ["run", "--notify=hook done", "true"],
                  ["submit", "--notify", "bin/hook", "job.sub"],
                  ["submit", "job.sub", "--notify", "hook a=b"]):
        assert pool.run("roost", *words).stderr == ""
    until(lambda: pool.read("calls").count("\n") == 6)
    assert sorted(pool.read("calls").splitlines()) == [
        "1.0 ", "2.0 ", "3.0 failed a@b", "4.0 done", "5.0 ", "6.0 a=b"]
    assert settle(pool, box) == []

    run(pool, "--notify", "ada", "--", "true")
    assert box.next().arguments[2:] == ["ada"]
    run(pool, "--notify", "error", "--", "true")
    pool.run("roost", "submit", "--notify", "job.sub", "note=a b")
    assert "(true) succeeded" in box.next()["Subject"]
    for words in "echo -- --x", "echo a -- b", "echo -n -- b":
        run(pool, "--notify", *words.split())
        assert f"({words}) succeeded" in box.next()["Subject"]
    for word, status in ("bin/hook", 0), ("ada", 1):
        assert "put `--` after it" in pool.run("roost", "run", "--notify", word, "true", status=status).stderr
    for value in "./missing", "./job.sub", "crul done", "$(touch owned)":
        assert "--notify takes" in pool.run("roost", "run", "--notify", value, "--", "true", status=1).stderr


def test_a_temporary_failure_is_tried_again_and_holds_up_no_other_mail(pool, box):
    refusal = 'case "$*" in *grey*) [ -e "$HOME/work/go" ] || { echo busy; exit 75; } esac\n'
    pool.write("mail/sendmail", pool.read("mail/sendmail").replace("\n", f"\n{refusal}", 1))
    run(pool, "--notify=grey", "true")
    until(lambda: re.search("Not sent +will be tried again.*75: busy", pool.run("roost", "show", 1).stdout))
    assert box.until_marker(pool) == []
    pool.kill("roostd", "roost-worker")
    pool.write("go", "")
    until(lambda: "Not sent" not in pool.run("roost", "show", 1).stdout)
    assert settle(pool, box) == ["Job 1.0 (true) succeeded"]


def test_a_notifier_that_dies_loses_nothing(pool):
    run(pool, "--notify-command", "[ -e pid ] && echo again > calls && exit; echo $PPID $$ > x; mv x pid; "
                                  "exec sleep 1000", "true")
    for pid in until(lambda: pool.read("pid")).split():
        os.kill(int(pid), signal.SIGKILL)
    until(lambda: pool.read("calls"))


def test_failures_are_shown_and_settings_heeded(pool):
    def not_sent(job):
        return until(lambda: re.search("Not sent +(.*)", pool.run("roost", "show", job).stdout))[1]

    pool.configure("SENDMAIL = /nonexistent\n")
    assert "no mail can be sent" in pool.run("roost", "run", "--notify", "true").stderr
    assert "/nonexistent" in not_sent(1)
    assert "/nonexistent" in pool.run("roost", "doctor", status=1).stdout
    assert not_sent(run(pool, "--notify-command", "echo no route; exit 7", "true")).endswith("7: no route")
    assert "one line" in pool.run("roost", "run", "--notify-command", "a\nb", "true", status=1).stderr
    assert "some of start" in pool.run("roost", "run", "--notify-on", "sunday", "true", status=1).stderr

    box = Mailbox(pool)
    pool.configure("SENDMAIL =\nEMAIL_DOMAIN = lab.example\nMAIL_FROM = hpc")
    run(pool, "--notify=ada", "true", env={"PATH": f"{box.program.parent}:{pool.env['PATH']}"})
    mail = box.next()
    assert (mail["From"], mail.arguments[2:]) == ("roost <hpc@lab.example>", ["ada@lab.example"])


def test_each_is_delivered_once_across_crashes_and_one_that_hangs_stalls_nothing(pool, box):
    run(pool, "--notify-command", f"echo begun >> calls; {AWAIT_GO}; echo done >> calls", "true")
    until(lambda: pool.read("calls"))
    sweep = run(pool, "--notify", "--each", "false", AWAIT_GO, "--", "sh", "-c")
    until(lambda: pool.history(sweep, "ExitCode") == ["1"])
    pool.kill("roostd", "roost-worker")
    assert box.until_marker(pool) == []
    pool.write("go", "")
    assert "2.0  failed" in box.next().text
    until(lambda: not pool.processes("roost-notify"))
    pool.kill("roostd", "roost-worker")
    assert settle(pool, box) == [] and pool.read("calls") == "begun\ndone\n"


def test_a_loop_of_submits_gets_a_digest(pool, box):
    gate = run(pool, "sh", "-c", AWAIT_GO)
    for number in range(30):
        run(pool, "--notify", "--after", gate, "test", number, "-lt", 29)
    pool.write("go", "")
    pool.run("roost", "wait", status=1)
    singles = [box.next() for _ in range(20)]
    assert all(mail["Subject"].startswith("[roost] Job") for mail in singles)
    pool.run("roost", "stop")
    text = ""
    while len(re.findall(r"^ *Job \d+", text, re.MULTILINE)) < 10:
        text += box.next().text
    assert "(test 29 -lt 29) failed" in text + "".join(mail.text for mail in singles)
    assert len(box.seen) < 25
