"""The commands that start interactive jobs and attach to them, in each dialect."""

import json
import os
import shutil
import signal

import pytest
from conftest import until
from terminal import Terminal


@pytest.fixture(autouse=True)
def quiet_shell(pool):
    """One that reads no profile, whatever it is asked."""
    shell = pool.write("shell", '#!/bin/sh\n[ "$1" = -l ] && shift\nPS1="in> " exec sh "$@"\n')
    pool.env["SHELL"] = str(shell)


def fill(pool):
    pool.run("roost", "run", "--cpus", 4, "--name", "busy", "sleep", 999)
    until(lambda: pool.queue("JobStatus") == ["2"])


def test_a_shell_waits_with_its_reason_and_is_there_to_return_to(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = 1\n")
    fill(pool)
    with Terminal(pool, columns=200, env={"MINE": "a $(b)"}) as terminal:
        terminal.enter("roost shell --gpus 1 --cpus 2 --time 1h --idle-limit 30m")
        terminal.expect(r"Job 2\.0 is waiting: .*CPUs")
        pool.run("roost", "cancel", "busy")
        terminal.expect(r"Job 2\.0 on .*~\.\nin>")
        terminal.enter('kept=1; echo "$MINE/$CUDA_VISIBLE_DEVICES/${PWD##*/}"')
        terminal.expect(r"^a \$\(b\)/0/work$")
        assert pool.queue("RequestCpus", "InteractiveJob", "InteractiveIdleLimit") == ["2 true 1800"]
        assert "(interactive) " in pool.run("roost", "queue").stdout
        assert json.loads(pool.run("roost", "show", "2", "--json").stdout)["interactive"] is True
        terminal.type("~.")
        assert terminal.status() == 0
        terminal.expect("`roost attach 2.0` returns")

    assert pool.run("roost", "attach", "--new", "2", stdin="echo new$kept").stdout == "new\n"
    with Terminal(pool) as terminal:
        terminal.enter("roost attach")
        terminal.expect("/0/work\n")
        terminal.enter("exit $((kept + 2))")
        assert terminal.status() == 3
    assert pool.queue("ClusterId") == [] and pool.history("2", "ExitCode") == ["3"]


@pytest.mark.parametrize("command", ["roost shell --cpus 4", "condor_submit -i request_cpus=4"])
def test_a_shell_goes_before_its_owners_sweep(pool, command):
    pool.run("roost", "run", "--cpus", 4, "--range", "1..3", "sleep", "99{}")
    until(lambda: pool.queue("JobStatus") == ["2", "1", "1"])
    shell = pool.start(*command.split())
    until(lambda: pool.queue("2", "JobStatus"))
    pool.run("roost", "cancel", "1.0")
    assert shell.wait() == 0


def test_a_command_is_part_of_a_pipeline_and_has_an_exit_status(pool):
    result = pool.run("roost", "shell", "sh", "-c", 'cat; echo "$0" >&2; exit 4', "{} $(x)",
                      stdin="a\n", status=4)
    assert (result.stdout, result.stderr) == ("a\n", "{} $(x)\n")
    assert pool.run("roost", "shell", "--tty", "tty").stdout.startswith("/dev/pts/")
    assert "time limit" in pool.run("roost", "shell", "--time", "1s", "sleep", 999, status=124).stderr
    program = pool.write("program", "#!/bin/sh\n")
    waiting = pool.start("roost", "shell", "--cpus", 5, program)
    until(lambda: "can never start" in waiting.stderr.readline())
    pool.run("roost", "cancel", "4")
    assert waiting.wait() == 125 and "was cancelled" in waiting.stderr.read()


@pytest.mark.parametrize("command, deed", [
    ("roost shell", signal.SIGINT), ("roost shell", signal.SIGHUP), ("condor_submit -i", signal.SIGTERM),
    ("qsub -I", signal.SIGINT), ("qrsh -now n", signal.SIGINT)])
def test_no_job_is_left_by_one_that_is_interrupted_while_it_waits(pool, command, deed):
    fill(pool)
    waiting = pool.start(*command.split())
    assert any(line.startswith("Job 2.0 is waiting: ") for line in waiting.stderr)
    waiting.send_signal(deed)
    assert waiting.wait() == -deed
    assert pool.queue("ClusterId") == ["1"] and "interrupted" in pool.history("RemoveReason")[0]


def test_attach_says_what_it_cannot_attach_to_and_cancels_nothing(pool):
    def refusal(*words):
        return pool.run("roost", "attach", *words, status=1).stderr

    assert "no interactive job" in refusal()
    pool.run("roost", "run", "--cpus", 2, "--range", "1..3", "sleep", "99{}")
    until(lambda: pool.queue("JobStatus") == ["2", "2", "1"])
    assert "name one of 1.0 and 1.1" in refusal("1")
    assert "is waiting" in (said := refusal("1.2")) and "--wait" in said
    assert "no job" in refusal("9") and "a node of job 1.0" in refusal("1.0", "--on", "elsewhere")
    assert "auto" in pool.run("roost", "shell", "--memory", "auto", status=1).stderr

    waiting = [pool.start("roost", "attach", "--wait", "1.2", "--", "echo", "there") for _ in range(2)]
    assert all("is waiting" in each.stderr.readline() for each in waiting)
    waiting[0].send_signal(signal.SIGINT)
    assert waiting[0].wait() == -signal.SIGINT
    pool.run("roost", "cancel", "1.0")
    assert waiting[1].communicate()[0] == "there\n"
    assert "was cancelled" in refusal("1.0")


def test_condor_submit_keeps_a_files_requests_and_transfers_but_runs_a_shell(pool):
    pool.write("in-a", "sent\n")
    pool.write("job.sub", "universe = docker\nexecutable = missing\nargs = $(x)\noutput = out\n"
                          "request_cpus = 3\nshould_transfer_files = YES\ntransfer_input_files = in-$(x)\n"
                          "log = job.log\nmax_retries = 2\nqueue 2 x in a, b\nqueue\n")
    with Terminal(pool, columns=200) as terminal:
        terminal.enter("condor_submit -interactive job.sub")
        terminal.expect(r"only the first job[\s\S]*1 job\(s\) submitted to cluster 1\.\n"
                        r"Waiting for job to start\.\.\.\nWelcome to slot1_1@\S+!\nin>")
        assert pool.queue("RequestCpus", "JobUniverse") == ["3 5"]
        assert "(interactive job)" in pool.run("condor_q", "-nobatch").stdout
        terminal.enter("cp in-a made; exit 6")
        assert terminal.status() == 6
        terminal.expect(r"Connection to condor-job\.\S+ closed\.")
    assert pool.read("made") == "sent\n" and pool.queue("ClusterId") == []
    assert pool.run("condor_submit", "-i", "request_cpus=2", stdin="expr 6 + 7").stdout.endswith("!\n13\n")
    assert "standard input" in pool.run("condor_submit", "-i", "-", status=1).stderr


def test_condor_ssh_to_job_acts_as_ssh_does(pool):
    pool.submit_script("echo kept > 'a file'; sleep 999",
                       "should_transfer_files = YES\nrequest_cpus = 4\nqueue 2")
    until(lambda: pool.run("condor_ssh_to_job", "1", "cat", "a*", status=None).stdout == "kept\n")
    assert pool.run("condor_ssh_to_job", "1.0.0", "-n", "cat; echo", "-x", "-help;", "exit", 3,
                    stdin="unread", status=3).stdout == "-x -help\n"
    assert pool.run("condor_ssh_to_job", "-shells", "/none,bash", "1", "echo $0").stdout == "bash\n"
    assert pool.run("condor_ssh_to_job", "1", "-t", "tty").stdout.startswith("/dev/pts/")
    for words, named in [("1.1", "-auto-retry"), ("1.0.1", "no node 1"), ("1.7", "no job 1.7"),
                         ("x", "name a job"), ("-ssh sftp 1", "rsync"), ("1 -L 1:a:1", "-L"),
                         ("-X 1", "X11")]:
        assert named in pool.run("condor_ssh_to_job", *words.split(), status=1).stderr, words

    waiting = pool.start("condor_ssh_to_job", "-auto-retry", "-remove-on-interrupt", "1.1")
    assert "is waiting" in waiting.stderr.readline()
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == -signal.SIGINT and pool.queue("ProcId") == ["0"]


@pytest.mark.skipif(not shutil.which("rsync"), reason="rsync is not installed")
def test_rsync_reaches_a_running_job(pool):
    pool.submit_script("sleep 999", "should_transfer_files = YES\nqueue")
    data = pool.write("sent", os.urandom(3 << 20))
    pool.run("rsync", "-e", "condor_ssh_to_job -auto-retry", "sent", "1.0:a b")
    pool.run("rsync", "-e", "condor_ssh_to_job", "1.0:a b", "fetched")
    assert (pool.dir / "fetched").read_bytes() == data.read_bytes() and not (pool.dir / "a b").exists()


def test_torques_qsub_takes_a_scripts_directives_and_with_x_its_commands(pool):
    pool.write("job.sh", '#PBS -N named -l nodes=1:ppn=2 -S /bin/sh\necho "ran $PBS_NP"; exit 5\n')
    with Terminal(pool) as terminal:
        terminal.enter("qsub -I job.sh")
        terminal.expect(r"^qsub: waiting for job (1\.\S+) to start\nqsub: job \1 ready\n\n")
        terminal.enter('echo "$PBS_ENVIRONMENT $PBS_JOBNAME $PBS_NP $(stty size)"')
        terminal.expect("PBS_INTERACTIVE named 2 24 80$")
        assert "interactive = True" in pool.run("qstat", "-f").stdout
        terminal.enter("exit 3")
        assert terminal.status() == 0
        terminal.expect(r"^qsub: job 1\.\S+ completed")
        assert "ran 2" not in terminal.screen()
    assert pool.run("qsub", "-Ixz", "job.sh", status=5).stdout == "ran 2\n"
    assert pool.run("qsub", "-Ixz", "echo $PBS_JOBNAME 'a  b'").stdout == "echo a  b\n"
    held = pool.start("qsub", "-Ih")
    pool.run("qdel", job := held.stdout.readline().split()[4])
    assert held.wait() == 1 and held.stderr.read().endswith(f"qsub: job {job} apparently deleted\n")
    pool.write("asks.sh", "#PBS -I -z\n")
    assert pool.run("qsub", "asks.sh", stdin="echo $PBS_ENVIRONMENT").stdout == "PBS_INTERACTIVE\n"
    for words, named in [("-I -t 1-2", "array"), ("-x true", "-I"), ("-I -x", "command"),
                         ("", "must be a file")]:
        assert named in pool.run("qsub", *words.split(), stdin="#PBS -I\n", status=2).stderr
    assert pool.queue("ClusterId") == [] and not list(pool.dir.glob("*.[oe][0-9]"))


def test_qrsh_and_qlogin_start_at_once_or_not_at_all(pool):
    pool.write(".sge_request", "-cwd -j y -o out -t 1-2\n")
    result = pool.run("qrsh", "-pe", "smp", 2, "echo", "$JOB_NAME $NSLOTS ${PWD##*/};", "cat >&2; exit 99",
                      stdin="in", status=99)
    assert (result.stdout, result.stderr) == ("echo 2 work\n", "in")
    assert pool.run("qrsh", "-noshell", "echo", "$HOME").stdout == "$HOME\n"
    assert pool.run("qrsh", "-pty", "y", "tty").stdout.startswith("/dev/pts/")
    assert pool.run("qrsh", "-nostdin", "cat", stdin="unread").stdout == ""
    assert pool.run("qrsh", "a", "b", env={"QRSH_WRAPPER": "/bin/echo"}).stdout == "a b\n"
    assert pool.run("qrsh", stdin="echo $JOB_NAME").stdout == "QRLOGIN\n"
    pool.write("job.sh", '#$ -N named -V\nqrsh -inherit -v A=$1 $HOSTNAME echo \'$JOB_NAME $A\'\n')
    assert pool.run("qrsh", "-b", "n", "job.sh", "x").stdout == "named x\n"
    result = pool.run("qlogin", stdin="exit 2", status=2)
    assert result.stdout == 'Your job 8 ("QLOGIN") has been submitted\n'
    assert "Your interactive job 8 has been successfully scheduled.\n" in result.stderr

    fill(pool)
    said = pool.run("qrsh", "true", status=1).stderr
    assert said.startswith('Your "qrsh" request could not be scheduled') and "CPU" in said
    assert pool.queue("JobBatchName") == ["busy"] and not (pool.dir / "out").exists()
    for words, named in [("qrsh -t 1-2", "-t"), ("qlogin ls", "no command"), ("qrsh -inherit a b", "JOB_ID")]:
        assert named in pool.run(*words.split(), status=None).stderr
