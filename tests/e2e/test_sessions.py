"""Sessions within jobs: an interactive job's own, and those beside another job's program."""

import os
import signal
import subprocess

import pytest
from cards import Cards
from conftest import process_state, until
from terminal import Terminal

PROMPT = r"^in>$"
SHELL = "#!/bin/sh\nPS1='in> ' HISTFILE= exec bash --norc --noprofile\n"


def interactive(pool, script=SHELL, lines=""):
    """Returns once it runs. Its program starts with the first client."""
    pool.write("program", script)
    job = pool.submit(f"executable = program\nlog = job.log\n+InteractiveJob = true\n{lines}\nqueue\n")
    until(lambda: "001" in pool.events(f"{job}.0"))
    return job


def batch(pool, lines=""):
    pool.write("shell", SHELL)
    lines += f'\nenvironment = "SHELL={pool.dir}/shell MARK=mine"\noutput = out\nqueue'
    job = pool.submit_script(f"echo out; await {pool.dir}/go", lines)
    until(lambda: "001" in pool.events(f"{job}.0"))
    return job


def attach(terminal, job):
    terminal.enter(f"roost attach {job}")
    terminal.expect(PROMPT)


def answer(terminal, expression):
    """What the shell in the job makes of it."""
    mark = os.urandom(3).hex()
    terminal.enter(f'echo "{mark}" "{expression}".')
    return terminal.expect(rf"{mark} (.*)\.$")[1]


def servers(pool):
    return [int(pid) for supervisor in pool.processes("roost-run") for pid in subprocess.run(
        ["pgrep", "-P", str(supervisor), "-x", "roost-terminal"], capture_output=True).stdout.split()]


def final(pool, job, *attributes):
    return until(lambda: pool.history(job, "JobStatus", *attributes))[0]


def test_a_terminal_has_a_size_signals_job_control_and_an_exit_status(pool):
    job = interactive(pool)
    with Terminal(pool, columns=100, rows=30) as terminal:
        attach(terminal, job)
        assert answer(terminal, "$(stty size) $TERM") == "30 100 tmux-256color"
        terminal.resize(90, 40)
        until(lambda: answer(terminal, "$(stty size)") == "40 90")

        terminal.enter("sh -c 'echo asleep; exec sleep 999'")
        terminal.expect("^asleep")
        terminal.press("C-z")
        terminal.expect("Stopped")
        assert answer(terminal, "$(jobs -s | wc -l)") == "1"
        terminal.enter("kill -9 %1; yes")
        terminal.expect("^y\ny$")
        terminal.press("C-c")
        terminal.expect(PROMPT)
        assert answer(terminal, "$?") == "130"

        terminal.enter("sh -c 'echo ready; exec sleep 999'")
        terminal.expect("^ready")
        os.kill(terminal.foreground(), signal.SIGUSR1)
        terminal.expect("User defined signal 1")
        terminal.enter("~root/../bin/echo 'tildes ~. pass'")
        terminal.expect(r"^tildes ~\. pass")

        terminal.enter("sleep 999 & exit 7")
        assert terminal.status() == 7
        terminal.check_restored()
    assert final(pool, job, "ExitCode") == "4 7"


def test_a_shell_outlives_its_clients_and_the_daemons(pool):
    job = interactive(pool)
    with Terminal(pool) as first:
        attach(first, job)
        first.enter("kept=1; until [ -e go ]; do sleep 0.02; done; seq 200000; echo 'while' away; >done")
        first.expect("seq 200000")
    pool.write("go", "")
    until((pool.dir / "done").exists)  # More than any buffer holds.

    with Terminal(pool) as second, Terminal(pool) as third:
        attach(second, job)
        second.expect("^200000\nwhile away$")
        pool.kill("roostd", "roost-keeper")
        assert answer(second, "$kept") == "1"
        pool.run("roost", "stop")
        assert answer(second, "$((++kept))") == "2"

        attach(third, job)
        second.status()
        second.check_restored()
        third.enter("")
        third.type("~.")
        assert third.status() == 0
        third.check_restored()

        second.enter("clear")
        second.status()
        attach(second, job)
        assert answer(second, "$kept") == "2"
        os.kill(second.foreground(), signal.SIGTERM)
        assert second.status() == 128 + signal.SIGTERM
        second.check_restored()

        third.enter("clear")
        third.status()
        attach(third, job)
        assert answer(third, "$((++kept))") == "3"
        os.kill(third.foreground(), signal.SIGKILL)
    pool.kill("roostd", "roost-keeper")
    with Terminal(pool) as fourth:
        attach(fourth, job)
        assert answer(fourth, "$kept") == "3"
    assert pool.queue(job, "JobStatus", "NumJobStarts") == ["2 1"]


def test_a_full_screen_programs_modes_go_and_come_back_with_it(pool):
    job = interactive(pool, r"""#!/bin/bash
        printf '\e[?1049h\e[?25l\e[?1h\e[?1000h\e[6n'; read -rsd R; head -c 200000 /dev/zero | tr '\0' .
        printf '\e[c'; read -rsd c; printf '\e[H\e[2Jdrawn\n'
        read -r; read -r line; echo "got <$line>"; read -r""")
    with Terminal(pool) as terminal:
        terminal.enter(f"roost attach {job}")
        terminal.expect("drawn")
        modes = terminal.modes()
        assert modes[1] == "1 0 1 1"
        os.kill(terminal.foreground(), signal.SIGTSTP)
        terminal.status()
        terminal.check_restored()
        terminal.enter("fg")
        until(lambda: terminal.modes() == modes)
        terminal.type("\r~.")
        terminal.status()
        terminal.check_restored()

        terminal.enter(f"roost attach {job}")
        terminal.expect("drawn")
        assert terminal.modes() == modes
        terminal.enter("typed")
        terminal.expect("got <typed>")  # The terminal has not been asked the old questions again.
        terminal.enter("")
        terminal.status()
        terminal.check_restored()


def test_pipes_carry_any_bytes_and_hold_a_writer_to_its_reader(pool):
    job = batch(pool)
    data = pool.write("data", os.urandom(8 << 20) + b"\n~.\r\4")
    with data.open() as source, (pool.dir / "copy").open("w") as copy:
        client = pool.start("roost", "attach", job, "--", "sh", "-c", "cat; echo aside >&2; exit 3",
                            stdin=source, stdout=copy)
        assert client.communicate()[1] == "aside\n" and client.returncode == 3
    assert (pool.dir / "copy").read_bytes() == data.read_bytes()

    # Neither stream is read, yet a signal gets through.
    with open("/dev/zero") as endless:
        client = pool.start("roost", "attach", job, "--", "yes", stdin=endless)
    assert client.stdout.readline() == "y\n"
    [server] = servers(pool)
    writer = int(subprocess.check_output(["pgrep", "-P", str(server), "-x", "yes"]))
    until(lambda: process_state(writer) == process_state(server) == "S")
    client.send_signal(signal.SIGINT)
    until(lambda: not process_state(writer))
    assert len(client.stdout.read()) < 4 << 20 and client.wait() == 128 + signal.SIGINT

    assert pool.run("sh", "-c", f"roost attach {job} -- yes | head -1").stdout == "y\n"
    assert "No space" in pool.run("sh", "-c", "roost shell yes > /dev/full", status=1).stderr
    assert final(pool, "2", "ExitSignal") == "4 13"
    assert "cannot run 'no-such'" in pool.run("roost", "attach", job, "--", "no-such", status=127).stderr
    assert pool.run("roost", "attach", job, stdin="cat /proc/$_CONDOR_JOB_PIDS/comm").stdout == "script0.sh\n"


def test_a_client_that_is_killed_takes_only_its_own_command_along(pool):
    job = interactive(pool, "#!/bin/sh\necho $$; until [ -e go ]; do sleep 0.02; done; seq 500000\n")
    own = pool.start("roost", "attach", job)
    beside = pool.start("roost", "attach", job, "--", "sh", "-c", "echo $$; exec sleep 999")
    program, command = (int(client.stdout.readline()) for client in (own, beside))
    own.kill()
    beside.kill()
    until(lambda: not process_state(command))
    assert process_state(program)
    pool.write("go", "")
    assert final(pool, job, "ExitCode") == "4 0"


def test_a_second_shell_that_nobody_could_return_to_ends_with_its_client(pool):
    job = interactive(pool)
    with Terminal(pool) as terminal:
        terminal.enter(f"roost attach --new {job}")
        terminal.expect(r"To close this shell.*\n.")
        shell = int(answer(terminal, "$$"))
        terminal.type("~.")
        assert terminal.status() == 0 and "returns" not in terminal.screen()
    until(lambda: not process_state(shell))
    assert pool.queue(job, "JobStatus") == ["2"]


def test_commands_that_come_and_go_together_each_run_once(pool):
    job = batch(pool)
    loop = f"for n in 1 2 3 4 5 6; do roost attach {job} -- sh -c \"echo $0.$n | tee -a ran\"; done"
    clients = [pool.start("sh", "-c", loop, name) for name in "abcd"]
    answers = [line for client in clients for line in client.communicate()[0].split()]
    assert answers == sorted(pool.read("ran").split()) == [f"{c}.{n}" for c in "abcd" for n in range(1, 7)]


def test_a_shell_beside_a_job_is_part_of_it_and_leaves_no_trace(pool):
    job = batch(pool, "should_transfer_files = YES")
    assert servers(pool) == []
    with Terminal(pool) as terminal:
        attach(terminal, job)
        assert answer(terminal, "$MARK $([ $PWD = $_CONDOR_SCRATCH_DIR ] && echo scratch)") == "mine scratch"
        terminal.enter("kept=1; echo made > result")
        terminal.type("~.")
        terminal.status()
        terminal.enter("clear")
        terminal.status()
        attach(terminal, job)
        assert answer(terminal, "$kept") == "1"
        terminal.enter("exit 5")
        assert terminal.status() == 5
        until(lambda: not servers(pool))

        terminal.enter("clear")
        terminal.status()
        attach(terminal, job)
        shell = int(answer(terminal, "$kept$$"))
        pool.write("go", "")
        assert terminal.status() == 255
        terminal.expect(rf"{job}\.0 has ended")
        terminal.check_restored()
    assert final(pool, job, "ExitCode") == "4 0" and not process_state(shell)
    assert (pool.read("out"), pool.read("result")) == ("out\n", "made\n")
    assert not list(pool.dir.glob(".terminal*"))


@pytest.mark.parametrize("deed, lines, said, status", [
    ("condor_rm 1", "", "was cancelled", "3"),
    ("condor_hold -reason 'for \33[1mrepairs' 1", "", r"was held\. for \S+repairs", None),
    ("qrerun 1", "", "was (evicted|cancelled)", "3"),
    ("condor_qedit 1 AllowedJobDuration 1", "", "has reached its time limit", "4"),
    (None, "request_memory = 30M", "has passed its limit of 30M of memory", "4"),
    ("kill -9 {supervisor}", "", "supervisor or the machine died.*does not start again", "3"),
])
def test_the_user_hears_why_a_shell_has_ended_and_it_does_not_start_again(pool, deed, lines, said, status):
    job = interactive(pool, lines=lines)
    with Terminal(pool, columns=200) as terminal:
        attach(terminal, job)
        if deed:
            pool.run("sh", "-c", deed.format(supervisor=pool.processes("roost-run")[0]))
        else:
            terminal.enter("dd if=/dev/zero bs=100M count=1 | sleep 999")
        assert terminal.status() == 255
        terminal.expect(said)
        terminal.check_restored()
    if status:
        assert final(pool, job, "NumJobStarts") == f"{status} 1"


def test_a_suspended_shell_says_so_and_keeps_what_was_typed(pool):
    job = interactive(pool)
    with Terminal(pool) as terminal:
        attach(terminal, job)
        pool.run("condor_suspend", job)
        until(lambda: process_state(*servers(pool)) == "T")
        terminal.enter("echo $((6 * 7))")
        terminal.expect("is suspended")
        pool.run("condor_continue", job)
        terminal.expect("^42$")


def test_an_idle_job_is_warned_and_then_ended_whatever_it_draws(pool):
    pool.configure("NUM_CPUS = 2\nINTERACTIVE_IDLE_LIMIT = 4\n")
    job = interactive(pool, "#!/bin/sh\nwhile sleep 0.5; do printf .; done\n", "+InteractiveIdleLimit = 1000")
    with Terminal(pool, columns=200) as terminal:
        terminal.enter(f"roost attach {job}")
        assert terminal.status() == 255
        terminal.expect(r"is idle, and will be ended in 2s[\s\S]*idle for its limit of 4s")
        terminal.check_restored()
    assert final(pool, job, "RemoveReason") == "3 It was idle for its limit of 4s"


def test_work_of_any_kind_is_not_idleness_and_a_job_without_a_client_ends(pool):
    cards = Cards(pool)
    cards.add()
    pool.configure("NUM_CPUS = 8\n")
    wait = "read -r _ < fifo"
    os.mkfifo(pool.dir / "fifo")
    is_on_storage = pool.run("stat", "-fc", "%T", ".").stdout != "tmpfs\n"
    clients = []
    for name, script, lines in [
        ("piping", "while sleep 0.2; do echo; done", ""),
        ("computing", "while :; do timeout 0.1 sh -c 'while :; do :; done'; sleep 0.1; done", ""),
        ("on-a-card", f"./on-card $$ 100 90; {wait}", "request_gpus = 1"),
    ] + [("storing", "while sleep 0.5; do head -c 500000 /dev/zero >> data; done", "")] * is_on_storage:
        pool.write(name, f"#!/bin/sh\n{script}\n")
        job = pool.submit(f"executable = {name}\nlog = job.log\n+InteractiveJob = true\n"
                          f"+InteractiveIdleLimit = 8\n{lines}\nqueue\n")
        until(lambda: "001" in pool.events(f"{job}.0"))
        clients.append(pool.start("roost", "attach", job))
    # It is given longer than the others' limit.
    unattended = interactive(pool, lines="+InteractiveIdleLimit = 1")
    assert final(pool, unattended, "RemoveReason") == "3 Nobody attached to it"
    assert pool.queue("JobStatus") == ["2"] * len(clients)
