"""Slots, limits, queues and ranks as roost.conf sets them, and applying a changed file."""

import json

import pytest
from conftest import until

KINDS = """\
STARTD_EXPRS = $(STARTD_EXPRS) \\
               WantCpuIntensive WantGpuIntensive WantIoIntensive
""" + "".join(f"SLOT{n}_Want{'Cpu' if n <= 8 else 'Gpu' if n <= 10 else 'Io'}Intensive = True\n"
              for n in range(1, 13))
RANK = """(WantCpuIntensive =?=True) * CpuIntensity + \\
       (WantGpuIntensive =?=True) * GpuIntensity + \\
       (WantIOIntensive =?=True) * IOIntensity"""
TWELVE = "NUM_CPUS = 12\nMEMORY = 12000\n"
FOUR = "NUM_CPUS = 4\nMEMORY = 8192\n"


def slots(pool, *attributes):
    lines = pool.run("condor_status", "-af", "Name", *attributes).stdout.splitlines()
    return [" ".join([name.partition("@")[0], *rest]) for name, *rest in map(str.split, lines)]


def block(pool, lines):
    """Submits jobs that run until `go` or `go.SET` exists."""
    script = 'until [ -e go ] || [ -e "go.$1" ]; do sleep 0.05; done'
    return pool.submit_script(script, f"arguments = $(Cluster)\n{lines}")


def running(pool, *ids):
    return pool.queue(*ids, "JobStatus").count("2")


def settles_at(pool, count, *ids):
    """Jobs start in order, so when a later one that is free to run has run, no more of these will."""
    until(lambda: running(pool, *ids) >= count)
    probe = pool.submit("executable = /bin/true\nuniverse = local\npriority = -100\nlog = probe.log\nqueue")
    pool.run("condor_wait", "probe.log", probe)
    assert running(pool, *ids) == count


def slot_of(pool, job):
    return until(lambda: [host for host in pool.queue(job, "RemoteHost") if "@" in host])[0].partition("@")[0]


def finish(pool):
    pool.write("go", "")
    pool.wait()


def test_story_2c_fixed_slots_take_one_job_each(pool):
    pool.configure(TWELVE + "SLOT_TYPE_1 = cpus=2\nNUM_SLOTS_TYPE_1 = 6\n")
    assert slots(pool, "SlotType", "Cpus", "Memory") == [f"slot{n} Static 2 2000" for n in range(1, 7)]
    block(pool, "queue 8")
    settles_at(pool, 6)
    assert slots(pool, "State", "Cpus") == [f"slot{n} Claimed 2" for n in range(1, 7)]
    header, row = pool.run("condor_status", "-compact").stdout.split("\n\n")[:2]
    cells = dict(zip(header.split(), row.split(), strict=True))
    assert [cells[name] for name in ("Slots", "Cpus", "FreCpu")] == ["6", "12", "0"]
    shown = json.loads(pool.run("roost", "status", "--json").stdout)["machines"][0]["slots"]
    assert [(slot["kind"], len(slot["jobs"])) for slot in shown] == [("static", 1)] * 6
    assert "slot6" in pool.run("roost", "status").stdout
    finish(pool)
    assert slots(pool, "State") == [f"slot{n} Unclaimed" for n in range(1, 7)]


@pytest.mark.parametrize("setting, line", [
    ("", f"rank = {RANK}"),
    (f"NEGOTIATOR_PRE_JOB_RANK = {RANK}", "rank = SlotID"),
    (f"NEGOTIATOR_POST_JOB_RANK = {RANK}", ""),
], ids=["4a", "4b-pre", "4b-post"])
def test_story_4_each_job_goes_to_a_slot_of_its_kind(pool, setting, line):
    pool.configure(f"{TWELVE}NUM_SLOTS = 12\n{KINDS}{setting}\n")
    assert pool.run("condor_status").stderr == ""
    assert slots(pool, "SlotType", "Cpus") == [f"slot{n} Partitionable 1" for n in range(1, 13)]
    for cpu, gpu, io, wanted in ((10, 0, 90, (11, 12)), (5, 90, 5, (9, 10)), (90, 0, 10, range(1, 9))):
        job = block(pool, f"+CpuIntensity = {cpu}\n+GpuIntensity = {gpu}\n+IOIntensity = {io}\n{line}\nqueue")
        assert slot_of(pool, job) in [f"slot{n}_1" for n in wanted]
    finish(pool)


def test_the_jobs_rank_goes_before_the_post_job_rank(pool):
    pool.configure(FOUR + "NUM_SLOTS = 4\nNEGOTIATOR_POST_JOB_RANK = SlotID\n")
    assert slot_of(pool, block(pool, "rank = SlotID <= 3\nqueue")) == "slot3_1"
    finish(pool)


def test_story_4a_settings_for_missing_slots_name_what_is_missing(pool):
    pool.configure(TWELVE + KINDS)
    warnings = pool.run("condor_status").stderr
    assert "SLOT9_WantGpuIntensive has no effect" in warnings and "set NUM_SLOTS = 12" in warnings
    assert "SLOT1_" not in warnings


def test_a_slot_has_its_own_gpus_disk_and_start(pool):
    pool.configure(FOUR + "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1\nSLOT_TYPE_1 = cpus=1, gpus=1, disk=25%\n"
                   "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1_START = RequestGPUs > 0\nSLOT1_START = false\n"
                   "NUM_SLOTS_TYPE_2 = 1\nSLOT_TYPE_2_PARTITIONABLE = true\n")
    assert slots(pool, "Cpus", "AssignedGPUs", "round(100.0 * Disk / TotalDisk)") == [
        "slot1 1 CUDA0 25", "slot2 1 CUDA1 25", "slot3 2 undefined 50"]
    pool.submit_script('echo "$CUDA_VISIBLE_DEVICES"', "request_gpus = 1\noutput = out\nqueue")
    pool.wait()
    assert pool.read("out") in ("1\n", "CUDA1\n")
    block(pool, "queue 3")
    settles_at(pool, 2)
    finish(pool)


@pytest.mark.parametrize("setting, lines, count", [
    ("MATLAB_LIMIT = 2", "concurrency_limits = matlab", 2),
    ("DB_LIMIT = 7", "concurrency_limits = other, DB:2", 3),
    ("big.a_LIMIT = 1\nCONCURRENCY_LIMIT_DEFAULT_big = 3", "concurrency_limits = big.a", 1),
    ("CONCURRENCY_LIMIT_DEFAULT_big = 3\nCONCURRENCY_LIMIT_DEFAULT = 1", "concurrency_limits = big.b", 3),
    ("CONCURRENCY_LIMIT_DEFAULT = 1", "concurrency_limits = any", 1),
    ("SHARE = jobs=2", "", 2),
    ("SHARE = jobs=1\nSHARE_me = users=$(USERNAME) jobs=3", "", 3),
    ("SHARE = memory=2G", "request_memory = 1G", 2),
    ("QUEUE_a = total_cpus=3\nQUEUE_b = total_cpus=1", "batch_queue = a", 3),
    ("QUEUE_a = user_jobs=1\nDEFAULT_QUEUE = a", "", 1),
    ("MACHINE_RESOURCE_seats = 5", "request_seats = 2", 2),  # story 5e
])
def test_a_limit_holds_jobs_back_until_others_end(pool, setting, lines, count):
    pool.configure(f"{FOUR}{setting}\n")
    jobs = block(pool, f"{lines}\nqueue 5")
    settles_at(pool, count, jobs)
    finish(pool)
    assert pool.history(jobs, "ExitCode") == ["0"] * 5


def test_a_queue_gives_defaults_and_keeps_out_what_is_too_large(pool):
    pool.configure(FOUR + "QUEUE_short = max_cpus=2 max_time=1h default_memory=1G default_priority=3\n")
    job = block(pool, "batch_queue = short\nqueue")
    assert pool.queue(job, "RequestMemory", "JobPrio") == ["1024 3"]
    for line in ("request_cpus = 3", "allowed_execute_duration = 7200"):
        pool.write("large.sub", f"executable = /bin/true\nbatch_queue = short\n{line}\nqueue\n")
        assert "large.sub:3: error" in pool.run("condor_submit", "large.sub", status=1).stderr
    settles_at(pool, 1)
    finish(pool)


def test_a_queues_time_limit_ends_a_job_that_states_none(pool):
    pool.configure(FOUR + "QUEUE_short = max_time=1s\nDEFAULT_QUEUE = short\n")
    job = block(pool, "queue")
    until(lambda: pool.queue(job, "JobStatus") == ["5"])


@pytest.mark.parametrize("setting, others", [("", 4), ("CORES_KEPT_PER_GPU = 1", 2)])
def test_story_5c_cores_are_kept_for_free_gpus_only_if_set(pool, setting, others):
    pool.configure(f"{FOUR}MACHINE_RESOURCE_GPUs = 2\n{setting}\n")
    plain = block(pool, "queue 5")
    settles_at(pool, others, plain)
    settles_at(pool, 4 - others, block(pool, "request_gpus = 1\nqueue 2"))
    finish(pool)


@pytest.mark.parametrize("command", [["condor_reconfig"], ["roost", "reconfigure"]], ids=" ".join)
def test_a_changed_file_applies_and_a_broken_one_does_not(pool, command):
    pool.configure("NUM_CPUS = 1\n")
    jobs = block(pool, "queue 4")
    settles_at(pool, 1)
    daemon = pool.processes("roostd")
    pool.configure("NUM_CPUS = 3\nMEMROY = 1G\n")
    assert "did you mean MEMORY?" in pool.run(*command).stderr
    settles_at(pool, 3)
    pool.configure("NUM_CPUS = 4\nNUM_SLOTS = 5\n")
    refused = pool.run(*command, status=1)
    assert "roost.conf:2: error" in refused.stderr and "old settings stay" in refused.stderr
    assert refused.stdout == ""
    settles_at(pool, 3)
    finish(pool)
    assert pool.history(jobs, "NumJobStarts") == ["1"] * 4
    assert pool.processes("roostd") == daemon


@pytest.mark.parametrize("before, after", [
    ("", "NUM_SLOTS_TYPE_1 = 4"),
    ("NUM_SLOTS_TYPE_1 = 4", ""),
    ("NUM_SLOTS = 4", "NUM_SLOTS_TYPE_1 = 2"),
    ("", "NUM_CPUS = 2"),
])
def test_a_new_layout_keeps_running_jobs_and_overbooks_nothing(pool, before, after):
    pool.configure(f"{FOUR}{before}\n")
    old = block(pool, "queue 4")
    settles_at(pool, 4)
    new = block(pool, "queue 2")
    pool.configure(f"{FOUR}{after}\n")
    pool.run("condor_reconfig")
    settles_at(pool, 0, new)
    assert sum("Claimed" in slot for slot in slots(pool, "State")) == 4
    assert pool.run("condor_status", "-avail", "-af", "Name").stdout == ""
    pool.write(f"go.{old}", "")
    settles_at(pool, 2, new)
    finish(pool)
    assert pool.history(old, "NumJobStarts", "ExitCode") == ["1 0"] * 4


def test_a_gpu_is_not_handed_out_twice_when_the_cards_change(pool):
    pool.configure(FOUR + "MACHINE_RESOURCE_GPUs = CUDA0\n")
    first = block(pool, "request_gpus = 1\nqueue")
    settles_at(pool, 1)
    later = block(pool, "request_gpus = 1\nqueue 2")
    pool.configure(FOUR + "MACHINE_RESOURCE_GPUs = CUDA1, CUDA0\nNUM_SLOTS = 2\n")
    pool.run("condor_reconfig")
    settles_at(pool, 1, later)
    assert [pool.queue(job, "AssignedGPUs")[0] for job in (first, later)] == ["CUDA0", "CUDA1"]
    finish(pool)


def test_a_new_limit_counts_the_jobs_that_already_run(pool):
    old = block(pool, "concurrency_limits = matlab\nqueue 2")
    settles_at(pool, 2)
    pool.configure(FOUR + "MATLAB_LIMIT = 3\n")
    pool.run("condor_reconfig")
    settles_at(pool, 1, block(pool, "concurrency_limits = matlab\nqueue 2"))
    assert running(pool, old) == 2
    finish(pool)


def test_without_a_daemon_the_file_is_only_checked(pool):
    assert "not running" in pool.run("roost", "reconfigure").stdout
    pool.configure("NUM_CPU = 2\n")
    report = json.loads(pool.run("roost", "reconfigure", "--json").stdout)
    assert report["was_running"] is False and "NUM_CPUS" in report["warnings"]
    pool.configure("SHARE = wieght=2\n")
    assert "did you mean `weight`?" in pool.run("condor_reconfig", status=1).stderr
    assert pool.processes() == []


def test_condor_reconfig_takes_htcondors_flags(pool):
    host = pool.run("condor_status", "-af", "Machine").stdout.strip()
    for words, target in (([], "local master"), (["-startd"], "local startd"), (["-all"], f"master {host}"),
                          ([host, "-daemon", "schedd"], f"schedd {host}")):
        assert pool.run("condor_reconfig", *words).stdout == f'Sent "Reconfig" command to {target}\n'
    assert "did you mean startd?" in pool.run("condor_reconfig", "-daemon", "strtd", status=1).stderr
    assert "unknown host" in pool.run("condor_reconfig", "elsewhere", status=1).stderr
