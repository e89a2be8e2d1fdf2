"""What one user does must not spoil the pool for the others, and what administrators do is on record."""

import json
import os
import signal
import socket
from datetime import datetime

from conftest import until


def test_a_flood_of_cancelled_jobs_pushes_out_nobody_elses_history(machine):
    alice, bob = machine.alice, machine.bob
    alice.run("roost", "run", "--wait", "echo", "result")
    for number in (2, 3):
        bob.submit("executable = /bin/true\nhold = true\nqueue 1000000\n")
        bob.run("roost", "cancel", number)
    until(lambda: bob.run("roost", "show", 2, status=None).returncode != 0)
    assert alice.run("roost", "logs", 1).stdout == "result\n"


def test_others_see_what_computed_names_give_but_no_environment(machine):
    machine.alice.submit("""
        env = usr
        prog_a = /$(env)/bin/true
        mem_big = 2000
        mem_key = s3cret
        executable = $(prog_$(which))
        arguments = $(token)
        request_memory = $(mem_$(size))
        environment = KEY=$(mem_key)
        getenv = $(inherits)
        hold = true
        queue which, size, token, inherits from (
            a big one true
            a big two false
        )""", env={"TOKEN": "s3cret"})
    assert machine.alice.run("condor_q", "-long").stdout.count("s3cret") == 3
    assert "s3cret" not in machine.bob.run("condor_q", "-allusers", "-long").stdout
    seen = machine.bob.run("condor_q", "-allusers", "-af", "Cmd", "Args", "RequestMemory").stdout
    assert seen == "/usr/bin/true one 2000\n/usr/bin/true two 2000\n"


def test_a_job_that_others_cannot_make_is_listed_all_the_same(machine):
    # For others' copies, computed names are not followed as far as the last job.
    machine.alice.submit("program0 = /bin/false\nprogram1 = /bin/true\nis_last = $(Process) / 99999\n"
                         "executable = $(program$INT(is_last))\nhold = true\nqueue 100000\n")
    seen = machine.bob.run("condor_q", "1.0", "1.99999", "-af", "Owner", "Cmd").stdout
    assert seen == "alice /bin/false\nalice undefined\n"


def test_a_job_gets_ten_minutes_to_stop_at_most_and_a_drain_counts_them(machine):
    lines = "allowed_job_duration = 3600\njob_max_vacate_time = 99999999\nqueue"
    machine.alice.submit_script("await go", lines)
    until(lambda: machine.alice.events("1.0") == "000 001")
    drained = json.loads(machine.admin.run("roost", "drain", "--json").stdout)
    started = int(machine.alice.queue("JobCurrentStartDate")[0])
    assert datetime.fromisoformat(drained["limits_end_at"]).timestamp() == started + 3600 + 600


def test_notes_in_a_log_are_cut(machine):
    notes = "x" * 20_000
    machine.alice.submit_script("true", f"submit_event_notes = {notes}$(Process)\nhold = true\nqueue 2")
    assert machine.alice.read("job.log").count(f" {'x' * 1000}...\n") == 2


def test_the_job_that_has_filled_the_disk_can_be_cancelled(machine):
    alice, bob = machine.alice, machine.bob
    machine.stop("roostd")
    machine.root.run("mount", "-o", "remount,size=16m", "/var/lib")
    machine.start("roostd")
    alice.submit_script('await fill; cat /dev/zero > "$_CONDOR_SCRATCH_DIR/big"; touch full; await go')
    until(lambda: alice.events("1.0") == "000 001")
    alice.write("fill", "")
    until((alice.dir / "full").exists)
    until(lambda: bob.run("roost", "run", "--hold", "true", status=None).returncode != 0)
    report = machine.root.run("roost", "doctor", status=1).stdout
    assert "state is full" in report and "keeper is not running" not in report
    machine.admin.run("condor_rm", 1)
    until(lambda: alice.events("1.0").endswith("009"))
    bob.run("roost", "run", "--wait", "true")


def test_the_journal_says_what_administrators_did(machine):
    alice, admin = machine.alice, machine.admin
    alice.submit("executable = /bin/true\nhold = true\nqueue 4\n")
    alice.run("condor_rm", "1.3")
    admin.run("condor_qedit", 1, "Environment", '"TOKEN=s3cret"')
    admin.run("roost", "drain", "--reason", "new\nkernel")
    machine.root.run("condor_rm", "1.0", "1.2")
    admin.run("roost", "retry", "--cancelled", "1.0")
    admin.run("roost", "resume")
    admin.run("condor_userprio", "-resetall")
    host = os.uname().nodename
    assert [line for line in machine.journal().splitlines() if line.startswith(("<6>a", "<6>root"))] == [
        "<6>admin edited Environment in 3 jobs of alice's: 1.0-2",
        f"<6>admin drained {host}: new\\nkernel",
        "<6>root cancelled 2 jobs of alice's: 1.0 1.2",
        "<6>admin retried 1 job of alice's: 1.0",
        f"<6>admin resumed {host}",
        "<6>admin reset the usage of everyone"]


def test_a_submit_whose_answer_is_lost_says_that_it_may_have_been_queued(machine):
    bob = machine.bob
    bob.submit_script("true", "hold = true\nqueue")
    worker, = machine.processes("roost-worker", bob)
    os.kill(worker, signal.SIGSTOP)  # The answer waits for the log.
    submit = bob.start("condor_submit", "job.sub")
    until(lambda: machine.root.run("condor_q", "2", "-af", "Owner").stdout)
    machine.stop("roostd", how=signal.SIGKILL)
    # A stranger at the socket ends the wait for the daemon at once.
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.bind(str(machine.path("/run/roost/new.sock")))
        machine.path("/run/roost/new.sock").chmod(0o666)
        os.seteuid(machine.alice.uid)
        try:
            stranger.listen()
        finally:
            os.seteuid(0)
        machine.path("/run/roost/new.sock").rename(machine.path("/run/roost/roostd.sock"))
        assert "may have been queued" in submit.communicate()[1] and submit.returncode == 1
