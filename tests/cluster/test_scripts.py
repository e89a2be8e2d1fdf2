"""Scripts from either qsub on other nodes than their own, and mpirun within them."""

from conftest import until

from .test_mpi import mpi, nodes_of_ranks  # noqa: F401

GRID_ENGINE = {"SGE_ROOT": "/nowhere", "ARC": "lx-amd64"}


def qsub(host, script, *flags, env=None):
    """The output of a job that has succeeded, with the script in no file but the pool's."""
    host.write("out", "")
    reply = host.run("qsub", "-o", host.dir / "out", *flags, stdin=f"#!/bin/sh -e\n{script}\n", env=env)
    ended = host.run("roost", "wait", reply.stdout.partition(".")[0].strip(), status=None)
    assert ended.returncode == 0, ended.stdout + ended.stderr + host.read("out")
    return host.read("out")


def each_way(mpi, *ways):  # noqa: F811
    return "\n".join(f"{mpi.run} {way} ./a.out; echo" for way in ways)


def nodes_each_way(output):
    return [nodes_of_ranks(part) for part in output.strip().split("\n\n")]


def test_mpirun_works_in_the_scripts_of_both_dialects(lab, mpi):  # noqa: F811
    head, *_ = lab.cluster(2)
    head.dir = lab.shared
    head.write("a.out", mpi.program.read_bytes()).chmod(0o755)
    gang = ["n1", "n1", "n2", "n2"]

    script = each_way(mpi, "", "-np $PBS_NP -machinefile $PBS_NODEFILE", "-hostfile $PBS_NODEFILE")
    torque = ["-j", "oe", "-d", head.dir]
    assert nodes_each_way(qsub(head, script, *torque, "-l", "nodes=2:ppn=2")) == [gang] * 3
    assert nodes_each_way(qsub(head, script, *torque, "-l", "nodes=n2:ppn=2")) == [["n2"] * 2] * 3

    script = each_way(mpi, "", "-np $NSLOTS", "-np $NSLOTS -machinefile $TMPDIR/machines")
    flags = ["-terse", "-cwd", "-V", "-j", "y", "-pe", "mpi", 4]
    assert nodes_each_way(qsub(head, script, *flags, env=GRID_ENGINE)) == [gang] * 3


def test_a_node_file_serves_mpirun_where_the_node_is_not_called_as_its_host(lab, mpi):  # noqa: F811
    host = lab.host("one", "NODE_NAME = other")
    host.write("a.out", mpi.program.read_bytes()).chmod(0o755)
    script = each_way(mpi, "-np $PBS_NP -machinefile $PBS_NODEFILE")
    output = qsub(host, script, "-j", "oe", "-d", host.dir, "-l", "nodes=1:ppn=2")
    assert nodes_each_way(output) == [["other"] * 2]


def test_a_large_script_reaches_a_node_whose_scratch_folder_runs_no_programs(lab):
    head = lab.controller("NUM_CPUS = 0")
    node = lab.host("n1", f"EXECUTE = {lab.local}/scratch")
    node.box.shell(f"mkdir {lab.local}/scratch && mount -t tmpfs -o noexec none {lab.local}/scratch")
    node.run(*lab.invitation())
    until(lambda: "n1" in lab.names_up())
    script = 'cat $PBS_NODEFILE; "$0" 2>/dev/null || echo $?; exit\n' + "#" * 15_000_000
    assert qsub(head, script, "-j", "oe", "-d", "/") == "n1\n126\n"


def test_each_node_of_a_gang_has_its_own_run_variables(lab):
    head = lab.controller("NUM_CPUS = 0")
    for n in (1, 2):
        lab.node(f"n{n}", f"MACHINE_RESOURCE_GPUs = {n}, {n + 2}")
    head.dir = lab.shared
    head.write("job", "#!/bin/sh\nfor n in n1 n2; do $ROOST_RSH $n 'echo $HOSTNAME $SGE_HGR_gpu'; done\n")
    head.run("qsub", "-cwd", "-sync", "y", "-pe", "mpi", 4, "-l", "gpu=1", "-o", "$HOSTNAME.$$(Cpus)", "job",
             env=GRID_ENGINE)
    [output] = head.dir.glob("n?.$$(Cpus)")
    assert [line[:4] for line in output.read_text().splitlines()] == ["n1 1", "n2 2"]
    assert head.run("roost", "logs", 1).stdout == output.read_text()
