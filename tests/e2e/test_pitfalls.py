"""What is well formed, yet would not do what a newcomer expects."""

import pytest
from conftest import until

HELD = "executable = /bin/true\nhold = true\n"


def submit(pool, text, *words, status=0):
    pool.write("job.sub", text)
    return pool.run("condor_submit", *words, "job.sub", status=status).stderr


@pytest.mark.parametrize("later", [["run", "--wait", "true"], ["wait", "1.0"]])
def test_waiting_for_other_jobs_hides_no_failure(pool, later):
    pool.run("roost", "run", "--each", "0", "1", "--", "sh", "-c", "exit {}")
    until(lambda: not pool.queue("ProcId"))
    pool.run("roost", *later)
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "wait", status=1)
    pool.run("roost", "wait")


@pytest.mark.parametrize("lines, said", [
    ("output = job.sub", "the submit file"),
    ("error = ../work/job.sub", "the submit file"),
    ("log = job.sub", "the submit file"),
    ("output = ./job.log\nlog = job.log", "the event log"),
    ("error = ../work/job.log\nlog = job.log", "the event log"),
    ("arguments = a " + "x" * 3_000_000, "kernel's limit"),
    ("environment = A=" + "x" * 3_000_000, "kernel's limit"),
    ("universe = docker", "cannot run the docker universe"),
    ("universe = container", "cannot run the container universe"),
    ("universe = Java", "cannot run the java universe"),
    ("universe = grid", "cannot run the grid universe"),
    ("universe = vm", "cannot run the vm universe"),
    ("rank = a + \\\n  b + \\", "makes the queue statement below it a part of `rank`"),
], ids=lambda value: value[:30])
def test_refused(pool, lines, said):
    message = submit(pool, f"{HELD}{lines}\nqueue\n", status=1)
    assert message.startswith(("job.sub:3: error", "job.sub:4: error")) and said in message
    assert pool.queue("ProcId") == []


@pytest.mark.parametrize("lines, said", [
    ("output = all.txt\nerror = all.txt", "put `$(Process)` in the name"),
    ("output = all.txt\narguments = $(Process)", "overwrite each other"),
    ("arguments = a \\\nqueue", "remove the `\\`"),
    ("request_gpus = 1\nuniverse = local", "has no effect"),
    ("request_cpus = 2\nuniverse = local", "has no effect"),
    ("request_cpus = 1.5", "this takes 2"),
    ("request_gpus = 1.5", "this takes 2"),
    ("environment = A=1 # c", "starts no comment"),
    ("batch_name = x # c", "starts no comment"),
    ("n = 2 # c\narguments = $(n) x", "starts no comment"),
    ('n = 2 # c\narguments = "$(n) x"', "starts no comment"),
    ("requirements = Memroy > 1", "did you mean `Memory`?"),
    ("memory = 4G", "did you mean `request_memory`?"),
    ("GPUs = 1", "did you mean `request_gpus`?"),
    ("cpus = 1", "did you mean `request_cpus`?"),
    ("disk = 1G", "did you mean `request_disk`?"),
    ("out = a", "did you mean `output`?"),
    ("err = a", "did you mean `error`?"),
    ("required_memory = 1G", "did you mean `request_memory`?"),
    ("+request_gpus = 1", "write `request_gpus = ...`"),
    ("request_memory = $(mem)", "gets the default"),
    ("requirements = OpSys == LINUX", "put it in double quotes"),
    ('periodic_remove = "JobStatus == 5"', "leave out the quotes"),
    ("periodic_remove = JobStatsu == 5", "did you mean `JobStatus`?"),
    ("+WantOverflwo = true", "did you mean `+WantOverflow`?"),
    ("+want_overflow = true", "did you mean `+WantOverflow`?"),
    ("MY.TimeLimitEnd = true", "did you mean `+TimeLimitEnds`?"),
    ("getenv = ture", "did you mean `true`?"),
    ("arguments = $Process", "write `$(Process)`"),
    ("arguments = in.${Cluster}.txt", "write `$(Cluster)`"),
    ("arguments = $(Process", "write `$(Process)`"),
    ("arguments = $int(Process,%03d)", "write `$INT(...)`"),
    ("arguments = in > out", "no shell reads the arguments"),
    ("arguments = \u2013n 3", "typographic dash"),
    ("arguments = -n\u00a03", "no-break space"),
])
def test_warned_of(pool, lines, said):
    pool.configure("NUM_CPUS = 4\nMACHINE_RESOURCE_GPUs = 2\n")
    message = submit(pool, f"{HELD}{lines}\nqueue 2\n")
    assert message.startswith("job.sub:3: warning") and said in message
    assert message.count("warning:") == 1


def test_attributes_of_ones_own_draw_no_warning(pool):
    lines = "+WantOverlay = true\n+Intensity = 3\n+timelimitends = true\n+TimeLimitEnd = 5\n"
    assert submit(pool, f"{HELD}{lines}queue\n") == ""


@pytest.mark.parametrize("lines", [
    "getenv = true",
    "stdout = $(Process).txt\nstderr = $(Process).txt",
    "output = /dev/null\nlog = /dev/null",
    "environment = \"A='1 # c'\" # d",
    'batch_name = "run #3"',
    "f = a/b.c\narguments = $Fnx(f) $BASENAME(f) $INT(Process,%03d) $ENV(HOME) $(DOLLAR)Process",
    "arguments = \"-c 'echo $HOME ${STEP} $(date +%F) $$(Cpus) 1\u00a0m > out' 1\u20132\"",
    "request_memory = $(mem:)\nrequest_gpus = $(gpus)\npriority = -1",
    "periodic_hold = NumHolds < 2 && ExitSignal =?= 9 && LastJobStatus == 1",
    "request_cpus = 2.0\nrequest_memory = 1.5G",
    "arguments = " + "x" * 100_000 + " " + "y" * 100_000,
], ids=lambda value: value[:30])
def test_no_false_alarm(pool, lines):
    text = f"{HELD}{lines}\nqueue 2\n"
    assert submit(pool, text) == submit(pool, text, "-dry-run", "-") == ""


@pytest.mark.parametrize("item, fix", [("*.dat", "`matching`"), ("{1..10}", "seq 1 10")])
def test_a_shells_shorthand_is_one_item(pool, item, fix):
    assert fix in submit(pool, f"{HELD}arguments = $(Item)\nqueue in {item}\n")


def test_env_must_find_the_interpreter_on_the_jobs_path(pool):
    pool.write("job.py", "#!/usr/bin/env nopython\n")
    pool.write("bin/nopython", "#!/bin/sh\n")
    job = "executable = job.py\nhold = true\n"
    assert "`nopython`, which is not on the job's PATH" in submit(pool, f"{job}queue\n")
    assert "not on the job's PATH" in pool.run("roost", "run", "--hold", "./job.py").stderr
    assert submit(pool, f"{job}environment = PATH={pool.dir}/bin\nqueue\n") == ""
    pool.env["PATH"] += f":{pool.dir}/bin"
    assert submit(pool, f"{job}getenv = true\nqueue\n") == ""
    assert "warning" not in pool.run("roost", "run", "--hold", "./job.py").stderr


@pytest.mark.parametrize("rows, items", [
    ('"x y"\n"z, w"\nv\n', ["<x y>", "<z, w>", "<v>"]),
    ('"x y"\n"z w"\n', ['<"x y">', '<"z w">']),
    ('"x, y"\nz, w\n', ['<"x, y">', "<z, w>"]),
])
def test_a_list_loses_all_of_its_quotes_or_none(pool, rows, items):
    pool.write("list.txt", rows)
    submit(pool, f"{HELD}description = <$(Item)>\nqueue from list.txt\n")
    assert pool.queue("JobDescription") == items


def test_a_resource_named_gpu_draws_a_warning(pool):
    pool.configure("MACHINE_RESOURCE_gpu = 2\n")
    assert "did you mean MACHINE_RESOURCE_GPUs?" in pool.run("roost", "run", "--hold", "true").stderr
