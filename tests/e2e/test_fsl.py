"""Story 2e. FSL does not install here, so these stand-ins make the calls of each of its three fsl_subs."""

import datetime
import re
import xml.etree.ElementTree as ET

import pytest
from conftest import BIN, until

CORES, SUBJECTS = 4, 8
TASK_SCRIPT = """#!/bin/sh

#$ -S /bin/sh

exec /bin/sh -c "$(sed -n "${SGE_TASK_ID}p" .commands)"
"""


class Shell:
    """One that has `roost` on its PATH, behind another Grid Engine's commands, and has run the one line."""

    def __init__(self, pool):
        self.pool = pool
        for name in ("qsub", "qconf", "qstat", "condor_qsub"):
            pool.write(f"other/{name}", "#!/bin/sh\necho the wrong one >&2; exit 9\n")
        (pool.dir / "other/roost").symlink_to(BIN / "roost")

    def run(self, line, *words, **options):
        """Unquoted words in `line` are split, as fsl_sub's are."""
        done = self.pool.run("sh", "-c", f'eval "$(roost env gridengine)"; exec {line} "$@"', "sh", *words,
                             env={"PATH": f"{self.pool.dir}/other:/usr/bin:/bin", "FSLDIR": "/opt/fsl"},
                             **options)
        assert done.stderr == "" or done.returncode != 0
        return done.stdout


def job_in(reply):
    return reply.split()[2].split(".")[0]


def shell_fsl_sub(shell, name, command, after, qsub="qsub", options="-q long.q -binding linear:slots"):
    shell.run("sh -c 'test -d \"$SGE_ROOT\" && qconf -sq long.q'")
    common = f"{options} -M me@example.org -N {name} -m a -o logs -e logs" + (after and f" -hold_jid {after}")
    if command:
        return job_in(shell.run(f"{qsub} -V -cwd -shell n -b y -r y {common}", *command))
    return job_in(shell.run(f"{qsub} -V -cwd {common} -t 1-{SUBJECTS}", stdin=TASK_SCRIPT))


def neurodebian_fsl_sub(*call):
    return shell_fsl_sub(*call, qsub="condor_qsub", options="-l h_rt=3600")


def python_fsl_sub(shell, name, command, after):
    assert re.search(r"^shell_start_mode +unix_behavior$", shell.run("qconf -sq all.q"), re.M)
    options = ["-V", '-v FSLSUB_JOBID_VAR=JOB_ID,FSLSUB_ARRAYCOUNT_VAR="",OMP_NUM_THREADS=1',
               "-binding linear:1", "-m a", "-o logs", "-e logs", f"-N {name}", "-cwd", "-q all.q", "-r y",
               *([f"-hold_jid {after}"] if after else []),
               *([] if command else [f"-t 1-{SUBJECTS}", "-S /bin/bash"])]
    body = " ".join(command) or 'exec /bin/bash -c "$(sed -n -e "${SGE_TASK_ID}p" .commands)"'
    wrapper = shell.pool.write("wrapper", "#!/bin/bash\n\n" + "".join(f"#$ {o}\n" for o in options) + body)
    reply = shell.run("qsub", wrapper)
    wrapper.unlink()
    assert re.fullmatch(r"Your job.* has been submitted\n", reply)
    return job_in(reply)


@pytest.mark.parametrize("fsl_sub", [shell_fsl_sub, neurodebian_fsl_sub, python_fsl_sub])
def test_a_task_file_takes_all_cores_and_the_stages_run_in_order(pool, fsl_sub):
    shell = Shell(pool)
    (pool.dir / "logs").mkdir()
    pool.write("register", "#!/bin/sh\ntouch $1.started\nuntil [ -e go ]; do sleep 0.02; done\n"
                           "echo $1 $FSLDIR; echo register >> order\n")
    pool.write("stage", "#!/bin/sh\necho $1 >> order\n")
    pool.write(".commands", "".join(f"./register s{n}\n" for n in range(1, SUBJECTS + 1)))

    tasks = fsl_sub(shell, "tbss_2_reg", [], "")
    mean = fsl_sub(shell, "tbss_3_postreg", ["./stage", "postreg"], tasks)
    fsl_sub(shell, "tbss_4_prestats", ["./stage", "prestats"], mean)
    until(lambda: len(list(pool.dir.glob("*.started"))) == CORES)
    assert [row.split()[4] for row in shell.run("qstat").splitlines()[2:]] == [*"rrrr", "qw", "hqw", "hqw"]

    pool.write("go", "")
    pool.run("roost", "wait", 1, 2, 3)
    assert pool.read("order").split() == ["register"] * SUBJECTS + ["postreg", "prestats"]
    assert pool.read(f"logs/tbss_2_reg.o{tasks}.{SUBJECTS}") == f"s{SUBJECTS} /opt/fsl\n"


def test_threaded_jobs_and_architectures_pass_fsl_subs_checks(pool):
    shell = Shell(pool)
    shell.run("qconf -sp openmp")
    listed = [row.split()[0] for row in shell.run("qstat -g c -pe openmp").splitlines()[2:]]
    assert listed == ["all.q", "long.q", "short.q", "verylong.q", "veryshort.q"]
    summary = ET.fromstring(shell.run("qstat -g c -pe shmem -xml"))
    assert [name.text for name in summary.iter("name")] == listed
    arch = shell.run("qhost").splitlines()[3].split()[1]
    shell.run(f"qsub -V -cwd -shell n -b y -r y -q short.q -pe openmp 2 -w e -l arch={arch} -l mem_free=100M"
              " -sync y -o out printenv NSLOTS")
    assert pool.read("out") == "2\n"


def test_the_python_fsl_sub_can_write_its_configuration_and_report_on_jobs(pool):
    shell = Shell(pool)
    assert shell.run("qconf -sql") == "all.q\n"
    queue = dict(line.split(maxsplit=1) for line in shell.run("qconf -sq all.q").splitlines())
    assert "BATCH" in queue["qtype"] and "shmem" in queue["pe_list"].split(" ") and queue["slots"] == "4"
    assert {queue[limit] for limit in ("h_rt", "h_cpu", "h_vmem", "h_rss")} == {"INFINITY"}
    _, host = ET.fromstring(shell.run("qhost -q -xml"))
    assert host.find("hostvalue[@name='mem_total']").text == "8.0G"
    assert host.find("queue[@name='all.q']/queuevalue[@name='slots']").text == "4"

    def details(job):
        return ET.fromstring(shell.run(f"qstat -j {job} -xml")).find("djob_info/element")

    pool.write("work", "#!/bin/sh\ntouch $SGE_TASK_ID; until [ -e go ]; do sleep 0.02; done\n"
                       "exit $((SGE_TASK_ID - 1))")
    shell.run("qsub -cwd -t 1-2 work")
    shell.run("qsub -cwd -hold_jid 1 -b y true")
    until(lambda: (pool.dir / "1").exists() and (pool.dir / "2").exists())
    tasks = details(1).findall("JB_ja_tasks/ulong_sublist")
    assert [task.findtext("JAT_task_number") for task in tasks] == ["1", "2"]
    assert int(tasks[0].findtext("JAT_start_time")) >= int(details(1).findtext("JB_submission_time"))
    assert details(2).find("JB_ja_tasks") is None and len(details(2).find("JB_jid_predecessor_list")) == 1

    pool.write("go", "")
    until(lambda: details(1) is None)
    records = [dict(line.split(maxsplit=1) for line in block.strip().splitlines())
               for block in shell.run("qacct -j 1").split("=" * 62)[1:]]
    assert sorted((int(r["taskid"]), int(r["exit_status"])) for r in records) == [(1, 0), (2, 1)]
    for key in ("qsub_time", "start_time", "end_time"):
        assert datetime.datetime.strptime(records[0][key], "%a %b %d %H:%M:%S %Y").year >= 2024
