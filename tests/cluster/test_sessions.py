"""Shells on other nodes, and the lines to them."""

import os
import signal
import subprocess

from conftest import process_state, until
from terminal import Terminal

ON_N2 = 'requirements = Machine == "n2"\n'


def interactive(host, lines=""):
    host.write("program", "#!/bin/sh\nPS1='in> ' exec sh\n")
    job = host.submit(f"executable = program\nlog = job.log\n+InteractiveJob = true\n{ON_N2}{lines}\nqueue")
    until(lambda: "001" in host.events(f"{job}.0"))
    return job


def test_a_terminal_on_another_node_comes_back_after_each_daemon_restarts(lab):
    head, login, n2 = lab.cluster(2)
    job = interactive(login)
    with Terminal(login) as terminal:
        terminal.enter(f"roost attach {job}")
        terminal.expect("^in>")
        for count, host in enumerate((head, login, n2), 1):
            host.kill("roostd", "roost-link")
            terminal.enter("echo $ROOST_NODE $((count += 1))")
            host.run("roost", "status", status=None)
            terminal.expect(f"n2 {count}$")

        n2.box.cut_off()
        terminal.enter("echo $ROOST_NODE $((count += 1))")
        terminal.expect("still trying")
        n2.box.heal()
        terminal.expect("n2 4$")
        terminal.enter(r"printf '\33[H\33[2J'")
        terminal.expect_no("still trying")

        head.run("roost", "stop")
        terminal.expect("is out of reach")
        terminal.enter("")
        terminal.type("~.")
        assert terminal.status() == 0
        terminal.check_restored()

    until(lambda: "n2" in lab.names_up())
    with Terminal(head, columns=200) as terminal:
        terminal.enter(f"roost attach {job}")
        terminal.expect("^in>")
        n2.box.cut_off()
        head.run("roost", "nodes", "remove", "--force", "n2")
        assert terminal.status() == 255
        terminal.expect("does not start again")
    assert head.history(job, "JobStatus") == ["3"]


def test_output_waits_for_a_client_on_another_node(lab):
    head, login = lab.cluster(1, "")
    login.write("program", "#!/bin/sh\necho first; kill -STOP $$; echo last\n")
    login.submit('executable = program\n+InteractiveJob = true\nrequirements = Machine == "head"\nqueue')
    client = login.start("roost", "attach", "--wait", "1")
    assert client.stdout.readline() == "first\n"
    head.run("roost", "stop")
    assert "still trying" in client.stderr.readline()
    [program] = until(lambda: [pid for pid in head.box.processes() if process_state(pid) == "T"])
    os.kill(program, signal.SIGCONT)
    until(lambda: not process_state(program))
    head.run("roost", "status")
    assert client.communicate()[0] == "last\n" and client.returncode == 0


def test_a_broken_line_loses_and_repeats_no_byte(lab):
    head, login, n2 = lab.cluster(2)
    login.submit_script("sleep infinity", ON_N2 + "log = job.log\nqueue")
    until(lambda: "001" in login.events("1.0"))
    data = login.write("data", os.urandom(6 << 20).hex())
    with data.open() as source:
        client = login.start("roost", "attach", "1", "--", "cat", stdin=source, stderr=subprocess.DEVNULL)
    copy = ""
    for host in (head, n2):
        copy += client.stdout.read(3 << 20)
        host.kill("roostd", "roost-link")
        host.run("roost", "status", status=None)
    is_whole = copy + client.stdout.read() == data.read_text()
    assert is_whole and client.wait() == 0
