"""Limits where there is no cgroup: the supervisor pins by affinity, and polls."""

import os
import re
import subprocess

import pytest
from conftest import process_state, until

HOG = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep(1000)'"
SHOW_CPUS = "python3 -c 'import os; print(*os.sched_getaffinity(0))'"


def hold(pool):
    until(lambda: "012" in pool.events("1.0"))
    return pool.queue("1", "HoldReasonCode", "HoldReasonSubCode", "HoldReason")[0]


def allowed_cpus(pool, name):
    return {int(word) for word in until(lambda: pool.read(name)).split()}


@pytest.fixture
def cores(pool):
    pool.configure("")
    count = int(pool.run("condor_status", "-af", "TotalCpus").stdout.split(".")[0])
    if count < 2:
        pytest.skip("this machine has one core")
    return count


def test_jobs_get_cores_of_their_own_also_after_a_restart(pool, cores):
    pool.submit_script(f"{SHOW_CPUS} > first; await go")
    first = allowed_cpus(pool, "first")
    pool.kill("roostd", "roost-keeper")
    pool.submit_script(f"{SHOW_CPUS} > rest", f"request_cpus = {cores - 1}\nqueue")
    rest = allowed_cpus(pool, "rest")
    assert not first & rest and len(rest) >= cores - 1


@pytest.mark.parametrize("how", ["wander()", "threading.Thread(target=wander).start()"])
def test_a_process_or_a_thread_that_widens_its_mask_is_put_back(pool, cores, how):
    pool.write("wander.py", f"""#!/usr/bin/python3
import os, threading
def wander():
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, range(os.cpu_count()))
    while os.sched_getaffinity(0) != own:
        pass
{how}
""")
    pool.run("roost", "run", "--wait", "--", "./wander.py")


@pytest.mark.parametrize("settings", ["ASSIGN_CPU_AFFINITY = false", "NUM_CPUS = 5000"])
def test_jobs_are_not_pinned_if_that_is_off_or_more_cpus_are_declared(pool, settings):
    pool.configure(settings)
    pool.submit_script(f"{SHOW_CPUS} > cpus")
    assert allowed_cpus(pool, "cpus") >= os.sched_getaffinity(0)


@pytest.mark.parametrize("pins", ["true", "false"])
def test_no_job_runs_on_a_reserved_core(pool, cores, pins):
    pool.configure(f"RESERVED_CORES = 1\nRESERVED_MEMORY = 1G\nMEMORY = 4G\nASSIGN_CPU_AFFINITY = {pins}")
    pool.run("roost", "reconfigure")
    assert pool.run("condor_status", "-af", "Cpus", "Memory").stdout.split() == [str(cores - 1), "3072"]
    pool.submit_script(f"{SHOW_CPUS} > cpus", f"request_cpus = {cores - 1}\nqueue")
    assert 0 not in allowed_cpus(pool, "cpus")


@pytest.mark.parametrize("setting", ["RESERVED_CORES = 4", "RESERVED_MEMORY = 8G"])
def test_a_reserve_of_everything_is_refused(pool, setting):
    pool.configure(f"NUM_CPUS = 4\nMEMORY = 8192\n{setting}")
    assert "leaves jobs none" in pool.run("condor_q", status=1).stderr


@pytest.mark.parametrize("request_line", ["request_memory = 50", "+RequestMemory = 50"])
def test_a_job_over_its_memory_is_held_with_what_to_ask_for(pool, request_line):
    pool.submit_script(f"echo $$ > pid; trap '' TERM; {HOG.format(120)}; exit 0", f"{request_line}\nqueue")
    reason = hold(pool)
    found = re.fullmatch(r"34 102 The job ran out of memory: its limit was 50 MiB, and its peak (\d+) MiB. "
                         r"Try request_memory = (\d+)M", reason)
    assert found and 50 < int(found[1]) < int(found[2]), reason
    assert reason.removeprefix("34 102 ") in pool.read("job.log")
    assert not process_state(int(pool.read("pid")))


def test_the_memory_of_all_its_processes_counts_and_an_edit_raises_the_limit(pool):
    pool.submit_script(f"{HOG.format(40)} & setsid {HOG.format(40)} & {HOG.format(40)}",
                       "request_memory = 100\nqueue")
    assert "its limit was 100 MiB" in hold(pool)
    pool.run("condor_qedit", 1, "RequestMemory", 101)
    pool.run("condor_release", 1)
    until(lambda: "its limit was 101 MiB" in pool.read("job.log"))


@pytest.mark.parametrize("settings", ["", "QUEUE_all = default_memory=20M\nDEFAULT_QUEUE = all"])
def test_a_job_that_states_no_request_may_pass_the_default(pool, settings):
    pool.configure(settings)
    pool.submit_script(f"{HOG.format(200)} & await go")
    until(lambda: int(pool.queue("MemoryUsage ?: 0")[0]) >= 200)
    pool.write("go", "")
    pool.wait()
    assert pool.history("ExitCode", "NumJobStarts") == ["0 1"]


def test_mapped_files_and_pages_that_forks_share_do_not_count(pool):
    pool.write("share.py", """#!/usr/bin/python3
import mmap, os, time
with open("data", "wb+") as file:
    file.truncate(200 << 20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
sum(mapped[at] for at in range(0, len(mapped), 4096))
held = b"x" * (40 << 20)
for _ in range(3):
    os.fork()
open("ready", "w")
while not os.path.exists("go"):
    sum(range(10000))
    time.sleep(0.01)
""")
    pool.submit("executable = share.py\nrequest_memory = 120\nlog = job.log\nqueue")
    until((pool.dir / "ready").exists)
    spent = float(pool.queue("RemoteUserCpu")[0])
    until(lambda: float(pool.queue("RemoteUserCpu")[0]) > spent + 1 or "012" in pool.events("1.0"))
    pool.write("go", "")
    assert "012" not in pool.events("1.0")
    pool.wait()
    assert 40 <= int(pool.history("MemoryUsage")[0]) <= 120


def test_a_child_that_has_yet_to_exec_does_not_count_its_parents_memory_again(pool):
    os.mkfifo(pool.dir / "slow")
    pool.write("spawn.py", """#!/usr/bin/python3
import os
held = b"x" * (100 << 20)
os.system("sh -c 'while :; do :; done' &")
os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, "slow", os.O_RDONLY, 0)])
""")
    pool.submit("executable = spawn.py\nrequest_memory = 150\nlog = job.log\nqueue")
    until(lambda: float(pool.queue("RemoteUserCpu")[0]) >= 1 or "012" in pool.events("1.0"))
    assert "012" not in pool.events("1.0")
    pool.write("slow", "")
    pool.wait()
    assert int(pool.history("MemoryUsage")[0]) < 150


def test_a_job_over_its_scratch_space_is_held(pool):
    pool.submit_script("realpath $TMPDIR > where; head -c 3M /dev/urandom > $TMPDIR/big; await never",
                       "request_disk = 1M\nqueue")
    assert re.fullmatch(r"34 104 The job ran out of scratch disk: its limit was 1024 KiB, "
                        r"and it used \d+ KiB. "
                        r"Try request_disk = 16M", hold(pool))
    assert not os.path.exists(pool.read("where").strip())


def test_a_job_with_too_many_processes_is_held(pool):
    pool.configure("MAX_PROCESSES_PER_CPU = 10")
    pool.submit_script("for i in $(seq 12); do sleep 1000 & done; wait")
    assert "more than its limit of 10 processes" in hold(pool)


def test_what_a_run_writes_is_recorded(pool):
    if "tmpfs" in pool.run("stat", "--file-system", "--format=%T", ".").stdout:
        pytest.skip("the temporary folder is in memory, where a write is no I/O")
    pool.submit_script("dd if=/dev/zero of=written bs=1M count=5 conv=fsync")
    pool.wait()
    assert int(pool.history("BlockWriteBytes")[0]) >= 5 << 20


def test_what_a_run_writes_shows_while_it_runs(pool):
    if "tmpfs" in pool.run("stat", "--file-system", "--format=%T", ".").stdout:
        pytest.skip("the temporary folder is in memory, where a write is no I/O")
    pool.submit_script("dd if=/dev/zero of=written bs=1M count=5 conv=fsync; await never")
    until(lambda: pool.queue(f"BlockWriteBytes >= {5 << 20}") == ["true"])


def test_a_full_scratch_disk_pauses_starts_and_heals(pool):
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("a small disk takes root and a mount namespace")
    (pool.dir / "disk").mkdir()
    pool.configure(f"EXECUTE = {pool.dir}/disk\nDISK = 1G")
    pool.run("unshare", "--mount", "sh", "-c",
             "mount -t tmpfs -o size=8M tmpfs disk && condor_q && ! cat /dev/zero > disk/filler")
    pool.submit_script("echo $1 >> runs", "arguments = $(Process)\nqueue 6")
    until(lambda: "is full" in pool.run("roost", "why", 1).stdout)
    until(lambda: pool.queue("JobStatus") == ["1"] * 6)
    os.unlink(f"/proc/{pool.processes('roostd')[0]}/root{pool.dir}/disk/filler")
    pool.wait()
    assert sorted(pool.read("runs").split()) == list("012345")
