"""Overflow onto a real Slurm and a real HTCondor, when all goes well."""

import re

import pytest
from campus import campus, on_slurm  # noqa: F401
from conftest import until


def test_a_sweep_grows_onto_the_cluster_with_its_files_and_leaves_nothing(campus):  # noqa: F811
    pool = campus.outside()
    pool.overflow("--cpus", 1, "--max", 3, "--idle", "2s")
    assert campus.submitted() == 0

    pool.write("data/table", "shared\n")
    for n in range(12):
        pool.write(f"in {n}", f"{n}\n")
    pool.submit_script('await /tmp/go; cat "in $1" table >result; echo "$(id -un)@$(hostname)"', """
        arguments = $(Process)
        transfer_input_files = in $(Process), data/table
        transfer_output_remaps = "result = results/$(Process)"
        output = out.$(Process)
        queue 12""")
    until(lambda: pool.queue("JobStatus").count("2") == 3)
    assert len(campus.running()) == 3
    assert "campus" in pool.run("roost", "status").stdout
    assert "campus" in pool.run("roost", "why", "1.11").stdout

    campus.path("/tmp/go").touch()
    pool.wait()
    assert [pool.read(f"results/{n}") for n in range(12)] == [f"{n}\nshared\n" for n in range(12)]
    assert {pool.read(f"out.{n}") for n in range(12)} == {"alice@pool\n"}
    until(lambda: not campus.jobs() and not campus.agents())
    assert campus.submitted() == 3
    assert "campus" in pool.run("roost", "usage").stdout

    pool.run("roost", "overflow", "remove", "campus")
    until(lambda: pool.outlet() is None)
    until(lambda: not campus.run("find", "/tmp", "/var/tmp", "/home/alice", "-type", "f", "-user", "alice",
                                 "!", "-path", "*/.condor/*"))


def test_a_pool_on_the_login_node_packs_jobs_into_what_was_granted(campus):  # noqa: F811
    pool = campus.inside()
    assert pool.run("sh", "-c", "command -v condor_submit").stdout.startswith("/opt/roost/")
    pool.overflow("--memory", "1G", "--max", 1)
    pool.submit_script("env >env.$1; await go", "arguments = $(Process)\nrequest_memory = 100\nqueue 50")
    until(lambda: pool.read("env.0") and pool.read("env.1"))
    assert pool.queue("JobStatus").count("2") == 2
    cpus, memory = pool.run("condor_status", "campus-1", "-af", "TotalCpus", "TotalMemory").stdout.split()[:2]
    assert float(cpus) == 2 and 900 <= int(memory) <= 1024
    assert not re.search("^(SLURM_|_CONDOR_ANCESTOR)", pool.read("env.0"), re.M)

    pool.write("go", "")
    pool.wait()
    assert pool.history("ExitCode") == ["0"] * 50 and campus.submitted() == 1
    pool.run("roost", "overflow", "remove", "campus")
    until(lambda: not campus.jobs())


@on_slurm
def test_only_jobs_that_opt_in_go_and_only_when_the_lab_is_full(campus):  # noqa: F811
    pool = campus.inside("NUM_CPUS = 1")
    pool.overflow("--max", 1)
    pool.submit_script("await go", "+WantOverflow = true\nqueue")
    until(lambda: pool.queue("JobStatus") == ["2"])
    stays = pool.submit_script("true")
    pool.submit_script("true", "+WantOverflow = true\nhold = true\nqueue 10")
    assert campus.submitted() == 0

    pool.run("roost", "run", "--overflow", "--wait", "--", "true")
    assert "campus-" in until(lambda: pool.history("LastRemoteHost"))[0]
    assert pool.queue(stays, "JobStatus") == ["1"]
    pool.write("go", "")
    assert "campus-" not in until(lambda: pool.history(stays, "LastRemoteHost"))[0]


def test_a_request_that_the_cluster_refuses_is_refused_at_once(campus):  # noqa: F811
    pool = campus.inside()
    argument, words = {"slurm": ("--partition=nowhere", "invalid partition"),
                       "htcondor": ("universe=nowhere", "nowhere")}[campus.engine]
    assert words in pool.overflow(f"--submit-arg={argument}", status=1).stderr.lower()
    for flags in ["--cpus", 64], ["--memory", "100T"], ["--gpus", 1]:
        assert pool.overflow(*flags, status=1).stderr
    for words in ["-p", "main", "job.sh"], ["--comment"], ["--arr=1-3"], ["--hold"]:
        said = pool.overflow("--", *words, status=1).stderr
        assert ("sbatch" if campus.engine == "slurm" else "submit") in said
    assert pool.outlet() is None and campus.submitted() == 0


def test_pending_allocations_tell_no_secret_and_go_with_the_work(campus):  # noqa: F811
    pool = campus.inside()
    campus.occupy()
    pool.overflow("--max", 5)
    campus.wrap(campus.SUBMIT, 'cat /proc/[0-9]*/cmdline /proc/$$/environ >>/tmp/seen 2>/dev/null; real "$@"')
    pool.submit_script("true", "queue 3")
    until(lambda: list(campus.jobs().values()) == ["pending"] * 2)

    tickets = list(pool.home.parent.rglob("*ticket*"))
    assert [ticket.stat().st_mode & 0o77 for ticket in tickets] == [0, 0]
    secrets = {max(re.findall(rb"[\w-]{32,}", ticket.read_bytes()), key=len).decode() for ticket in tickets}
    public = campus.listing() + campus.path("/tmp/seen").read_text(errors="replace") + pool.journal()
    public += pool.run("roost", "overflow", "list", "--json").stdout
    assert len(secrets) == 2 and not any(secret[-24:] in public for secret in secrets)

    pool.run("condor_rm", "-all")
    until(lambda: not campus.jobs())
    assert campus.submitted() == 1 + 2


@on_slurm
def test_a_job_that_cannot_fit_in_the_time_is_not_started(campus):  # noqa: F811
    pool = campus.inside("NUM_CPUS = 1")
    pool.overflow("--max", 1)
    pool.submit_script("await go")
    pool.run("roost", "run", "--overflow", "--time", "1h", "--", "true")
    pool.run("roost", "run", "--overflow", "--time", "1m", "--wait", "--", "true")
    assert pool.queue(2, "JobStatus") == ["1"]
    assert "campus" in pool.run("roost", "why", 2).stdout


@on_slurm
def test_a_paused_outlet_asks_for_nothing_until_it_is_resumed(campus):  # noqa: F811
    pool = campus.inside()
    pool.overflow()
    pool.run("roost", "overflow", "pause", "campus")
    pool.submit_script("true")
    pool.run("roost", "stop")
    assert "paused" in pool.run("roost", "why", 1).stdout and campus.submitted() == 0
    pool.run("roost", "overflow", "resume", "campus")
    pool.wait()


@pytest.mark.parametrize("campus", ["slurm", pytest.param("htcondor", marks=pytest.mark.long)], indirect=True)
def test_each_allocation_of_a_shared_pool_takes_only_its_owners_jobs(campus):  # noqa: F811
    lab = campus.shared_pool("NUM_CPUS = 0\nLISTEN = 127.0.0.1:9620")
    lab.alice.overflow("--max", 1)
    lab.bob.overflow("--max", 1)
    lab.bob.run("roost", "overflow", "pause", "campus")
    for user in lab.bob, lab.alice:
        user.submit_script("id -un >who.$1", "arguments = $(Process)\nqueue 3")
    lab.alice.wait()
    assert lab.bob.queue("JobStatus") == ["1"] * 3 and not campus.jobs("bob")

    lab.bob.run("roost", "overflow", "resume", "campus")
    lab.bob.wait()
    for user in lab.alice, lab.bob:
        assert [user.read(f"who.{n}") for n in range(3)] == [f"{user.name}\n"] * 3
        assert (user.dir / "who.0").stat().st_uid == user.uid
        user.run("roost", "overflow", "remove", "campus")
        until(lambda: not campus.jobs(user.name))
