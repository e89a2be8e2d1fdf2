"""Torque's qsub: scripts, options, resources and what a job finds when it runs."""

import os
import re
import shutil
import time

from conftest import until

AWAIT = 'await() { until [ -e "$PBS_O_WORKDIR/$1" ]; do sleep 0.02; done; }\n'


def qsub(pool, script, *options, **more):
    """Submits the script on standard input, and returns the id without its server."""
    return pool.run("qsub", *options, stdin=AWAIT + script, **more).stdout.partition(".")[0]


def finish(pool):
    until(lambda: not pool.queue("ClusterId"))


def refusal(pool, *options, status=2, script="true\n"):
    result = pool.run("qsub", *options, status=status, stdin=script)
    assert result.stdout == ""
    return result.stderr


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def test_a_script_runs_at_home_from_a_login_shell_with_its_directives_and_variables(pool):
    home = pool.dir.parent
    (home / ".profile").write_text("export FROM_PROFILE=yes PATH=/profile:/usr/bin:/bin\n")
    script = pool.write("job.sh", """#!/bin/bash
#PBS -N first   # a comment
#PBS
  #PBS -l nodes=1:ppn=2,\\
      walltime=10:00 -A
# An ordinary comment.
#PBS -lmem=1gb -q long@head -v ''
#PBS -l walltime=1:00:00,pmem=
env; echo "args=$#:$2" "in=$PWD"; echo "hosts=$(cat "$PBS_NODEFILE" "$PBS_GPUFILE" | xargs)"
[[ bash ]] && echo oops >&2
exit 3
#PBS -N late
""")
    result = pool.run("qsub", "-h", "job.sh", "-N", "my job", "-l", "mem=300MB", "-F", "a 'b c'",
                      "-v", "A=1,B='x,y',OWN,C=p\\,q,D=it's", env={"OWN": "mine", "UNSENT": "1"})
    server = re.fullmatch(r"1\.(\S+)\n", result.stdout)[1]
    assert result.stderr.splitlines() == [
        "qsub: warning: job.sh:12: this directive comes after the first command, and is ignored"]
    script.unlink()
    assert pool.queue("RequestCpus", "RequestMemory", "AllowedExecuteDuration") == ["2 300 3600"]
    pool.run("qrls", "1")
    pool.run("qsub", "-Vz", "-dsub", "-joe", "-N", "all", status=2)
    (pool.dir / "sub").mkdir()
    quiet = pool.run("qsub", "-Vz", "-dsub", "-joe", "-N", "all", stdin="env; pwd >&2",
                     env={"SENT": "a b", "PBS_ARRAYID": "9"})
    assert quiet.stdout == ""
    finish(pool)

    seen = variables(pool.read("my job.o1"))
    assert seen | {
        "PBS_JOBID": f"1.{server}", "PBS_JOBNAME": "my job", "PBS_QUEUE": "long", "PBS_NP": "2",
        "PBS_NUM_NODES": "1", "PBS_NUM_PPN": "2", "PBS_WALLTIME": "3600", "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_O_WORKDIR": str(pool.dir), "PBS_O_HOME": str(home), "PBS_O_PATH": pool.env["PATH"],
        "PBS_O_HOST": server, "A": "1", "B": "x,y", "OWN": "mine", "C": "p,q", "D": "it's",
        "FROM_PROFILE": "yes", "args": f"2:b c in={home}",
        "hosts": f"{server} {server}"} == seen
    assert shutil.which("qsub", path=seen["PATH"]) and seen["PATH"].startswith("/profile:/usr/bin:/bin")
    assert "UNSENT" not in seen and pool.read("my job.e1") == "oops\n"
    assert pool.history(1, "ExitCode") == ["3"]

    seen = variables(pool.read("all.o2"))
    assert (seen["SENT"], seen["PATH"], seen["PBS_QUEUE"]) == ("a b", pool.env["PATH"], "batch")
    assert "PBS_ARRAYID" not in seen and not (pool.dir / "all.e2").exists()
    assert pool.read("all.o2").endswith(f"\n{pool.dir}/sub\n")


def test_what_reads_the_script_and_its_directives(pool):
    python = "#!/usr/bin/python3\n#PBS -N py\nprint(6 * 7)\n"
    pool.run("qsub", "-S", "/bin/sh", stdin=python)
    pool.run("qsub", "-S", "/usr/bin/python3", "-C", "", stdin="#PBS -N unread\nprint(6 * 7)\n")
    pool.run("qsub", "-S", "/bin/bash", stdin="#!/bin/sh\n#X -N x\necho ${BASH_VERSION:+42}\n",
             env={"PBS_DPREFIX": "#X"})
    pool.write("dos.sh", b"\xef\xbb\xbf#!/bin/sh\r\n#$ -N ge\r\n#PBS -N dos\r\n\r\necho 42\r\n")
    pool.run("qsub", "dos.sh")
    finish(pool)
    assert [pool.read(name) for name in ("py.o1", "STDIN.o2", "x.o3", "dos.o4")] == ["42\n"] * 4


def test_output_paths(pool):
    home, odd = pool.dir.parent, "a \"b\" 'c' $(d) $$(Machine) <e>\n"
    (pool.dir / "logs").mkdir()
    both = "echo out; echo err >&2"
    server = pool.run("qsub", "-o", "logs", "-e", "localhost:${PBS_JOBID}-$PBS_JOBNAME-$X-$NONE", "-vX=x",
                      stdin=both).stdout.strip()[2:]
    qsub(pool, both, "-N", odd + "/", "-k", "e")
    qsub(pool, both, "-j", "eo", "-o", "unused", "-e", odd + "x")
    assert "new of -o did not exist" in pool.run("qsub", "-o", "new/", "-e/dev/null", stdin=both).stderr
    qsub(pool, both, "-W", "umask=027", "-o", "~/masked", "-w", "logs")
    finish(pool)
    assert {str(path.relative_to(home)): path.read_text() for path in home.rglob("*")
            if path.is_file() and pool.home not in path.parents} == {
        "work/logs/STDIN.o1": "out\n", f"1.{server}-STDIN-x-$NONE": "err\n",
        f"work/{odd}_.o2": "out\n", f"{odd}_.e2": "err\n", f"work/{odd}x": "out\nerr\n",
        "work/new/STDIN.o4": "out\n", "masked": "out\n", "work/logs/STDIN.e5": "err\n"}
    assert (home / "masked").stat().st_mode & 0o777 == 0o640


def test_arrays(pool):
    script = 'echo "$PBS_ARRAYID ${PBS_JOBID%%.*} $PBS_JOBNAME $PBS_ARRAY_INDEX"; await go'
    assert qsub(pool, script, "-t", "7,0-2%2", "-N", "a", "-e", "err") == "1[]"
    until(lambda: pool.read("a.o1-0") and pool.read("a.o1-1"))
    assert qsub(pool, script, "-J", "2-4:2", "-N", "pro", "-e", "e^array_index^") == "2[]"
    until(lambda: pool.read("pro.o2.4"))
    assert pool.queue(1, "JobStatus") == ["2", "2", "1", "1"]
    pool.write("go", "")
    finish(pool)
    assert (pool.read("a.o1-7"), pool.read("pro.o2.4")) == ("7 1[7] a-7 \n", "4 2[4] pro 4\n")
    assert (pool.dir / "err-7").exists() and (pool.dir / "e4").exists()


def test_the_resource_grammar(pool):
    pool.configure("NUM_CPUS = 8\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = 0 1\nMACHINE_RESOURCE_Fpga = 3\n"
                   "MATLAB_LIMIT = 2\nNODE_NAME = n1.lab\n")
    cases = {
        "nodes=1:ppn=4:gpu": "4 128 1",
        "nodes=1:gpus=2:exclusive_process,pmem=1g": "1 1024 2",
        "nodes=n1:ppn=2+n1.lab,pmem=100mb,mem=1000K": "3 300 undefined",
        "NODES=1,ncpus=3,vmem=64mw,gres=gpu:1": "3 512 1",
        "procs=5,mem=2097152,vmem=5gb,walltime=0": "5 2 undefined",
        "select=1:ncpus=4:mem=954MB": "4 954 undefined",
        "select=2:ncpus=3:mem=1gb:ngpus=1:mpiprocs=1": "6 2048 2",
    }
    for resources in cases:
        assert pool.run("qsub", "-h", "-l", resources, stdin="true").stderr == ""
    assert pool.queue("RequestCpus", "RequestMemory", "RequestGPUs") == list(cases.values())

    job = qsub(pool, "true", "-h", "-l", "fpga=2,software=matlab+2,file=1mb,walltime=1:02:03:04.5",
               "-L", "tasks=2:lprocs=2", "-p", "-5", "-K", "7", "-a", "209901020304.05")
    start = int(time.mktime((2099, 1, 2, 3, 4, 5, 0, 0, -1)))
    assert pool.queue(job, "RequestFpga", "ConcurrencyLimits", "RequestDisk", "AllowedExecuteDuration",
                      "RequestCpus", "JobPrio", "JobMaxVacateTime", "DeferralTime") == [
        f"2 matlab:2 1024 93784 4 -5 7 {start}"]

    qsub(pool, 'cat "$PBS_GPUFILE"; wc -l <"$PBS_NODEFILE"', "-l", "nodes=n1:gpus=2", "-n", "-o", "whole")
    qsub(pool, 'cat "$PBS_NODEFILE"; echo $OMP_NUM_THREADS $NCPUS', "-o", "hybrid",
         "-l", "select=1:ncpus=6:mpiprocs=2:ompthreads=3")
    until(lambda: pool.read("hybrid").count("\n") == 3 and pool.read("whole").count("\n") == 3)
    assert pool.read("whole") == "n1.lab-gpu0\nn1.lab-gpu1\n1\n"
    assert pool.read("hybrid") == "n1.lab\nn1.lab\n3 6\n"


def test_what_cannot_be_honoured_is_named(pool):
    for words, named in [
        ("-l waltime=1", "did you mean walltime"), ("-l mem=lots", "mem=lots"), ("-l walltime=1h", "1h"),
        ("-l walltime=1-00:00:00", "DD:"), ("-l walltime=2-12:00:00", "DD:"),
        ("-l nodes=0", "nodes=0"), ("-l nodes=1:mics=2", "mics"), ("-l nodes=1:ppn=99999999999", "ppn"),
        ("-l nodes", "NAME=VALUE"), ("-t 3-1", "-t"), ("-t 1-3%0", "-t"), ("-p 1024", "-p"),
        ("-r maybe", "-r"), ("-k x", "-k"), ("-d nowhere", "-d"), ("-l prologue=none", "prologue"),
        ("-a 99", "-a"), ("-m x", "-m"), ("-x", "-I"), ("-D /jail", "-D"),
        ("-u somebody", "-u"), ("-W umask=9999", "umask"), ("-W stagein=a", "stagein"), ("-Y", "-Y"),
        ("-W depend=synccount:2", "synccount"), ("-W depend=afterwards:1", "afterwards"), ("-N", "-N"),
        ("-cwd", "SGE_ROOT"), ("-terse", "SGE_ROOT"), ("-pe smp 2", "SGE_ROOT"), ("-hold_jid 1", "SGE_ROOT"),
        ("-j y", "SGE_ROOT"), ("-b y ls", "SGE_ROOT"), ("-l h_rt=60", "SGE_ROOT"), ("a.sh b", "-F"),
    ]:
        assert named in refusal(pool, *words.split()), words
    assert "SGE_ROOT" in refusal(pool, script="#$ -N a\ntrue\n", status=1)
    assert "STDIN:2: illegal -j" in refusal(pool, script="#!/bin/sh\n#PBS -j x\n", status=1)
    assert "limit" in refusal(pool, "-t", "0-4000000000", status=1)
    assert "missing.sh" in refusal(pool, "missing.sh", status=1)
    assert "Invalid Job Dependency" in refusal(pool, "-W", "depend=afterok:9", status=208)
    assert pool.queue("ClusterId") == []

    warnings = pool.run("qsub", *"-h -c enabled -f -X -T x -v UNSET -S /bin/sh@n1".split(),
                        "-l", "qos=high,software=none,mem=4000", "-W", "group_list=x,x=FLAGS:A",
                        "-W", "depend=afterok:", stdin="#PBS –N dash\n#pbs -N low\n").stderr
    for named in ("-c", "-f", "-X", "-T", "UNSET", "-S", "qos", "software", "4000 bytes", "group_list",
                  "FLAGS", "–N", "#pbs", "names no job"):
        assert named in warnings

    pool.configure("NUM_CPUS = 4\nQUEUE_cpu = nodes=*\n")
    pool.run("roost", "reconfigure")
    assert "Unknown queue" in refusal(pool, "-q", "gpu", status=172)
    plain = qsub(pool, "echo $PBS_QUEUE $(wc -l <$PBS_NODEFILE)", "-qbatch", "-n", "-lnodes=localhost:ppn=2")
    until(lambda: pool.read(f"STDIN.o{plain}") == "batch 2\n")


def test_dependencies(pool):
    good, bad = qsub(pool, "await go"), qsub(pool, "await go; false")
    array = qsub(pool, "await go; test $PBS_ARRAYID = 3", "-t", "3-4", "-h")
    last = qsub(pool, "touch $PBS_O_WORKDIR/on", "-W", "depend=on:2")
    cases = {
        "ok": f"afterok:{good}.server,afternotok:{bad}", "any": f"afterany:{good}:{bad}",
        "task": "afterok:3[3].server", "array": f"afteranyarray:{array}[2]", "started": f"after:{good}:{bad}",
        "never1": f"afterok:{good}:{bad}", "never2": f"afternotok:{good}", "never3": f"afterokarray:{array}",
        "before1": f"afterok:{good},beforeok:{last}", "before2": f"beforeany:{last}",
    }
    for name, depend in cases.items():
        qsub(pool, f"touch $PBS_O_WORKDIR/{name}", "-W", f"depend={depend}")
    assert "count" in refusal(pool, "-W", f"depend=afterokarray:{array}[1]")
    assert "depend=on" in refusal(pool, "-W", f"depend=beforeok:{last}", status=208)

    def done():
        return {name for name in [*cases, "on"] if (pool.dir / name).exists()}

    until(lambda: {"started", "before2"} <= done())
    assert done() == {"started", "before2"}
    pool.write("go", "")
    pool.run("qrls", array)
    finish(pool)
    assert done() == {"ok", "any", "task", "array", "started", "before1", "before2", "on"}


def test_limits_end_a_job_and_no_stated_memory_is_no_limit(pool):
    eat = "#!/usr/bin/python3\nimport time\nheld = bytearray(b'x') * (200 << 20)\n"
    qsub(pool, "sleep 100", "-l", "walltime=1")
    pool.run("qsub", "-l", "mem=50mb", stdin=eat + "time.sleep(100)")
    pool.run("qsub", stdin=eat + "time.sleep(1.2)")
    qsub(pool, "ulimit -t; nice", "-l", "pcput=1:00,nice=19", "-o", "limits")
    finish(pool)
    assert sorted(pool.history("ClusterId", "ExitCode")) == ["1 undefined", "2 undefined", "3 0", "4 0"]
    assert pool.read("limits") == "60\n19\n"


def test_cput_ends_a_job(pool):
    qsub(pool, "while :; do :; done", "-l", "cput=1")
    finish(pool)
    assert "PbsCpuSeconds" in pool.history("RemoveReason")[0]
    assert "exit_status = -12" in pool.run("qstat", "-f").stdout


def test_staging_prologue_epilogue_and_blocking(pool):
    home = pool.dir.parent
    pool.write("in put", "data\n")
    pool.write("note", '#!/bin/sh\necho "${0##*/} $4 ${10}"\n')
    pool.write("bin/scp", f'#!/bin/sh\necho "$@" >{pool.dir}/copied\n')
    pool.run("qsub", "-V", "-N", "staged", "-l", "prologue=note,epilogue=note",
             "-W", f"stagein=$TMPDIR/in@localhost:{pool.dir}/in put",
             "-W", "stageout=result@localhost:work/result,result@far:kept,block=true",
             stdin='cat "$TMPDIR/in" >result; exit 7', status=7,
             env={"PATH": f"{pool.dir}/bin{os.pathsep}{pool.env['PATH']}"})
    assert pool.read("result") == (home / "result").read_text() == "data\n"
    assert pool.read("copied") == "-Brp -- result far:kept\n"
    assert pool.read("staged.o1") == "note staged \nnote staged 7\n"


def test_the_last_task_of_a_long_array_is_checked(pool):
    for task in range(2100):
        (pool.dir / "out" / str(task)).mkdir(parents=True)
    options = ["-h", "-j", "oe", "-o", "out/$PBS_ARRAYID/log"]
    assert pool.run("qsub", "-t", "0-2099", *options, stdin="true").stderr == ""
    assert "out/2500 does not exist" in pool.run("qsub", "-t", "0-2500", *options, stdin="true").stderr


def test_a_no_break_space_parts_the_words_of_a_directive(pool):
    assert pool.run("qsub", "-h", stdin="#PBS\u00a0-p\u00a07\ntrue\n").stderr == ""
    assert pool.queue("JobPrio") == ["7"]
