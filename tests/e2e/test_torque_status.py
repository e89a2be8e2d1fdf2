"""Torque's qstat, qselect and qmgr, read the way that tools read them."""

import re
import time
from xml.etree import ElementTree

from conftest import until

AWAIT = 'cd "$PBS_O_WORKDIR"; touch started; until [ -e go ]; do sleep 0.02; done'
QUEUES = ("NUM_CPUS = 4\nMEMORY = 8192\nDEFAULT_QUEUE = short\nQUEUE_short = nodes=*\n"
          "QUEUE_big = max_time=2d max_memory=4G total_jobs=3 user_jobs=2 default_time=1h\n")


def qsub(pool, *flags, script="true"):
    return pool.run("qsub", *flags, stdin=f"#!/bin/sh\n{script}\n").stdout.strip()


def lines(pool, *argv):
    return pool.run(*argv).stdout.splitlines()


def states(pool, *words):
    """From each id of the default table, less its server, to its state."""
    rows = [line.split() for line in lines(pool, "qstat", *words)[2:]]
    assert all(len(row) == 6 for row in rows)
    return {row[0].partition(".")[0]: row[4] for row in rows}


def attributes(pool, *words):
    """Those of the one job, queue or server that `qstat -f` shows, with their folds undone."""
    text = pool.run("qstat", "-f", *words).stdout
    assert text.endswith("\n\n") and all(len(line.expandtabs()) <= 78 for line in text.splitlines())
    unfolded = text.replace("\n\t", "").splitlines()[1:-1]
    return dict(line.removeprefix("    ").split(" = ", 1) for line in unfolded)


def selected(pool, *words):
    return " ".join(job.partition(".")[0] for job in lines(pool, "qselect", *words))


def test_an_empty_pool_and_what_it_does_not_know(pool):
    assert pool.run("qstat").stdout == pool.run("qstat", "-a").stdout == pool.run("qselect").stdout == ""
    assert len(ElementTree.fromstring(pool.run("qstat", "-x").stdout)) == 0
    assert pool.run("qstat", "--version").stdout.startswith("Version: 6.")
    job = qsub(pool, "-h")
    server = job.partition(".")[2]
    mixed = pool.run("qstat", "7", job, "1[0]", status=153)
    assert mixed.stderr == "".join(f"qstat: Unknown Job Id Error {id}.{server}\n" for id in ("7", "1[0]"))
    assert job.startswith(mixed.stdout.splitlines()[2].split()[0])
    assert pool.run("qstat", "-x", "7", status=153).stdout == ""
    assert "illegally formed" in pool.run("qstat", "1[x", status=1).stderr
    for words, named in [("-a -r", "-a and -r"), ("-G -M", "-G and -M"), ("-q -f", "-q and -f"), ("-1", "-1"),
                         ("-F json", "-F"), ("-j 1", "SGE_ROOT"), ("-xml", "SGE_ROOT"), ("-u @host", "-u")]:
        assert named in pool.run("qstat", *words.split(), status=2).stderr.splitlines()[0]
    assert "-W has no effect" in pool.run("qstat", "-W", "big").stderr


def test_each_state_shows_in_each_layout(pool):
    running = qsub(pool, "-N", "first", "-l", "nodes=1:ppn=3,mem=1536mb,walltime=90:00", script=AWAIT)
    qsub(pool, "-l", "nodes=1:ppn=2")
    qsub(pool, "-h")
    qsub(pool, "-a", time.strftime("%Y%m%d%H%M", time.localtime(time.time() + 86400)))
    qsub(pool, "-W", f"depend=afterok:{running}")
    until((pool.dir / "started").exists)
    server = running.partition(".")[2]

    assert lines(pool, "qstat")[:2] == [
        "Job ID                    Name             User            Time Use S Queue",
        "------------------------- ---------------- --------------- -------- - -----"]
    assert states(pool) == states(pool, "any@where") == dict(zip("12345", "RQHWH"))
    assert list(states(pool, "3", running)) == ["3", "1"]
    assert [attributes(pool, job)["Hold_Types"] for job in "235"] == ["n", "u", "s"]
    assert re.match("Not Running: .*CPU", attributes(pool, "2")["comment"])

    full = attributes(pool, running)
    user = full["euser"]
    assert (full["Job_Owner"], full["exec_host"]) == (f"{user}@{server}", f"{server}/0-2")
    assert full["Output_Path"] == f"{server}:{pool.dir}/first.o1"
    assert f"PBS_O_WORKDIR={pool.dir}" in full["Variable_List"].split(",")
    assert full["Resource_List.walltime"] == "01:30:00" and int(full["Walltime.Remaining"]) <= 5400
    assert "exit_status" not in full and time.strptime(full["start_time"])
    assert f"    Output_Path = {full['Output_Path']}" in lines(pool, "qstat", "-f", "-1", running)
    assert "exec_host" not in attributes(pool, "-C", running)

    [job] = ElementTree.fromstring(pool.run("qstat", "-x", running).stdout)
    assert [job.findtext(path) for path in ("Job_Id", "job_state", "Resource_List/nodes")] == [
        running, "R", "1:ppn=3"]
    assert abs(int(job.findtext("ctime")) - time.time()) < 1000

    [row] = [line.split() for line in lines(pool, "qstat", "-r", "-G", "-n", "-1")[5:]]
    assert row[1:4] + row[5:10] + row[11:] == [
        user[:11], "batch", "first", "1", "3", "2gb", "01:30:00", "R", f"{server}/0-2"]
    assert lines(pool, "qstat", "-R", "-M", "1")[5].split()[3:6] == ["1", "3", "192mw"]
    assert [line.split()[9] for line in lines(pool, "qstat", "-i")[5:]] == list("QHWH")
    assert lines(pool, "qstat", "-s", "2")[6].startswith("   Not Running: ")
    assert len(lines(pool, "qstat", "-u", f"nobody,{user}@*{server[1:]}")) == 5 + 5
    assert lines(pool, "qstat", "-u", f"{user}@elsewhere") == lines(pool, "qstat", "-f", "-u", "nobody") == []

    assert lines(pool, "qstat", "-Q")[2].split() == "batch 0 5 yes yes 1 1 2 1 0 0 E 0".split()
    assert lines(pool, "qstat", "-B")[2].split()[1:] == "0 5 1 1 2 1 0 0 0 Active".split()
    assert lines(pool, "qstat", "-q")[5] == "batch              --      --       --      --    1   4 --   E R"


def test_finished_jobs_stay_listed_for_a_time_with_how_they_ended(pool):
    for script in "true", "exit 3", "kill -USR1 $$":
        qsub(pool, script=script)
    pool.run("qdel", qsub(pool, "-h"))
    qsub(pool, "-l", "walltime=1", script="exec sleep 600")
    until(lambda: set(states(pool).values()) == {"C"})
    assert [attributes(pool, job)["exit_status"] for job in "12345"] == ["0", "3", "266", "271", "-11"]
    assert "walltime" in attributes(pool, "5")["comment"]
    assert {"resources_used.cput", "resources_used.mem", "comp_time"} <= attributes(pool, "1").keys()
    assert pool.run("qstat", "-c").stdout == pool.run("qstat", "-c", "1").stdout == ""
    assert pool.run("qstat", env={"PBS_QSTAT_NO_COMPLETE": "1"}).stdout == ""

    pool.configure("KEEP_COMPLETED = 0\n")
    pool.run("roost", "reconfigure")
    assert pool.run("qstat").stdout == ""
    assert "Unknown Job Id" in pool.run("qstat", "-f", "2", status=153).stderr


def test_an_array_is_one_row_until_its_tasks_are_asked_for(pool):
    qsub(pool, "-N", "sweep", "-t", "3-5,9%1", script=f'[ "$PBS_ARRAYID" = 3 ] && exit 7; {AWAIT}')
    until((pool.dir / "started").exists)
    assert states(pool) == states(pool, "1[]") == {"1[]": "R"}
    assert states(pool, "-t") == {"1[3]": "C", "1[4]": "R", "1[5]": "Q", "1[9]": "Q"}
    assert selected(pool, "-N", "sweep", "-s", "Q") == "1[5] 1[9]"
    summary, task = attributes(pool, "1[]"), attributes(pool, "1[3]")
    assert summary["job_array_request"] == "3-5,9%1" and summary["Output_Path"].endswith("/sweep.o1")
    assert [task[name] for name in ("Job_Name", "job_array_id", "exit_status")] == ["sweep-3", "3", "7"]
    paths = ElementTree.fromstring(pool.run("qstat", "-x", "-t").stdout).iterfind("Job/Output_Path")
    assert [path.text.rpartition("/")[2] for path in paths] == [f"sweep.o1-{task}" for task in (3, 4, 5, 9)]
    pool.run("qstat", "1[6]", status=153)
    pool.write("go", "")
    until(lambda: states(pool) == {"1[]": "C"})


def test_jobs_of_other_dialects_show_and_their_text_stays_text(pool):
    name = "a <b> & \"c\"\x1b[2J\nJob Id: 9.x " + "é" * 90
    pool.run("roost", "run", "--hold", "--cpus", "2", "--memory", "300M", "true")
    pool.run("condor_qedit", "1", "JobBatchName", '"{}"'.format(name.replace('"', r'\"')))
    pool.submit('executable = /bin/true\nhold = true\n+PbsResourceList = "a><b=1,mem,=\\"x"\nqueue 100000')
    assert states(pool) == {"1": "H", "2[]": "H"}
    assert lines(pool, "qstat")[2].split()[1] == "..." + "é" * 13
    assert len(lines(pool, "qstat", "-t")) == 2 + 100001

    shown = name.replace("\x1b", r"\x1b").replace("\n", r"\n")
    full = attributes(pool, "1")
    assert [full[key] for key in ("Job_Name", "Resource_List.nodes", "Resource_List.mem")] == [
        shown, "1:ppn=2", "300mb"]
    first, second = ElementTree.fromstring(pool.run("qstat", "-x").stdout)
    assert first.findtext("Job_Name") == name.replace("\x1b", r"\x1b")
    assert second.findtext("Job_Name") == "true"
    assert [len(line.split()) for line in lines(pool, "qstat", "-a")[5:]] == [11, 11]


def test_a_job_shows_the_cards_that_it_has(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n")
    server = qsub(pool, "-l", "nodes=1:gpus=2").partition(".")[2]
    until(lambda: states(pool) == {"1": "C"})
    assert attributes(pool, "1")["exec_gpus"] == f"{server}-gpu/0+{server}-gpu/1"


def test_qselect_takes_every_option(pool):
    pool.configure(QUEUES)
    qsub(pool, "-h", "-N", "a", "-A", "grant", "-p", "5", "-l", "mem=2gb,walltime=10:00,nodes=1:ppn=2")
    qsub(pool, "-a", "209901020304", "-q", "big", "-r", "n", "-c", "n", "-p", "-5", "-l", "mem=900mb")
    for words, jobs in [
            ("", "1 2"), ("-e", "1 2"), ("-N a", "1"), ("-A grant", "1"), ("-s WQ", "2"), ("-s R", ""),
            ("-q BIG@host", "2"), ("-q @host", "1 2"), ("-h uu", "1"), ("-h n", "2"), ("-r n", "2"),
            ("-p 5", "1"), ("-p .lt.0", "2"), ("-a .gt.209801010000", "2"), ("-a 209901020304.00", "2"),
            ("-c .gt.c=30", "2"), ("-c u", "1"), ("-l mem.gt.1gb", "1"), ("-l mem.eq.2048mb", "1"),
            ("-l walltime.ge.30:00,nodect.eq.1", "2"), ("-l nodes.eq.1:ppn=2", "1"), ("-u nobody", ""),
            ("-N a -s W", "")]:
        assert selected(pool, *words.split()) == jobs, words
    for words in "-s X", "-p high", "-l mem=1gb", "-l mem.gt.lots", "-a 99", "-h un", "-r maybe", "-c .gt.u":
        assert f"illegal {words[:2]} value" in pool.run("qselect", *words.split(), status=2).stderr
    assert "Unknown queue" in pool.run("qselect", "-q", "none", status=172).stderr


def test_queues_are_shown_and_qmgr_changes_nothing(pool):
    pool.configure(QUEUES)
    qsub(pool, "-h", "-q", "big")
    assert states(pool, "big") == {"1": "H"} and states(pool, "short") == {}
    assert lines(pool, "qstat", "-q", "-G", "big")[5].split() == "big 4gb -- 48:00:00 -- 0 1 3 E R".split()
    big = attributes(pool, "-Q", "big")
    assert [big[name] for name in ("resources_default.walltime", "max_user_run", "total_jobs")] == [
        "01:00:00", "2", "1"]
    assert attributes(pool, "-B")["default_queue"] == "short"
    for flags in [], ["-Q"]:
        assert "Unknown queue none" in pool.run("qstat", *flags, "none", status=172).stderr

    assert {"create queue short", "set queue big resources_max.mem = 4096mb",
            "set server keep_completed = 300"} <= set(lines(pool, "qmgr", "-c", "p s"))
    assert lines(pool, "qmgr", "-c", "list server default_queue")[1:] == ["\tdefault_queue = short", ""]
    assert "\tnp = 4" in lines(pool, "qmgr", "-c", "list node")
    script = ("\ufeff# limits\r\rset queue big enabled = false\r\n"
              "ACTIVE queue big; list \\\r\nqueue\nquit\nx\n")
    session = pool.run("qmgr", stdin=script, status=1)
    assert session.stdout.startswith("Queue big\n\tqueue_type = Execution\n")
    assert "short" not in session.stdout
    assert session.stderr.count("\n") == 1 and f"{pool.home}/roost.conf" in session.stderr
    stopped = pool.run("qmgr", "-a", "-z", stdin=script, status=1)
    assert stopped.stdout == stopped.stderr == ""
    assert "Unknown queue none" in pool.run("qmgr", "-c", "print queue none", status=172).stderr
