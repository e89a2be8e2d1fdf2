"""Limits under a real kernel. The machine is story 1's: two NUMA nodes of six cores of two threads."""

import re
from pathlib import Path

import pytest
from conftest import process_state, until

from .machine import system

RUNS = Path("/sys/fs/cgroup/roost.slice/roost-jobs.service/runs")
# Programs start slowly here, so jobs block in the kernel, and dd stands in for Python as the user of memory.
STAY = "exec sleep infinity"
SHOW_CPUS = "grep Cpus_allowed_list /proc/self/status"


def hog(mib):
    return f"dd if=/dev/zero bs={mib}M count=1 | sleep infinity"


def cpu_list(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split()[-1].split(",")]
    return frozenset(cpu for ends in ranges for cpu in range(ends[0], ends[-1] + 1))


def groups(pattern):
    return {cpu_list(path.read_text()) for path in Path("/sys/devices/system").glob(pattern)}


def cores():
    return groups("cpu/cpu[0-9]*/topology/thread_siblings_list")


def hold(user, job=1):
    until(lambda: "012" in user.events(f"{job}.0"))
    return user.queue(job, "HoldReasonCode", "HoldReason")[0]


def cgroup_of(pid):
    return Path("/sys/fs/cgroup" + Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::"))


def test_story_1b_twelve_jobs_run_each_on_a_physical_core(guest):
    alice = guest.alice
    alice.submit_script(f"{SHOW_CPUS} >> cpus; {STAY}", "queue 14")
    until(lambda: len(alice.read("cpus").splitlines()) == 12)
    assert {cpu_list(line) for line in alice.read("cpus").splitlines()} == cores()
    assert sorted(alice.queue("JobStatus")) == ["1"] * 2 + ["2"] * 12
    assert int((RUNS.parents[1] / "cpu.weight").read_text()) < 100  # A login session's.


def test_story_2b_a_job_cannot_leave_its_cores_which_are_on_one_numa_node(guest):
    alice, bob = guest.alice, guest.bob
    alice.submit_script(f"{SHOW_CPUS} > cpus; {STAY}", "request_cpus = 3\nqueue")
    bob.submit_script(f"taskset -c 0-23 {SHOW_CPUS} > cpus; {STAY}", "request_cpus = 5\nqueue")
    hers, his = (cpu_list(until(lambda: user.read("cpus"))) for user in (alice, bob))
    assert (len(hers), len(his)) == (6, 10) and not hers & his
    for cpus in (hers, his):
        assert any(cpus <= node for node in groups("node/node[0-9]*/cpulist"))
        assert all(core <= cpus or not core & cpus for core in cores())


def test_weights_instead_of_pinning_and_the_reserves(guest):
    guest.configure("ASSIGN_CPU_AFFINITY = false\nRESERVED_CORES = 2\nRESERVED_MEMORY = 1G")
    alice = guest.alice
    alice.submit_script(f"echo $$ > pid$1; taskset -c 0-23 {SHOW_CPUS} > cpus$1; {STAY}",
                        "arguments = $(n)\nrequest_cpus = $(n)\nqueue n in 1 3")
    for n in (1, 3):
        assert cpu_list(until(lambda: alice.read(f"cpus{n}"))) == frozenset(range(4, 24))
    one, three = (int((cgroup_of(alice.read(f"pid{n}").strip()) / "cpu.weight").read_text()) for n in (1, 3))
    assert three == 3 * one
    total_kib = int(Path("/proc/meminfo").read_text().split()[1])
    assert int((RUNS / "memory.max").read_text()) >> 20 == (total_kib >> 10) - 1024


def test_story_3a_memory_decides_how_many_run_and_nothing_swaps(guest):
    guest.configure("MEMORY = 64G")
    alice = guest.alice
    alice.submit_script(f"echo $$ >> pids; {STAY}", "request_memory = 10000\nqueue 8")
    until(lambda: len(alice.read("pids").split()) == 6)
    assert sorted(alice.queue("JobStatus")) == ["1"] * 2 + ["2"] * 6
    for cgroup in map(cgroup_of, alice.read("pids").split()):
        assert int((cgroup / "memory.max").read_text()) == 10000 << 20
        assert (cgroup / "memory.swap.max").read_text() == "0\n"


@pytest.mark.any_cgroup
def test_a_job_that_runs_out_of_memory_is_held_though_its_script_would_exit_0(guest):
    alice = guest.alice
    alice.submit_script(f"{hog(100)}; exit 0", "request_memory = 30\nqueue")
    assert re.fullmatch(r"34 The job ran out of memory: its limit was 30 MiB, and its peak \d+ MiB. "
                        r"Try request_memory = \d+M", hold(alice))
    assert not list(RUNS.glob("run_*"))


def test_page_cache_counts_neither_against_a_job_nor_in_its_peak(guest):
    alice = guest.alice
    # The guest's own writes stay in memory, so the cache is filled by reading the host's files.
    alice.submit_script("cat /usr/lib/gcc/*/*/cc1* /usr/lib/gcc/*/*/lto1 | wc -c > size",
                        "request_memory = 30\nqueue")
    until(lambda: re.search("005|012", alice.events("1.0")))
    assert int(alice.read("size")) > 60 << 20
    code, peak = alice.history("ExitCode", "MemoryUsage")[0].split()
    assert code == "0" and 0 < int(peak) < 15


def test_a_job_with_no_request_passes_the_default_but_cannot_take_the_machine(guest):
    total_mib = int(Path("/proc/meminfo").read_text().split()[1]) >> 10
    guest.configure(f"RESERVED_MEMORY = {total_mib - 600}")
    alice, bob = guest.alice, guest.bob
    alice.submit_script(hog(330), "request_memory = 350\nqueue")
    until(lambda: int(alice.queue(1, "MemoryUsage ?: 0")[0]) >= 330)
    bob.submit_script(f"dd if=/dev/zero bs=180M count=1 of=/dev/null && touch passed; {hog(500)}")
    assert "The machine ran out of memory, and the job had requested none" in hold(bob, 2)
    assert (bob.dir / "passed").exists() and alice.queue(1, "JobStatus", "NumJobStarts") == ["2 1"]


def test_processes_are_bounded_and_scratch_is_checked(guest):
    guest.configure("MAX_PROCESSES_PER_CPU = 8")
    alice = guest.alice
    alice.submit_script("for i in $(seq 20); do sleep 1000 & done", "error = err\nqueue")
    until(lambda: "fork" in alice.read("err"))
    alice.submit_script(f"head -c 3M /dev/zero > $TMPDIR/big; {STAY}", "request_disk = 1M\nqueue")
    assert "ran out of scratch disk" in hold(alice, 2)


def test_suspend_freezes_the_whole_job_and_removal_ends_it_all(guest):
    alice = guest.alice
    alice.submit_script(f"trap '' TERM; (setsid env -i sleep 1000 & echo $! > pid); {STAY}",
                        "job_max_vacate_time = 1\nqueue")
    stray = until(lambda: alice.read("pid")).strip()
    cgroup = cgroup_of(stray)
    assert "denied" in alice.run("sh", "-c", f"echo {stray} > {cgroup.parent}/cgroup.procs", status=2).stderr
    for command, frozen in [("condor_suspend", 1), ("condor_continue", 0), ("condor_suspend", 1)]:
        alice.run(command, 1)
        until(lambda: f"frozen {frozen}" in (cgroup / "cgroup.events").read_text())
    alice.run("condor_rm", 1)
    until(lambda: "009" in alice.events("1.0"))
    assert not process_state(stray) and not cgroup.exists()


def test_the_cgroup_ends_a_job_whose_supervisor_and_keeper_have_died(guest):
    alice = guest.alice
    alice.submit_script("[ -e pids ] && exit; (setsid env -i sleep 1000 & echo $! > stray); "
                        f"echo $PPID > pids; {STAY}")
    supervisor = until(lambda: alice.read("pids")).strip()
    guest.systemctl("stop", "roost-keeper")
    system("kill", "-9", supervisor)
    guest.systemctl("start", "roost-keeper", "roost")
    alice.wait()
    assert not process_state(int(alice.read("stray"))) and alice.history("NumJobStarts") == ["2"]


@pytest.mark.long
def test_a_personal_pool_uses_a_cgroup_that_is_named_for_it(guest):
    alice = guest.alice
    alice.write("pool/roost.conf", "BASE_CGROUP = system.slice/personal.service\n")
    system("systemd-run", "--unit=personal", "--uid=alice", "--property=Delegate=yes",
           "/usr/libexec/roost/roostd", alice.dir / "pool")
    until((alice.dir / "pool/local/roostd.sock").exists)
    alice.env["ROOST_HOME"] = str(alice.dir / "pool")
    alice.submit_script(f"cat /proc/self/cgroup > where; {hog(100)}", "request_memory = 30\nqueue")
    assert "out of memory" in hold(alice)
    assert alice.read("where") == "0::/system.slice/personal.service/runs/run_1\n"
    guest.systemctl("stop", "personal")


@pytest.mark.long
@pytest.mark.cgroup_v1
def test_without_cgroups_a_job_with_no_request_is_stopped_before_the_machine_thrashes(guest):
    available_mib = int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]) >> 10
    guest.alice.submit_script(f"{SHOW_CPUS} > cpus; nice > nice; {hog(1500)} & {hog(available_mib - 1600)}")
    assert "The machine ran out of memory" in hold(guest.alice)
    assert cpu_list(guest.alice.read("cpus")) in cores() and guest.alice.read("nice") == "10\n"
