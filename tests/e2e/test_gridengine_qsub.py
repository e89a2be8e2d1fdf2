"""Grid Engine's qsub and its kin, where they differ from the real ones. tests/peers has what they share."""

import signal

import pytest
from conftest import until

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def grid_engine(pool):
    pool.env["SGE_ROOT"] = str(pool.dir / "none")


def qsub(pool, *words, **options):
    """Returns the job's id. There must be no warning."""
    said = pool.run("qsub", "-terse", "-cwd", *words, **options)
    assert said.stderr == ""
    return said.stdout.strip().partition(".")[0]


def held(pool, options, attributes):
    return pool.queue(qsub(pool, "-h", *options.split(), "-b", "y", "true"), *attributes.split())[0]


def test_the_first_line_decides_and_the_path_arrives(pool):
    pool.write("bin/tool", "#!/bin/sh\necho found $#")
    pool.write("bin/bare", "echo bare $1").chmod(0o755)
    pool.write("../.profile", "export FROM_PROFILE=yes")
    env = {"PATH": f"{pool.dir}/bin:{pool.env['PATH']}"}
    common = "-sync", "y", "-o", "out", "-j", "y"
    qsub(pool, *common, stdin="#!/usr/bin/env bash\necho ${BASH_VERSION:+bash} $FROM_PROFILE")
    qsub(pool, *common, "-V", stdin="tool; echo $FROM_PROFILE $SGE_ROOT", env=env)
    qsub(pool, *common, "-V", "-b", "y", "tool", "a b", env=env)
    qsub(pool, *common, "-V", "-b", "y", "-shell", "n", "tool", "a b", env=env)
    qsub(pool, *common, "-V", "-b", "y", "-shell", "n", "bare", "x", env=env)
    qsub(pool, *common, "-S", "/bin/cat", stdin="#!/bin/false\n")
    qsub(pool, *common, stdin="\ufeff#!/bin/sh\r\n#$ -N saved\r\necho $JOB_NAME\r\n")
    assert pool.read("out").splitlines() == [
        "bash yes", "found 0", pool.env["SGE_ROOT"], "found 2", "found 1", "bare x", "#!/bin/false", "saved"]


def test_a_job_submits_another_and_passes_on_nothing_of_its_own(pool):
    pool.write("inner.sh", 'echo "$JOB_ID $SGE_TASK_ID $NSLOTS $PE$PE_HOSTFILE $(ls -d $TMPDIR | wc -l)"')
    qsub(pool, "-sync", "y", "-t", "5", "-pe", "smp", "2",
         stdin="$SGE_BINARY_PATH/qsub -sync y -V -cwd -o out inner.sh")
    assert pool.read("out") == "2 undefined 1  1\n"


def test_odd_text_stays_text(pool):
    name, value = "<b>it's \"$(x)\"</b>", "a 'b' \"c\" $(Cluster) $$(Machine) \\\n\x1b"
    folder = pool.write("odd $(x), 'y' \"z\\/keep", "").parent
    script = 'printf "%s|" "$JOB_NAME" "$A" "$1"'
    job = qsub(pool, "-h", "-t", "3", "-N", name, "-v", f"A={value}", "-o", folder, "-", value, stdin=script)
    qsub(pool, "-sync", "y", "-N", name, "-v", f"A={value}", "-o", folder, "-", value, stdin=script)
    pool.run("qalter", "-j", "y", "-v", "B=1", job)
    pool.run("qrls", name)
    until(lambda: not pool.queue("ClusterId"))
    for suffix in "o1.3", "o2":
        assert (folder / f"{name.replace('/', '_')}.{suffix}").read_text() == f"{name}|{value}|{value}|"


def test_what_fsl_passes_draws_no_warning(pool):
    options = ("-V -shell n -r y -q long.q -binding linear:slots -M me -m n -l mem_free=100M -l arch=lx*|sol "
               "-pe openmp 2 -w e -R y -P lab -p 0 -hold_jid 99")
    assert held(pool, options, "RequestCpus RequestMemory BatchQueue") == "2 200 long.q"


def test_kaldis_arrays_run_every_task(pool):
    job = qsub(pool, "-h", "-v", "PATH", "-l", "arch=*64*,ram_free=1M", "-t", "1:5",
               stdin="#$ -o out#a comment\n#$ -N 'a#b'\necho $JOB_NAME$SGE_TASK_ID")
    pool.run("qdel", f"{job}.2:4:2")
    pool.run("qrls", job)
    until(lambda: not pool.queue("ClusterId"))
    assert sorted(pool.read("out").split()) == ["a#b1", "a#b3", "a#b5"]


def test_an_earlier_stage_may_make_the_task_file_the_program_and_the_folders(pool):
    make = qsub(pool, "-h", stdin="mkdir new; echo 'echo task' >new/tasks; echo 'echo $#' >new/tool; "
                                  "chmod +x new/tool")
    later = "-hold_jid", make, "-v", f"PATH={pool.dir}/new:/usr/bin:/bin"
    qsub(pool, *later, "-t", "1", "-o", "new", "-e", "new",
         stdin="sh new/tasks; env | grep ^ROOST_.*_NAME=STD")
    qsub(pool, *later, "-j", "y", "-o", "new", "-b", "y", "-shell", "n", "tool", "a  b")
    qsub(pool, *later, "-wd", "new", "-i", "tasks", "-b", "y", "sh")
    qsub(pool, *later, "-b", "y", "-shell", "n", "never")
    pool.run("qrls", make)
    until(lambda: pool.queue("ClusterId", "JobStatus") == ["5 5"])
    made = {file.name: file.read_text() for file in pool.dir.glob("new/*.*")}
    assert made == {"STDIN.o2.1": "task\n", "STDIN.e2.1": "", "tool.o3": "1\n",
                    "sh.o4": "task\n", "sh.e4": ""}
    assert pool.read("never.e5") == "never: not found\n"


def test_tasks_that_wait_for_counterparts_are_listed_by_their_state(pool):
    first = qsub(pool, "-t", "1-600", "-h", "-b", "y", "true")
    qsub(pool, "-t", "1-600", "-hold_jid_ad", first, "-b", "y", "true")
    pool.run("qmod", "-d", "all.q")
    pool.run("qdel", f"{first}.2", f"{first}.250-300", f"{first}.600")
    rows = [row.split() for row in pool.run("qstat").stdout.splitlines()]
    assert {row[4]: row[-1] for row in rows if row[0] == "2"} == {
        "qw": "2,250-300:1,600", "hqw": "1,3-249:1,301-599:1"}


def test_resources_are_booked(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n"
                   'MACHINE_RESOURCE_Matlab = 4\nGpuType = "P100"\nSTARTD_ATTRS = GpuType\n')
    assert held(pool, "-pe smp 2 -l h_vmem=1G,h_rt=1::30,matlab=2,gpu",
                "RequestMemory AllowedExecuteDuration RequestMatlab RequestGPUs") == "2048 3630 4 1"
    assert held(pool, "-l vf=1000m,tmp_free=1M,slots=3",
                "RequestMemory RequestDisk RequestCpus") == "2862 1024 3"
    assert held(pool, "-pe smp 4 -l mem_free=6G", "RequestMemory") == "8192"
    for options, cores in ("-pe smp 2-", 4), ("-pe mpi -3", 3), ("-pe smp -4 -l h_rss=3G", 2), ("-l excl", 4):
        assert held(pool, options, "RequestCpus") == str(cores)
    qsub(pool, "-sync", "y", "-o", "out", "-l", "gpus=2,gputype=K80|P1*,h=*,h_stack=9M,s_core=0",
         "-soft", "-l", "arch=x", stdin="echo $SGE_HGR_gpu $(ulimit -s)")
    assert pool.read("out") == "0 1 9216\n"
    said = pool.run("qsub", "-w", "e", "-l", "gputype=K80", stdin="true", status=1)
    assert "no suitable queues" in said.stderr
    assert "no suitable queues" in pool.run("qalter", "-l", "gpu=3", "-w", "e", "1", status=1).stdout


def test_only_a_stated_limit_kills(pool):
    grow = "exec /usr/bin/python3 -c \"import time; a = b'x' * (200 << 20); time.sleep({})\""
    waiters = [pool.start("qsub", "-sync", "y", "-N", "big", *options, "-b", "y", grow.format(seconds))
               for options, seconds in (((), 3), (("-l", "mem_free=20M"), 3), (("-l", "h_vmem=20M"), 100))]
    assert [waiter.wait() for waiter in waiters] == [0, 0, 1]
    assert "SIGKILL" in waiters[2].stderr.read()


def test_a_queue_is_chosen_by_its_limits(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nQUEUE_short = max_time=1h\nQUEUE_long = max_time=2d\n")
    assert held(pool, "-q short.q,long.q -l h_rt=60", "BatchQueue") == "short"
    assert held(pool, "-q short.q,long.q@@allhosts -l h_rt=7200", "BatchQueue") == "long"
    assert 'unknown queue "medium"' in pool.run("qsub", "-q", "medium", stdin="true", status=1).stderr


def test_what_is_not_honoured_is_named(pool):
    for options in "-js 5", "-dl 01010000", "-pty y", "-binding striding:2:2", "-pe x 2", "-o no/x":
        assert options.split()[0] in pool.run("qsub", "-h", *options.split(), stdin="true").stderr
    for options in "-l swap_free=1G", "-soft -l h_rt=5":
        assert options.partition("=")[0] in pool.run("qsub", "-h", *options.split(), stdin="true").stderr
    pool.write("loop", "-@ loop")
    for options in "-ckpt x", "-ar 1", "-jsv x", "-@ loop", "-W":
        assert options.split()[0] in pool.run("qsub", *options.split(), stdin="true", status=None).stderr
    assert "SGE_ROOT" in pool.run("qsub", stdin="#PBS -N x\ntrue", status=1).stderr
    assert pool.run("qsub", stdin="true\n#$ -j oe", status=7).stderr.startswith("STDIN:2: ")
    assert " both\n" in pool.run("qsub", "-verify", stdin="#PBS -N x\n#$ -N both").stdout
    assert "limit" in pool.run("qsub", "-t", "1-2000000000", stdin="true", status=1).stderr
    assert len(pool.queue("ClusterId")) == 8


def test_code_99_runs_it_again_and_signals_warn_it(pool):
    qsub(pool, "-sync", "y", "-r", "n", "-o", "out", stdin='echo $RESTARTED; [ "$RESTARTED" = 1 ] || exit 99')
    assert pool.read("out") == "0\n1\n"
    script = f"trap 'echo USR1; exit' USR1; trap 'echo USR2; exit' USR2; echo ready; {AWAIT_GO}"
    qsub(pool, "-l", "s_rt=2,h_rt=100", "-V", "-o", "soft", stdin=script)
    job = qsub(pool, "-notify", "-o", "deleted", stdin=script)
    until(lambda: pool.read("deleted"))
    pool.run("qdel", job)
    until(lambda: (pool.read("soft"), pool.read("deleted")) == ("ready\nUSR1\n", "ready\nUSR2\n"))


def test_sync_ends_with_an_interrupt_or_a_deletion(pool):
    for end, words in (lambda: waiter.send_signal(signal.SIGINT), "Interrupted!"), \
            (lambda: pool.run("qdel", "*"), "Unable to run job 2.1\n"):
        waiter = pool.start("qsub", "-sync", "y", "-h", "-t", "1-2", "-b", "y", "true")
        waiter.stdout.readline()
        end()
        assert waiter.wait() == 1 and words in waiter.stderr.read()
        assert pool.queue("ClusterId") == []
    said = pool.run("qsub", "-now", "y", "-t", "1-5", "-cwd", stdin=AWAIT_GO, status=1)
    assert "could not be scheduled" in said.stderr


def test_a_job_that_may_not_run_again_does_not(pool):
    job = qsub(pool, "-r", "n", "-o", "out", stdin=f"echo started; {AWAIT_GO}")
    until(lambda: pool.read("out"))
    assert "not rerunable" in pool.run("qmod", "-rj", job).stdout
    assert "goes on" in pool.run("qhold", job).stderr
    pool.kill("roost-run")
    until(lambda: pool.history(job, "JobStatus") == ["3"])
    assert pool.read("out") == "started\n"


def test_jobs_of_other_dialects_are_changed(pool):
    pool.submit_script('echo "$A $B $1"', "hold = true\noutput = out$(Process)\nenvironment = A=$(Process)\n"
                       "arguments = old\nrequirements = OpSys == \"LINUX\"\nbatch_name = theirs\nqueue 3")
    pool.run("qalter", "-l", "h_vmem=1G,arch=lx*", "-pe", "smp", "2", "-p", "5", "-v", "B=new", "theirs",
             "--", "a b")
    assert pool.queue("1.0", "RequestMemory", "RequestCpus", "JobPrio") == ["2048 2 5"]
    pool.run("qdel", "1.1")
    pool.run("qhold", "-h", "o", "1.3")
    pool.run("qrls", "1")
    until(lambda: pool.queue("ProcId", "JobStatus") == ["2 5"])
    pool.run("qrls", "-h", "o", "1")
    pool.wait()
    assert [pool.read(f"out{proc}") for proc in range(3)] == ["", "1 new a b\n", "2 new a b\n"]


def test_qalter_replaces_lists_and_qmod_drains(pool):
    first = qsub(pool, "-t", "1-2", "-h", "-b", "y", "true")
    second = qsub(pool, "-t", "1-2", "-hold_jid", first, "-l", "h_rt=5,gpu=0,h_vmem=1G,tmp_free=5M",
                  "-b", "y", "true")
    assert "(disabled)" in pool.run("qmod", "-d", "all.q").stdout
    pool.run("qalter", "-l", "mem_free=2G", "-hold_jid", "NONE", "-hold_jid_ad", first, "-wd", "..", second)
    assert set(pool.queue(second, "AllowedExecuteDuration", "RequestMemory")) == {"undefined 2048"}
    assert set(pool.queue(second, "RequestDisk")) == {"1024"}
    pool.run("qrls", f"{first}.2")
    assert len(pool.queue("ClusterId")) == 4
    assert "(enabled)" in pool.run("qmod", "-e", "*@*").stdout
    until(lambda: pool.queue("ClusterId", "ProcId") == ["1 0", "2 0"])
    assert (pool.dir.parent / "true.o2.2").exists()


def test_condor_qsub_needs_no_sge_root(pool):
    del pool.env["SGE_ROOT"]
    fsl = "condor_qsub -V -cwd -shell n -b y -r y -M me -m n -N stage -l h_rt=60 -o . -e .".split()
    said = pool.run(*fsl, "echo one")
    assert (said.stdout, said.stderr) == ('Your job 1 ("stage") has been submitted\n', "")
    said = pool.run("condor_qsub", "--hold_jid=1", "-t1-2", "-o", "out", "-j", "oe",
                    stdin="echo $SGE_TASK_ID >&2")
    assert said.stdout == 'Your job 2 ("STDIN") has been submitted\n'
    until(lambda: not pool.queue("ClusterId"))
    assert [pool.read(name) for name in ("stage.o1", "out.1", "out.2")] == ["one\n", "1\n", "2\n"]
    pool.write("torque.sh", "#PBS -l nodes=1:ppn=2,mem=1gb,walltime=0:5:0,software=x\ntrue\n")
    said = pool.run("condor_qsub", "-z", "-h", "-f", "torque.sh")
    assert said.stdout == "" and "-l software" in said.stderr
    assert pool.queue("RequestCpus", "RequestMemory", "AllowedExecuteDuration") == ["2 1024 300"]
