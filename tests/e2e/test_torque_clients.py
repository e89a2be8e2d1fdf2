"""The calls that four tools make of Torque, made by scripts of our own. tests/peers runs real clients."""

import re
from xml.etree import ElementTree

from conftest import until


def test_nextflows_calls(pool):
    pool.write(".command.run", f"""#!/bin/bash
#PBS -N nf-align_1
#PBS -o {pool.dir}/.command.log
#PBS -j oe
#PBS -q long
#PBS -P genomics
#PBS -l nodes=1:ppn=2
#PBS -l walltime=01:00:00
#PBS -l mem=1gb
NXF_CHDIR={pool.dir}
echo started; sleep 100
""")
    result = pool.run("qsub", "-N", "nf-align_1", ".command.run")
    job = result.stdout.strip()
    assert result.stderr == ""

    def state():
        return re.findall(r"^Job Id: (.*)|^    job_state = (.)", pool.run("qstat", "-f", "-1").stdout, re.M)

    until(lambda: pool.read(".command.log") == "started\n")
    assert state() == [(job, ""), ("", "R")]
    pool.run("qdel", job)
    until(lambda: state() == [(job, ""), ("", "C")])


def test_batchspawners_calls(pool):
    job = pool.run("qsub", env={"JUPYTERHUB_API_TOKEN": "a,b=c", "LANG": "C"}, stdin="""#!/bin/sh
#PBS -q @
#PBS -l walltime=
#PBS -l nodes=1:ppn=
#PBS -l mem=
#PBS -N jupyterhub-singleuser
#PBS -v JUPYTERHUB_API_TOKEN,LANG,PATH
#PBS

echo "$JUPYTERHUB_API_TOKEN"; sleep 100
""").stdout.strip()
    assert until(lambda: pool.read("jupyterhub-singleuser.o1")) == "a,b=c\n"
    listed = ElementTree.fromstring(pool.run("qstat", "-x", job).stdout)
    assert listed.findtext("Job/job_state") == "R"
    assert re.match(r"[\w.-]+/\d", listed.findtext("Job/exec_host"))
    pool.run("qdel", job)


def test_ipyparallels_calls(pool):
    pool.write("pbs_engines", f"""#!/bin/sh
#PBS -t 1-2
#PBS -V
#PBS -N ipengine-c1
#PBS -j oe
#PBS -o {pool.dir}/engines.log
trap 'echo interrupted; exit' INT
echo "$IPP_CLUSTER_ID"; while :; do sleep 0.02; done
""")
    job = re.search(r"\d+", pool.run("qsub", "pbs_engines", env={"IPP_CLUSTER_ID": "c1"}).stdout)[0]
    until(lambda: pool.read("engines.log-1") == pool.read("engines.log-2") == "c1\n")
    pool.run("qsig", "-s", "2", job)
    until(lambda: pool.read("engines.log-1") == pool.read("engines.log-2") == "c1\ninterrupted\n")


def test_toils_calls(pool):
    pool.write("wrapper.sh", "#!/bin/sh\ncd $PBS_O_WORKDIR\n\nexit 5\n")
    job = pool.run("qsub", "-S", "/bin/sh", "-V", "-N", "toil_job_1", "-v", "A=1,B=",
                   "-l", "mem=102400K,nodes=1:ppn=1", "-e", "/dev/null",
                   "-o", f"{pool.dir}/toil.${{PBS_JOBID}}.log", "wrapper.sh").stdout.strip()
    until(lambda: "    exit_status = 5\n" in pool.run("qstat", "-f", job.partition(".")[0]).stdout)
    assert (pool.dir / f"toil.{job}.log").exists()
