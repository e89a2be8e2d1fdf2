"""`roost env`, and Grid Engine's commands that only read. Their layouts are checked in tests/peers."""

import os
import shutil
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from conftest import BIN, until

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def grid(pool):
    pool.env["SGE_ROOT"] = str(pool.dir)
    return pool


def said(pool, *words, **options):
    return pool.run(*words, **options).stdout


def rows(pool, *words):
    """Of each job: its id, name, state, and what follows the time."""
    cells = [line.split() for line in said(pool, "qstat", *words).splitlines()[2:]]
    return [" ".join([row[0], row[2], row[4], *(cell.split("@")[0] for cell in row[7:])]) for row in cells]


def records(pool, *words):
    return [dict(line.rstrip().split(maxsplit=1) for line in block.strip().splitlines())
            for block in said(pool, "qacct", *words).split("=" * 62 + "\n")[1:]]


SHELLS = {
    "sh": 'eval "$(roost env {0})"; eval $(roost env {0}); ',
    "tcsh": 'eval "`roost env --shell csh {0}`"; eval "`roost env --shell csh {0}`"; ',
    "fish": "roost env --shell fish {0} | source; roost env --shell fish {0} | source; ",
}


@pytest.mark.parametrize("shell", list(filter(shutil.which, SHELLS)))
def test_roost_env_switches_a_shell_to_either_dialect(pool, shell):
    home = pool.dir / "it's a $(touch x) \"home\" `id`! \\ *"
    pool.write("bin/qsub", "#!/bin/sh\necho another system\n")
    (pool.dir / "bin/roost").symlink_to(BIN / "roost")
    path = f"{pool.dir}/bin:/usr/bin:/bin"
    line = "".join(f"{SHELLS[shell].format(dialect)} /usr/bin/printenv SGE_ROOT SGE_CELL PATH; "
                   f"qstat {flag} | head -1; "
                   for dialect, flag in [("gridengine", "-help"), ("torque", "--version")])
    root, *rest = said(pool, shutil.which(shell), "-c", line,
                       env={"PATH": path, "ROOST_HOME": str(home)}).splitlines()

    assert rest[:4] == ["default", f"{root}/bin:{path}", "SGE 8.1.9", f"{root}/bin:{path}"]
    assert rest[4].startswith("Version: ") and not (pool.dir / "x").exists()
    assert {link.name for link in Path(root, "bin").iterdir()} == {
        "condor_qsub", "pbsdsh", "pbsnodes", *(link.name for link in BIN.glob("q*"))}
    settings = f"{root}/default/common/settings.sh"
    assert said(pool, "sh", "-c", '. "$0"; printenv SGE_ROOT', settings) == root + "\n"
    assert not (home / "state/queue.db").exists()


def test_jobs_of_every_dialect_are_listed_and_accounted(grid):
    grid.submit_script("exit $1", "arguments = $(Process)\nbatch_name = sweep\n"
                                  "leave_in_queue = ProcId == 1\nqueue 2")
    grid.run("roost", "run", "--name", "wide", "--cpus", 3, "sh", "-c", AWAIT_GO)
    grid.run("qsub", "-N", "torque", "-q", "batch", "-h", "-t", "0-2,7", stdin="true", env={"SGE_ROOT": ""})
    grid.submit("executable = /bin/true\nbatch_name = big\nrequest_cpus = 2\nqueue 100000")
    until(lambda: rows(grid, "-s", "r") == ["2 wide r all.q 3"] and len(records(grid, "-j", "*")) == 2)

    assert rows(grid) == ["2 wide r all.q 3", "4 big qw 2 1-100000:1", "3 torque hqw 1 0-2:1,7"]
    assert rows(grid, "-q", "any.q") == rows(grid) and rows(grid, "-u", "nobody") == []
    assert len(rows(grid, "-g", "d")) == 100_005
    assert rows(grid, "-s", "z") == ["1 sweep z 1 1,2"]
    assert "2 CPUs" in said(grid, "qstat", "-j", "b*").partition("scheduling info:")[2]
    assert said(grid, "qstat", "-g", "c").split()[-6:] == ["3", "0", "1", "4", "0", "0"]
    assert {(r["taskid"], r["exit_status"]) for r in records(grid, "-j", "sweep")} == {("1", "0"), ("2", "1")}

    grid.run("condor_suspend", 2)
    assert rows(grid, "-s", "s") == ["2 wide s all.q 3"]
    grid.run("roost", "cancel", 2, 3, 4)
    until(lambda: grid.run("qstat", "-j", 2, status=None).returncode == 1)
    [cancelled] = records(grid, "-j", 2)
    assert cancelled["failed"].startswith("100 ") and int(cancelled["exit_status"].split()[0]) > 128
    assert grid.run("qacct", "-j", 3, status=1).stderr == "error: job id 3 not found\n"


def test_names_stay_text_in_every_view(grid):
    name = "<a b=\"c\">&'\x1b[2J\nforged \u4e2d" + os.fsdecode(b"\xff")
    program = grid.write(name, f'#!/bin/sh\n[ -z "$1" ] || {AWAIT_GO}')
    grid.run("roost", "run", "--wait", program)
    grid.run("roost", "run", "--queue", "a b<", program, name, env={"ODD": name})
    until(lambda: rows(grid) == ['2 <a_b="c">& r a_b< 1'])

    for view in ("qstat -r", "qstat -f -r -ext", "qstat -j 2", "qhost -j", "qacct -j 1"):
        text = said(grid, *view.split())
        assert "\x1b" not in text and "\nforged" not in text, view
    for view in ("qstat -r", "qstat -f -r -ext", "qstat -j 2", "qhost -j", "qstat -s z"):
        texts = ET.fromstring(said(grid, *view.split(), "-xml")).itertext()
        assert "<a b=\"c\">&'\\x1b[2J\nforged \u4e2d\\xff" in texts, view
    assert ET.fromstring(said(grid, "qstat", "-j", "<no>", "-xml")).findtext("ST_name") == "<no>"


def test_defined_queues_are_the_only_ones(grid):
    grid.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_scope = 2\nDEFAULT_QUEUE = short\n"
                   "QUEUE_short = max_time=30m max_memory=1G\nQUEUE_long = nodes=*\n"
                   "QUEUE_far = nodes=elsewhere\n")
    grid.run("roost", "run", "--name", "a", "sh", "-c", AWAIT_GO)
    grid.run("roost", "run", "--name", "b", "--queue", "long", "--cpus", 2, "sh", "-c", AWAIT_GO)
    grid.run("roost", "run", "--name", "c", "--queue", "long", "--hold", "true")
    until(lambda: len(rows(grid, "-s", "r")) == 2)

    def queues(*words):
        return [name.split("@")[0] for name in said(grid, "qselect", *words, status=None).split()]

    assert said(grid, "qconf", "-sql").split() == ["far", "long", "short"]
    assert {"h_rt                  00:30:00", "h_vmem                1024M"} < set(
        said(grid, "qconf", "-sq", "short.q").splitlines())
    assert "nope" in grid.run("qconf", "-sq", "nope", status=1).stderr
    assert "nope" in grid.run("qstat", "-q", "nope", status=1).stderr
    assert rows(grid, "-q", "long.q") == ["2 b r long 2", "3 c hqw 1"]
    assert rows(grid, "-q", "s*@*") == ["1 a r short 1"]
    summary = [line.split() for line in said(grid, "qstat", "-g", "c", "-pe", "smp").splitlines()[2:]]
    assert [(row[0], row[2], row[4]) for row in summary] == [("long", "2", "1"), ("short", "1", "1")]
    assert queues() == queues("-l", "scope=2") == ["long", "short"] and queues("-l", "scope=3") == []
    assert queues("-l", "h_rt=1:00:00") == queues("-l", "h_vmem=2G") == ["long"]
    assert "hc:scope=2" in said(grid, "qhost", "-F", "scope") and "\nscope " in said(grid, "qconf", "-sc")

    assert queues("-qs", "d") == []
    grid.run("roost", "drain")
    assert queues("-qs", "d") == ["long", "short"]

    grid.write("go", "")
    grid.run("roost", "wait", 1, 2)
    assert [line.split()[:2] for line in said(grid, "qacct", "-q", "-slots").splitlines()[2:]] == [
        ["long", "2"], ["short", "1"]]
    assert [r["jobname"] for r in records(grid, "-j", "*", "-q", "long", "-d", 1, "-E")] == ["b"]
    for period in (["-b", "209901010000"], ["-e", "0001010000.30"], ["-b", "200001010000", "-d", 9]):
        grid.run("qacct", "-j", 1, *period, status=1)


def test_defaults_come_from_sge_qstat_files(grid):
    grid.run("roost", "run", "--hold", "true")
    grid.write("default/common/sge_qstat", "-s r\n")
    assert rows(grid) == []
    own = Path(grid.env["HOME"], ".sge_qstat")
    own.write_bytes(b"\xef\xbb\xbf# mine\r\n\r\n-s p\r\n-u 'nobody'\r\n")
    assert rows(grid) == [] and rows(grid, "-u", "*") == ["1 true hqw 1"]
    own.write_text("-bad\n")
    assert str(own) in grid.run("qstat", status=1).stderr


def test_what_cannot_be_honoured_is_refused_by_name(grid):
    for call, named in {
        "qstat -x": "SGE_ROOT", "qstat 7": '"7"', "qstat -s x": "-s", "qstat -g x": "-g", "qstat -u": "-u",
        "qstat -l nope=1": "nope", "qstat -l h_rt=soon": "soon", "qstat -qs x": "-qs", "qstat -j 1.x": "1.x",
        "qhost -h nope": "nope", "qhost -l load_avg=1": "load_avg", "qacct -f file": "-f", "qacct -t 1": "-t",
        "qacct -b 1": '"1"', "qacct -d x": "-d", "qconf -sobjl a b c": "-sobjl", "qconf": "no option",
        "qconf -aq new.q": "roost.conf", "qconf -mattr queue slots 1 all.q": "roost.conf", "qconf -km": "-km",
    }.items():
        refused = grid.run(*call.split(), status=1)
        assert named in refused.stderr and refused.stdout == "", call
