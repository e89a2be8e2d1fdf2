"""Debian's stock MPIs, and roost-rsh which starts their ranks."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT, process_state, until

from .lab import PORT

AWAIT = 'await() { until [ -e "$1" ]; do sleep 0.02; done; }\n'


class Mpi:
    def __init__(self, name, folder):
        if not shutil.which(f"mpicc.{name}"):
            pytest.skip(f"mpicc.{name} is not installed")
        self.run, self.program = f"mpirun.{name}", folder / "a.out"
        subprocess.run([f"mpicc.{name}", "-o", self.program, ROOT / "examples/mpi/pi.c"], check=True)

    def all_reduce(self, host, *flags):
        """The node of each rank."""
        shutil.copy(self.program, host.dir)
        return nodes_of_ranks(host.run("roost", "run", *flags, "--wait", "--", self.run, "./a.out").stdout)


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def mpi(request, tmp_path_factory):
    return Mpi(request.param, tmp_path_factory.mktemp(request.param))


def nodes_of_ranks(output):
    # Open MPI warns when its child, which sets its own group too, has got to exec first.
    lines = sorted(line for line in output.splitlines() if "Warning: setpgid" not in line)
    found = [re.fullmatch(rf"rank {rank} of {len(lines)} on (\S+): 3.14159265", line)
             for rank, line in enumerate(lines)]
    assert all(found), output
    return sorted(match[1] for match in found)


def on_two_nodes(host, *command, flags=("--wait",), **options):
    return host.run("roost", "run", "--nodes", 2, "--cpus", 2, *flags, "--", *command, **options)


def pids_of_ranks(folder):
    until(lambda: len([file for file in folder.glob("rank.*") if file.read_text()]) == 4)
    return {int(file.suffix[1:]): file.read_text().strip() for file in folder.glob("rank.*")}


def test_an_all_reduce_spans_the_nodes_whether_or_not_they_share_the_folder(lab, mpi):
    head, n1, n2 = lab.cluster(2)
    assert mpi.all_reduce(head, "--nodes", 2, "--cpus", 2) == ["n1", "n1", "n2", "n2"]
    # One of the two has the folder.
    assert mpi.all_reduce(n1, "--nodes", 2, "--cpus", 2) == ["n1", "n1", "n2", "n2"]
    assert mpi.all_reduce(n2, "--nodes", 2) == ["n1", "n2"]
    by_full_path = on_two_nodes(head, "sh", "-c", f'{mpi.run} "$PWD/$0"', "a.out")
    assert nodes_of_ranks(by_full_path.stdout) == ["n1", "n1", "n2", "n2"]
    on_two_nodes(head, mpi.run, "sh", "-c", "touch from-$ROOST_NODE")
    assert sorted(file.name for file in head.dir.iterdir()) == ["a.out", "from-n1", "from-n2"]

    head.dir = lab.shared
    assert mpi.all_reduce(head, "--nodes", 2, "--cpus", 2) == ["n1", "n1", "n2", "n2"]
    assert on_two_nodes(head, mpi.run, "sh", "-c", '[ $ROOST_NODE = n1 ] || exit 3', status=None).returncode


def test_nodes_of_one_host_with_only_loopback_each_run_their_own_ranks(lab, mpi):
    if "(Open MPI) 5" in subprocess.check_output([mpi.run, "--version"], text=True):
        pytest.skip("Open MPI 5 crashes when it starts a daemon on a machine that has only loopback")
    head = lab.host("head", f"LISTEN = 127.0.0.1:{PORT}")
    head.box.shell("ip link delete eth0")
    lab.head = head
    lab.node("cpu", beside=head)  # A word of Open MPI's host files.
    assert mpi.all_reduce(head, "--nodes", 2, "--cpus", 2) == ["cpu", "cpu", "head", "head"]


def test_on_one_machine_mpirun_keeps_to_what_was_booked(lab, mpi):
    host = lab.host("one", "NUM_CPUS = 8")
    assert mpi.all_reduce(host, "--nodes", 1, "--cpus", 4) == ["one"] * 4
    assert mpi.all_reduce(host, "--cpus", 3) == ["one"] * 3

    host.submit_script(
        'echo $1 $_CONDOR_PROCNO $_CONDOR_NPROCS; touch up.$1; [ $1 = 0 ] || exec sleep 9999\n'
        f'{mpi.run} ./a.out >ranks; {mpi.run} printenv _CONDOR_SLOT >slots; await up.1; await up.2',
        "universe = parallel\nmachine_count = 3\nrequest_cpus = 2\narguments = $(Node)\n"
        "output = out.$(Node)\nqueue")
    host.wait()
    assert [host.read(f"out.{node}") for node in range(3)] == ["0 0 3\n", "1 1 3\n", "2 2 3\n"]
    assert nodes_of_ranks(host.read("ranks")) == ["one"] * 6
    assert len(set(host.read("slots").split())) == 3


def test_a_rank_stays_on_its_booked_core(lab, mpi):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it takes two CPUs")
    host = lab.host("one", "COUNT_HYPERTHREAD_CPUS = true")
    host.run("roost", "run", "--", "sleep", 9999)  # It gets the first, which Open MPI would bind to.
    show = "grep Cpus_allowed_list /proc/self/status"
    own, *ranks = host.run("roost", "run", "--wait", "--", "sh", "-c", f"{show}; {mpi.run} {show}",
                           env={"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
                           ).stdout.splitlines()
    assert ranks == [own] and own.split()[1].isdigit()


def test_a_rank_has_the_jobs_environment_and_its_own_nodes(lab, mpi):
    head = lab.controller("NUM_CPUS = 0")
    nodes = [lab.node(f"n{n}", f"MACHINE_RESOURCE_GPUs = card{n}") for n in (1, 2)]
    head.write("job", f"#!/bin/sh\nexport LATER=set\n{mpi.run} sh -c 'echo $ROOST_NODE $CUDA_VISIBLE_DEVICES "
               "$OMP_NUM_THREADS $MINE $LATER $(realpath --relative-to=$_CONDOR_SCRATCH_DIR $TMPDIR) "
               "$LD_PRELOAD $(realpath $TMPDIR)'")
    printed = on_two_nodes(head, "./job", flags=["--gpus", 1, "--wait"], env={"MINE": "typed"}).stdout
    ranks = sorted(line.split() for line in printed.splitlines())
    assert [words[:-1] for words in ranks] == [
        [f"n{n}", f"card{n}", "1", "typed", "set", "tmp"] for n in (1, 1, 2, 2)]
    assert ranks[0][-1].startswith(str(nodes[0].home)) and ranks[2][-1].startswith(str(nodes[1].home))

    hybrid = on_two_nodes(head, mpi.run, "sh", "-c", "echo $OMP_NUM_THREADS $OMP_THREAD_LIMIT",
                          env={"OMP_NUM_THREADS": "2"})
    assert hybrid.stdout == "2 2\n" * 4


def test_ranks_are_counted_confined_and_cleaned_up(lab, mpi):
    head, *_ = lab.cluster(2)
    head.dir = lab.shared
    # Only the other node's ranks work: a second of CPU each.
    head.write("job", f"""#!/bin/sh
        {mpi.run} sh -c "[ \\$ROOST_NODE = $ROOST_NODE ] || (ulimit -t 1; while :; do :; done) || :" """)
    on_two_nodes(head, "./job")
    assert sum(map(float, head.history("1", "RemoteUserCpu", "RemoteSysCpu")[0].split())) >= 1

    hiding = "setsid sh -c 'echo $ROOST_NODE >rank.$$; exec sleep 9999' & wait"
    on_two_nodes(head, mpi.run, "sh", "-c", hiding, flags=[])
    pids = pids_of_ranks(lab.shared)
    head.run("roost", "cancel", 2)
    head.run("roost", "wait", 2, status=None)
    assert not any(map(process_state, pids))

    head.write("job", f"""#!/bin/sh
        {mpi.run} sh -c "[ \\$ROOST_NODE = $ROOST_NODE ] || exec /usr/bin/python3 -c \\
            'import time; kept = b\\"x\\" * 200_000_000; time.sleep(9999)'" """)
    held = on_two_nodes(head, "./job", flags=["--memory", "150M", "--wait"], status=125)
    assert "memory" in held.stderr


def test_ranks_outlive_the_daemons_but_not_the_loss_of_a_node(lab, mpi):
    head, n1, n2 = lab.cluster(2)
    head.dir = lab.shared
    shutil.copy(mpi.program, head.dir)
    rank = AWAIT + "echo $ROOST_NODE >rank.$$; await go; exec ./a.out"
    on_two_nodes(head, mpi.run, "sh", "-c", rank, flags=["--output", "out"])
    pids_of_ranks(lab.shared)
    for host in (head, n1, n2):
        host.kill("roostd")
        host.run("roost", "status", status=None)
    head.write("go", "")
    head.run("roost", "wait", 1)
    assert nodes_of_ranks(head.read("out")) == ["n1", "n1", "n2", "n2"]
    assert head.history("1", "NumJobStarts") == ["1"]

    for file in [*lab.shared.glob("rank.*"), lab.shared / "go"]:
        file.unlink()
    head.submit_script(
        f"[ $_CONDOR_PROCNO = 0 ] || await go\necho $ROOST_NODE >first\n{mpi.run} sh -c '{rank}'",
        "universe = parallel\nmachine_count = 2\nrequest_cpus = 2\nqueue")
    pids = pids_of_ranks(lab.shared)
    lost = n2 if head.read("first") == "n1\n" else n1
    lost.box.cut_off()
    head.run("roost", "nodes", "dead", lost.name)
    until(lambda: "Job was evicted" in head.read("job.log"))
    assert lost.name in head.read("job.log").partition("Job was evicted")[2]
    assert not any(process_state(pid) for pid, node in pids.items() if node != lost.name)


def test_a_session_relays_its_streams_through_restarts_and_only_within_the_gang(lab):
    head, n1, n2 = lab.cluster(2)
    head.dir = lab.shared
    head.write("job", f"""#!/bin/sh
        {AWAIT}
        other=$(grep -vx $ROOST_NODE $ROOST_NODEFILE | head -1)
        $ROOST_RSH head touch outside 2>refused; echo $? >>refused
        $ROOST_RSH -n $other 'kill -9 $$'; echo $? >killed
        {{ seq 1 200000; await go; seq 200001 400000; }} |
            $ROOST_RSH $other 'echo >>runs; cat; echo end >&2; exit 7'
    """)
    on_two_nodes(head, "./job", flags=["--output", "out", "--error", "err"])
    until(lambda: head.read("out"))
    for host in (head, n1, n2):
        host.kill("roostd")
    head.write("go", "")
    for host in (head, n1, n2):
        host.run("roost", "status", status=None)
    head.run("roost", "wait", 1, status=None)
    assert head.history("1", "ExitCode") == ["7"]
    assert head.read("out").split() == [str(n + 1) for n in range(400000)]
    assert (head.read("err"), head.read("runs"), head.read("killed")) == ("end\n", "\n", "137\n")
    assert re.fullmatch(r"roost-rsh: 'head' is not one of this job's nodes: n., n.\n255\n",
                        head.read("refused"))
    assert not (head.dir / "outside").exists()


def test_in_a_shared_install_ranks_run_as_each_nodes_account_of_that_name(lab, mpi):
    head, node = lab.machine("head"), lab.machine("n1")
    head.configure(f"LISTEN = {head.box.address}:{PORT}")
    node.root.run(*lab.invitation(by=head.root))
    # MPICH sees that the two have one kernel, and fails to share memory between two accounts. Made to use
    # TCP, it often hangs in MPI_Finalize, as it does without roost.
    if mpi.run != "mpirun.mpich":
        assert mpi.all_reduce(head.alice, "--nodes", 2, "--cpus", 2) == ["head", "head", "n1", "n1"]
    (lab.shared / ".profile").write_text("touch profile-was-read")  # Open MPI would, for users of /bin/sh.
    ids = on_two_nodes(node.bob, mpi.run, "sh", "-c", "echo $ROOST_NODE $(id -u)", cwd=lab.shared).stdout
    assert not (lab.shared / "profile-was-read").exists()
    assert sorted(ids.splitlines()) == [f"head {head.bob.uid}"] * 2 + [f"n1 {node.bob.uid}"] * 2


def test_a_shell_goes_to_the_node_of_that_name_and_not_to_another_on_its_host(lab):
    head = lab.controller()
    lab.node("beside", beside=head)
    each = 'for node in head beside; do "$ROOST_RSH" -n $node printenv ROOST_NODE; done'
    for first in ("head", "beside"):
        head.submit_script(f'[ $_CONDOR_PROCNO = 0 ] || exec sleep infinity\necho $ROOST_NODE; {each}',
                           'universe = parallel\nmachine_count = 2\nrequest_cpus = 2\n'
                           f'rank = Machine == "{first}"\noutput = {first}.$(Node)\nqueue')
        head.wait()
        assert head.read(f"{first}.0").split() == [first, "head", "beside"]
