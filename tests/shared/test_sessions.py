"""A shell within a job is its owner's alone."""

import subprocess

from conftest import until

LOOK = "id -un; id -Gn; grep CapEff /proc/self/status; ls /proc/self/fd | xargs; echo $MARK"
CALL = """
import socket, sys
line = socket.socket(socket.AF_UNIX)
line.connect("/run/roost/calls.sock")
line.send(bytes([4, 0, 0, 0, 8, 4, 16, 1]))  # For the terminal of run 1, as a client without manners would.
print(line.recv(999))
"""


def test_only_the_owner_gets_into_a_job_and_has_no_more_rights_there(machine):
    alice = machine.alice
    alice.submit_script("await go", "environment = MARK=hers\nqueue")
    until(lambda: "001" in alice.events("1.0"))
    assert alice.run("roost", "attach", "1", "--", "sh", "-c", LOOK).stdout.split("\n") == [
        "alice", "alice lab", "CapEff:\t0000000000000000", "0 1 2 3", "hers", ""]
    for other in (machine.bob, machine.admin, machine.root):
        assert "alice" in other.run("roost", "attach", "1", "--", "id", status=1).stderr
        assert "job 1.0 is alice's" in other.run("/usr/bin/python3", "-c", CALL).stdout
    until(lambda: not machine.processes("roost-terminal"))


def test_a_session_outlives_a_restart_of_the_service(machine):
    alice = machine.alice
    alice.submit("executable = /bin/cat\nlog = job.log\n+InteractiveJob = true\nqueue")
    until(lambda: "001" in alice.events("1.0"))
    client = alice.start("roost", "attach", "1", stdin=subprocess.PIPE)
    for word in ("before", "after"):
        print(word, file=client.stdin, flush=True)
        assert client.stdout.readline() == f"{word}\n"
        machine.restart()
    assert machine.processes("roost-terminal") == machine.processes("roost-terminal", alice) != []
    assert client.communicate("last\n")[0] == "last\n" and client.returncode == 0
