"""`roost run`: what the job gets, and what the caller gets back."""

import json
import os
import resource
import signal
import subprocess
import sys

import pytest

from conftest import until

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"
PRINT_ARGUMENTS = "import os, sys; print([os.fsencode(word) for word in sys.argv[1:]])"
AWKWARD = ["", " ", " a  b ", "'", '"', "''", "\\", "a\\", "$(Process)", "$$(Cpus)", "$ENV(HOME)", "#",
           "a\nb", "\r", "--", "--help", "*", "[a,b]", "é日本", os.fsdecode(b"\xff\xfe")]


def show(pool, job):
    return json.loads(pool.run("roost", "show", "--json", job).stdout)


def await_state(pool, job, state):
    until(lambda: job in pool.run("roost", "queue").stdout + pool.run("roost", "history").stdout)
    until(lambda: show(pool, job)["state"] == state)


def test_standard_output_is_the_id_alone(pool):
    assert pool.run("roost", "run", "--", "true").stdout == "1.0\n"
    result = pool.run("roost", "run", "--range", "1..3", "--", "true")
    assert (result.stdout, result.stderr) == ("2\n", "")


def test_wait_passes_on_each_stream_and_the_status(pool):
    result = pool.run("roost", "run", "--wait", "sh", "-c", "printf out; printf err >&2; exit 7", status=7)
    assert (result.stdout, result.stderr) == ("out", "err")


def test_arguments_arrive_byte_for_byte(pool):
    words = [*AWKWARD, "{}"]
    result = pool.run("roost", "run", "--wait", "--", sys.executable, "-c", PRINT_ARGUMENTS, *words)
    assert result.stdout == f"{[os.fsencode(word) for word in words]}\n"


def test_items_arrive_byte_for_byte_and_in_order(pool):
    items = [*AWKWARD, "{}"]
    flags = [f"--each={item}" for item in items]
    command = [sys.executable, "-c", PRINT_ARGUMENTS, "{}", "<{}>"]
    result = pool.run("roost", "run", "--wait", *flags, "--", *command)
    assert result.stdout.splitlines() == [str([word, b"<" + word + b">"]) for word in map(os.fsencode, items)]


def test_the_job_has_the_callers_folder_environment_and_path(pool):
    pool.write("odd $(dir)/bin/tool", '#!/bin/sh\npwd; printf %s "$ODD"\n')
    folder, odd = pool.dir / "odd $(dir)", "a 'b'\n$(c);\""
    environment = {"ODD": odd, "PATH": f"bin:{pool.env['PATH']}"}
    assert pool.run("roost", "run", "-w", "tool", cwd=folder, env=environment).stdout == f"{folder}\n{odd}"


def test_large_binary_output_is_unchanged(pool):
    data = os.urandom(3 << 20)
    pool.write("data", data)
    with open(pool.dir / "copy", "wb") as copy:
        pool.run("roost", "run", "--wait", "--input", "data", "cat", stdout=copy)
    assert (pool.dir / "copy").read_bytes() == data


def test_output_comes_while_the_job_runs(pool):
    with pool.start("roost", "run", "--wait", "--", "sh", "-c", f"echo early; {AWAIT_GO}; echo late") as run:
        assert run.stdout.readline() == "early\n"
        pool.write("go", "")
        assert (run.stdout.read(), run.wait()) == ("late\n", 0)


def test_output_left_by_another_job_is_not_passed_on(pool):
    pool.write("result", "stale\n")
    assert pool.run("roost", "run", "--wait", "-o", "result", "echo", "fresh").stdout == "fresh\n"
    assert pool.read("result") == "fresh\n"


def test_output_that_is_also_ours_is_not_copied_onto_itself(pool):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    pool.run("roost", "status")
    with open(pool.dir / "result", "a") as result:
        pool.run("roost", "run", "-w", "-o", "result", "echo", "x", stdout=result, preexec_fn=limit_file_size)
    assert pool.read("result") == "x\n"


def test_requests_reach_the_job(pool):
    pool.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = g0 g1\nMACHINE_RESOURCE_fpga = 2\n")
    flags = "--cpus 3 --memory 1.5G --disk 1M --gpus 2 --resource fpga=1 --time 2h --priority -3 --name $(x)"
    script = "echo $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES"
    assert pool.run("roost", "run", *flags.split(), "--wait", "sh", "-c", script).stdout == "3 g0,g1\n"
    job = show(pool, "1.0")
    assert job["requests"] == {"cpus": 3, "memory": 1536 << 20, "disk": 1 << 20, "gpus": 2, "fpga": 1}
    assert (job["time_limit_seconds"], job["priority"], job["name"]) == (7200, -3, "$(x)")
    assert job["assigned"] == {"gpus": ["g0", "g1"]}


def test_a_signal_gives_128_and_its_number(pool):
    result = pool.run("roost", "run", "--wait", "sh", "-c", "kill -9 $$", status=137)
    assert "SIGKILL" in result.stderr


def test_the_time_limit_gives_124_and_leaves_nothing_queued(pool):
    result = pool.run("roost", "run", "--wait", "--time", "1s", "sleep", "600", status=124)
    assert "time limit of 1s" in result.stderr
    assert pool.run("roost", "queue").stdout == ""


@pytest.mark.parametrize("verb, state", [("cancel", "cancelled"), ("hold", "held")])
def test_a_job_that_is_cancelled_or_held_gives_125(pool, verb, state):
    with pool.start("roost", "run", "--wait", "sleep", "600") as run:
        await_state(pool, "1.0", "running")
        pool.run("roost", verb, "1.0")
        assert (run.wait(), run.stdout.read()) == (125, "")
        assert f"was {state}" in run.stderr.read()
    assert show(pool, "1.0")["state"] == state


def test_a_job_that_cannot_start_gives_125(pool):
    tool = pool.write("tool", "#!/bin/sh\n")
    pool.run("roost", "run", "--cpus", "4", "sh", "-c", AWAIT_GO)
    with pool.start("roost", "run", "--wait", "./tool") as run:
        await_state(pool, "2.0", "waiting")
        tool.unlink()
        pool.write("go", "")
        assert run.wait() == 125
        assert "could not start" in run.stderr.read()


def test_ctrl_c_cancels_every_job(pool):
    command = ["roost", "run", "--wait", "--range", "1..9", "sh", "-c", "echo started; sleep 600"]
    with pool.start(*command) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == -signal.SIGINT
    pool.run("roost", "wait", "1", status=1)
    assert show(pool, "1")["counts"]["cancelled"] == 9


def test_a_reader_that_leaves_cancels_the_job(pool):
    with pool.start("roost", "run", "--wait", "sh", "-c", "while echo y; do sleep 0.01; done") as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.wait() == -signal.SIGPIPE
    await_state(pool, "1.0", "cancelled")


def test_wait_outlives_a_crash_of_the_daemon(pool):
    with pool.start("roost", "run", "--wait", "sh", "-c", f"echo a; {AWAIT_GO}; echo b; exit 3") as run:
        assert run.stdout.readline() == "a\n"
        assert pool.kill("roostd")
        pool.write("go", "")
        assert (run.stdout.read(), run.wait()) == ("b\n", 3)


def test_retries_show_every_attempt(pool):
    script = "echo x >> tries; n=$(wc -l < tries); echo try $n; [ $n = 3 ]"
    result = pool.run("roost", "run", "--wait", "--retries", "5", "sh", "-c", script)
    assert result.stdout == "try 1\ntry 2\ntry 3\n"


def test_a_sweep_exits_as_its_first_failure(pool):
    pool.run("roost", "run", "--wait", "--each", "0", "5", "6", "--", "sh", "-c", "exit {}", status=5)
    assert [show(pool, f"1.{job}")["exit_code"] for job in range(3)] == [0, 5, 6]


def test_each_item_gets_its_own_file(pool):
    script = "echo {}; echo e >&2"
    pool.run("roost", "run", "--range", "09..10", "-o", "{}.txt", "-e", "{}.txt", "sh", "-c", script)
    pool.run("roost", "wait")
    assert (pool.read("09.txt"), pool.read("10.txt")) == ("09\ne\n", "10\ne\n")


@pytest.mark.parametrize("saved", [
    b"a b\nc\n", b"\xef\xbb\xbfa b\r\n\r\nc", b"a b\rc\r", b'"a b"\r\n"c"\r\n""\r\n'])
def test_a_list_reads_the_same_however_it_was_saved(pool, saved):
    pool.write("list", saved)
    assert pool.run("roost", "run", "--dry-run", "--from", "list", "./x").stdout == "./x 'a b'\n./x c\n"
    assert not pool.processes()


@pytest.mark.parametrize("name, rows, said", [
    ("seeds.csv", "seed\n1\n2\n", "`seed` in `seeds.csv` looks like a heading"),
    ("list", "My samples\na.dat\nb.dat\n", "`My samples` in `list` looks like a heading"),
    ("names.csv", "ada\nbob\nTotal: 2\n", "`Total: 2` in `names.csv` looks like a total"),
    ("table.csv", 'a,1\nb,2\n"TOTAL",3\n', "looks like a total"),
    ("names.csv", "ada\nbob\ntotally\n", None),
    ("list", "default\n1\n2\nsum\n", None),
    ("list", "a.dat\nb.dat\nc.dat\n", None),
])
def test_a_heading_or_a_total_in_a_list_draws_a_warning_and_stays_an_item(pool, name, rows, said):
    for each in ("a.dat", "b.dat"):
        pool.write(each, "")
    pool.write(name, rows)
    result = pool.run("roost", "run", "--dry-run", "--from", name, "./x")
    assert len(result.stdout.splitlines()) == len(rows.splitlines())
    assert said in result.stderr if said else result.stderr == ""


def test_a_list_may_come_on_standard_input(pool):
    assert pool.run("roost", "run", "--wait", "--from", "-", "echo", stdin="a\nb\n").stdout == "a\nb\n"


@pytest.mark.parametrize("words, message", [
    (["no-such-program"], "command not found"),
    (["tool"], "write `./tool`"),
    (["./missing"], "missing"),
    (["--from", "empty", "true"], "lists no items"),
    (["--from", "missing", "true"], "cannot read missing"),
    (["--range", "1..99999999999", "true"], "limit of 2000000"),
    (["--output", "nowhere/out", "true"], "nowhere"),
    (["--output", "/dev/stdout", "true"], "does not share"),
    ([], "no command"),
])
def test_bad_input_queues_nothing(pool, words, message):
    pool.write("tool", "#!/bin/sh\n")
    pool.write("empty", "\n")
    result = pool.run("roost", "run", *words, status=1)
    assert result.stdout == "" and message in result.stderr
    assert pool.run("roost", "run", "true", stderr=subprocess.STDOUT).stdout == "1.0\n"


def test_a_count_of_nodes_is_checked_and_held_against_the_pool(pool):
    for count in (0, -1, 4097, 10**30):
        assert "from 1 to 4096" in pool.run("roost", "run", f"--nodes={count}", "true", status=1).stderr
    assert "--on" in pool.run("roost", "run", "--nodes=gpu1", "true", status=1).stderr
    assert pool.queue("ClusterId") == []
    assert "so it will wait" in pool.run("roost", "run", "--nodes", 2, "true").stderr
