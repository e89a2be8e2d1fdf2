"""Jobs of several slots, as the queue sees them. test_mpi.py has what runs within them."""

import json

from conftest import process_state, until

NOTE_PID = "echo $$ >pid.new.$_CONDOR_PROCNO; mv pid.new.$_CONDOR_PROCNO pid.$_CONDOR_PROCNO\n"


def parallel(slots, lines=""):
    return f"universe = parallel\nmachine_count = {slots}\n{lines}\nqueue"


def pids_of(host, slots):
    return [int(until(lambda: host.read(f"pid.{rank}"))) for rank in range(slots)]


def test_one_machine_runs_gangs_of_the_parallel_universe_in_turn(lab):
    host = lab.host("solo")
    lines = 'output = out.$(Process).$(Node)\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    host.submit_script("echo $_CONDOR_PROCNO of $_CONDOR_NPROCS in $_CONDOR_SLOT", parallel(2, lines) + " 2")
    host.wait()
    for job in (0, 1):
        assert host.read(f"out.{job}.0") == "0 of 2 in slot1_1\n"
        assert host.read(f"out.{job}.1") == "1 of 2 in slot1_2\n"
        assert host.events(f"1.{job}") == "000 014 014 001 015 015 006 005"

    host.submit_script(NOTE_PID + "await go.$_CONDOR_PROCNO; exit 3", parallel(2))
    pids = pids_of(host, 2)
    assert host.queue("CurrentHosts", "RemoteHosts") == ["2 slot1_1@solo,slot1_2@solo"]
    host.run("condor_suspend", 2)
    until(lambda: all(process_state(pid) == "T" for pid in pids))
    host.kill("roostd")
    host.run("condor_continue", 2)
    host.write("go.0", "")
    host.wait()
    assert host.history("2", "ExitCode", "NumJobStarts") == ["3 1"]
    assert not any(map(process_state, pids))

    host.submit_script("", parallel(3))
    why = host.run("roost", "why", 3).stdout
    assert "as things stand: it needs 3 slots at once, and even the idle pool has room for only 2" in why
    host.run(*why.splitlines()[-1].split())
    host.wait()


def test_a_gang_gathers_its_nodes_and_is_queued_again_when_it_loses_one(lab):
    head, n1, n2 = lab.cluster(2)
    head.dir = lab.shared
    head.submit_script("await first", "allowed_job_duration = 3600\nqueue")
    head.submit_script(NOTE_PID + "await never", parallel(2, "request_cpus = 2"))
    head.submit_script("", "allowed_job_duration = 100000\nqueue")
    head.run("roost", "run", "--time", "10m", "--wait", "--", "true")
    why = json.loads(head.run("roost", "why", "--json", 2).stdout)
    assert why["has_reservation"]
    assert why["obstacle"] == {"kind": "gang", "subject": "slots", "wanted": 2, "available": 1}
    assert "might delay" in head.run("roost", "why", 3).stdout

    head.write("first", "")
    pids = pids_of(head, 2)
    assert head.queue("2", "AllRemoteHosts") == ["slot1_1@n1,slot1_1@n2"]
    assert head.run("condor_status", "-af", "JobId").stdout.split().count("2.0") == 2

    n2.box.cut_off()
    head.run("roost", "nodes", "dead", "n2")
    head.run("roost", "wait", 3)
    assert not process_state(pids[0])
    assert "n2 was declared dead" in head.run("roost", "show", 2).stdout
    until(lambda: "n2 was declared dead" in head.read("job.log"))
    until(lambda: "out of contact, such as n2" in head.run("roost", "why", 2).stdout)

    n2.box.heal()
    until(lambda: head.queue("2", "NumJobStarts") == ["2"])
    until(lambda: not process_state(pids[1]))
    head.run("roost", "cancel", 2)
    head.wait()


def test_usage_takes_in_the_ranks_on_every_node(lab):
    head, n1, _ = lab.cluster(2)
    head.dir = lab.shared
    head.submit_script(NOTE_PID + "await go", parallel(2, "request_cpus = 2\nrequest_memory = 512"))
    pids_of(head, 2)
    head.write("go", "")
    head.wait()
    (row,) = json.loads(n1.run("roost", "usage", "--json").stdout)
    seconds = row["core_hours"] * 3600 / 4
    assert row["runs"] == 1 and row["used_core_hours"] > 0
    assert round(row["memory_gib_hours"] * 3600 / seconds, 3) == 1
    assert abs(float(head.history("RemoteWallClockTime")[0]) - seconds) <= 1
