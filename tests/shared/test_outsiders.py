"""What other users see of a process outside the queue, and what is done to it."""

import json
import os
import pty
import select
from pathlib import Path

from conftest import PATIENCE, until

SPIN = """import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
while True: pass
"""


def spin(user, **options):
    user.write("spin.py", SPIN)
    process = user.start("/usr/bin/python3", "spin.py", "--password=hunter2", **options)
    process.stdout.readline()
    return process


def listed(user, process):
    outside = json.loads(user.run("roost", "status", "--json").stdout)["machines"][0]["outside"]
    found = [each for each in outside["processes"] if each["pid"] == process.pid] if outside else []
    return found[0] if found and found[0]["is_past_grace"] else None


def niceness(process):
    return {os.getpriority(os.PRIO_PROCESS, int(task.name))
            for task in Path(f"/proc/{process.pid}/task").iterdir()}


def test_only_its_owner_sees_a_processs_arguments(machine):
    machine.configure("OUTSIDER_GRACE = 1")
    process = spin(machine.alice)
    assert until(lambda: listed(machine.alice, process))["next_time"].endswith("spin.py --password=hunter2")
    for other in (machine.bob, machine.admin):
        found = until(lambda: listed(other, process))
        assert (found["owner"], found["program"], found["next_time"]) == ("alice", "python3", None)
        assert "hunter2" not in other.run("roost", "status").stdout
    assert "hunter2" not in machine.journal()


def test_the_owner_is_told_and_the_process_reniced_but_not_a_system_accounts(machine):
    # The pool sees all of the host's processes, other tests' too, and acts for any account that it knows.
    passwd = machine.path("/etc/passwd")
    passwd.write_text("".join(line for line in passwd.open() if line.startswith(("root:", "roost:"))))
    carol = machine.add_user("carol", 1_000_000 + os.getpid())
    ours, theirs = pty.openpty()
    os.fchown(theirs, carol.uid, -1)
    machine.configure("OUTSIDER_GRACE = 1\nTELL_OUTSIDERS = true\nRENICE_OUTSIDERS = 19")
    service = spin(machine.roost)
    until(lambda: listed(carol, service))
    process = spin(carol, stderr=theirs)

    shown = b""
    while not shown.endswith(b"hunter2\r\r\n"):
        assert select.select([ours], [], [], PATIENCE)[0]
        shown += os.read(ours, 4096)
    assert f"your python3 (pid {process.pid})".encode() in shown
    assert b"roost run --cpus 1 --memory auto -- /usr/bin/python3 spin.py" in shown
    assert niceness(process) == {19} and process.poll() is None
    assert niceness(service) == {os.nice(0)}
    os.close(ours)
    os.close(theirs)


def test_a_reminder_reaches_only_the_process_that_was_meant(machine):
    alice, bob = machine.alice, machine.bob
    process = spin(alice)
    began = int(Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()[19])
    alice.run("roost-worker", "remind", process.pid, began + 1, 19)
    bob.run("roost-worker", "remind", process.pid, began, 19)
    assert niceness(process) == {os.nice(0)}
    alice.run("roost-worker", "remind", process.pid, began, 19)
    assert niceness(process) == {19}
