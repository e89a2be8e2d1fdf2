"""The commands on the system pool: with several users, and while it is stopped."""

import contextlib
import json
import os
import pty
import re
import shutil

from conftest import until

WAITS = "requirements = false\nqueue {}"


def roost_json(user, *words, **options):
    return json.loads(user.run("roost", *words, "--json", **options).stdout)


def on_a_terminal(user, *argv):
    ours, theirs = pty.openpty()
    process = user.start(*argv, stdout=theirs, stderr=theirs, env={"TERM": "dumb"})
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # That is how a terminal ends.
        while piece := os.read(ours, 65536):
            shown += piece
    os.close(ours)
    process.wait()
    return shown.decode()


def test_a_stopped_pool_is_named_and_not_started(machine):
    machine.stop()
    commands = [machine.alice.start(*words) for words in (["condor_q"], ["roost", "run", "true"])]
    commands.append(machine.root.start("roost", "status"))
    for command in commands:
        said = command.stderr.read()
        assert command.wait() == 1 and "sudo systemctl start" in said and "ROOST_HOME" in said
    report = roost_json(machine.alice, "doctor", status=1)
    assert report["health"]["daemon"]["fix"].startswith("sudo systemctl start")
    assert "has no errors" in machine.root.run("roost", "reconfigure").stdout
    assert machine.processes("roostd") + machine.processes("roost-keeper") == []


def test_stop_explains_systemctl_and_stops_nothing(machine):
    for user in (machine.alice, machine.root):
        assert "sudo systemctl stop roost" in user.run("roost", "stop", status=1).stderr
    assert [daemon.poll() for daemon in machine.daemons.values()] == [None, None]


def test_waiting_commands_outlast_an_outage_and_say_so_once(machine):
    alice = machine.alice
    job = "echo before; until [ -e go ]; do sleep 0.02; done; echo after"
    run = alice.start("roost", "run", "--wait", "sh", "-c", job)
    assert run.stdout.readline() == "before\n"
    logs = alice.start("roost", "logs", "-f")
    assert logs.stdout.readline() == "before\n"
    alice.submit_script("true", "requirements = false\nqueue")
    alice.run("condor_hold", "2")
    wait = alice.start("roost", "wait", "--through-holds", "2")
    assert "is held" in wait.stderr.readline()
    condor_wait = alice.start("condor_wait", "job.log")

    machine.stop("roostd")
    for waiter in (run, logs, wait, condor_wait):
        assert "the system pool is not running" in waiter.stderr.readline()
    alice.write("go", "")
    machine.start("roostd")
    alice.run("condor_qedit", "2", "Requirements", "true")
    alice.run("condor_release", "2")
    assert (run.stdout.read(), logs.stdout.read()) == ("after\n", "after\n")
    for waiter in (run, logs, wait, condor_wait):
        assert "not running" not in waiter.stderr.read() and waiter.wait() == 0


def test_the_settings_are_those_in_etc(machine):
    machine.configure("MATLAB_LIMIT = 7")
    assert machine.bob.run("condor_config_val", "MATLAB_LIMIT").stdout == "7\n"


def test_doctor_names_the_faults_of_the_system_pool(machine):
    report = roost_json(machine.root, "doctor", status=1)
    assert report["limits"]["cgroup"]["verdict"] == "fault"
    assert [report["limits"][topic]["enforced_by"] for topic in ("users", "people")] == ["kernel", "niceness"]
    assert report["health"]["account"]["verdict"] == "note"
    machine.configure("ADMIN_GROUP = stewards")
    machine.stop("roost-keeper")
    until(lambda: "roost-keeper is not running" in machine.bob.run("roost", "status").stdout)
    assert "roost-keeper is not running" in machine.bob.run("roost", "run", "true").stderr
    assert "roost-keeper is not running" in machine.bob.run("roost", "why").stdout
    health = roost_json(machine.bob, "doctor", status=1)["health"]
    assert health["keeper"]["fix"] == "sudo systemctl start roost-keeper"
    assert health["admins"]["fix"] == "sudo groupadd --system stewards" and "account" not in health


def test_a_full_scratch_disk_is_named_wherever_one_would_look(machine):
    alice, scratch = machine.alice, "/var/lib/roost/scratch"
    options = f"size=4m,mode=755,uid={machine.roost.uid}"
    machine.root.run("mount", "-t", "tmpfs", "-o", options, "tmpfs", scratch)
    machine.root.run("fallocate", "--length", "4M", f"{scratch}/filler")
    alice.run("roost", "run", "true")
    until(lambda: "is full" in alice.run("roost", "status").stdout)
    for command in ("roost queue", "roost why", "condor_q -better-analyze", "condor_status -af RoostTrouble"):
        assert f"{scratch} is full" in alice.run(*command.split()).stdout, command
    assert "is full" in alice.run("roost", "run", "true").stderr
    report = roost_json(alice, "doctor", status=1)
    assert report["detected"]["scratch"]["verdict"] == report["health"]["node"]["verdict"] == "fault"
    machine.root.run("rm", f"{scratch}/filler")
    alice.run("roost", "wait")


def test_condor_q_lists_ones_own_jobs_unless_asked_for_others(machine):
    alice, bob = machine.alice, machine.bob
    alice.submit_script("true", WAITS.format(2))
    bob.submit_script("true", WAITS.format(1))

    def totals(user, *words):
        found = re.findall(r"Total for (.+): (\d+) jobs", user.run("condor_q", *words).stdout)
        return {whose: int(count) for whose, count in found}

    assert totals(bob) == totals(bob, "-constraint", "true") == {"query": 1, "bob": 1, "all users": 3}
    for words in (["alice"], ["1"], ["-submitter", "alice"]):
        assert totals(bob, *words) == {"query": 2, "all users": 3}
    assert totals(bob, "-allusers") == totals(bob, "alice", "2") == {"query": 3, "all users": 3}
    assert totals(machine.admin) == {"query": 3, "admin": 0, "all users": 3}
    assert bob.run("condor_q", "-totals", "-af", "MyJobs", "AllusersJobs").stdout == "1 3\n"

    machine.root.run("condor_rm", "-all")
    assert sorted(bob.history("Owner")) == ["alice", "alice", "bob"]
    assert bob.run("condor_history", "alice", "-af", "ClusterId").stdout == "1\n1\n"


def test_the_slots_and_why_name_each_jobs_owner(machine):
    alice, bob = machine.alice, machine.bob
    alice.submit_script("await go", "request_cpus = 3\nqueue")
    bob.submit_script("await go", "queue")
    until(lambda: machine.root.queue("JobStatus") == ["2", "2"])
    bob.submit_script("true", "request_cpus = 2\nqueue")

    def names(*words):
        return sorted(re.sub(r"@\S+", "", machine.admin.run(*words).stdout).splitlines())

    assert names("condor_status", "-claimed", "-af", "RemoteOwner", "Cpus") == ["alice 3", "bob 1"]
    assert names("condor_status", "-submitters", "-af", "Name", "RunningJobs", "IdleJobs") == [
        "alice 1 0", "bob 1 1"]
    assert names("condor_userprio", "-af", "Name", "ResourcesUsed") == ["alice 1", "bob 1"]
    assert "while alice's job 1.0 holds 3, bob's job 2.0 holds 1;" in bob.run("roost", "why").stdout
    assert alice.run("roost", "why").stdout.startswith("Job 1.0 is running")


def test_why_tells_a_nice_job_how_to_take_its_turn(machine):
    machine.alice.submit_script("await go", "request_cpus = 3\nqueue")
    until(lambda: machine.alice.queue("JobStatus") == ["2"])
    machine.alice.submit_script("true", "request_cpus = 4\nqueue")
    machine.bob.run("roost", "run", "--nice", "--time", "1m", "true")
    answer = roost_json(machine.bob, "why")
    assert answer["obstacle"]["kind"] == "wanted_by_others"
    machine.bob.run(*answer["advice"]["command"].split())
    assert "it is a nice job" not in machine.bob.run("roost", "why").stdout


def test_without_an_id_the_roost_commands_mean_ones_own_jobs(machine):
    alice, bob = machine.alice, machine.bob
    assert "you have no jobs yet" in bob.run("roost", "logs", status=1).stderr
    alice.run("roost", "run", "--name", "work", "echo", "alice's")
    bob.run("roost", "run", "--name", "work", "--wait", "false", status=1)
    bob.submit_script("true", WAITS.format(1))

    assert roost_json(alice, "wait")["job_count"] == 1
    assert alice.run("roost", "logs").stdout == alice.run("roost", "logs", "work").stdout == "alice's\n"
    for words, owners in [([], ["alice"]), (["--sets"], ["alice"]), (["--user", "bob"], ["bob"]),
                          (["--all-users"], ["alice", "bob"]), (["--sets", "--all-users"], ["alice", "bob"])]:
        assert sorted(row["owner"] for row in roost_json(alice, "history", *words)) == owners
    assert alice.run("roost", "cancel", "--all").stdout == "Cancelled 0 jobs.\n"


def test_queue_shows_who_uses_the_machine(machine):
    alice, bob = machine.alice, machine.bob
    alice.submit_script("true", WAITS.format(1))
    assert "OWNER" not in alice.run("roost", "queue").stdout
    bob.submit_script("true", WAITS.format(1))
    for view in ([], ["--jobs"]):
        rows = alice.run("roost", "queue", *view).stdout.splitlines()
        assert [row.split()[1] for row in rows] == ["OWNER", "alice", "bob"]
        for words, owner in [(["--mine"], "alice"), (["--user", "bob"], "bob")]:
            assert [row["owner"] for row in roost_json(alice, "queue", *view, *words)] == [owner]
        assert roost_json(machine.admin, "queue", *view, "--mine") == []
    assert "there is no user `bbo`" in alice.run("roost", "queue", "--user", "bbo", status=1).stderr


def test_each_user_has_a_private_folder_whose_marks_do_not_outlive_a_purge(machine):
    alice = machine.alice
    alice.run("roost", "run", "--wait", "true")
    [folder] = alice.dir.glob(".local/state/roost/*/system")
    assert folder.stat().st_mode & 0o777 == 0o700 and (folder / "output/1.0.out").exists()

    machine.stop()
    for path in ("/var/lib/roost", "/var/lib/roost-keeper"):
        shutil.rmtree(machine.path(path))
    machine.start()
    assert [alice.run("roost", "run", program).stdout for program in ("false", "true")] == ["1.0\n", "2.0\n"]
    until(lambda: not alice.queue("ClusterId"))
    assert roost_json(alice, "wait", status=1)["counts"]["failed"] == 1


def test_an_account_without_a_home_folder_can_run_a_command(machine):
    machine.root.run("mount", "-t", "tmpfs", "-o", "mode=1777", "tmpfs", "/var/tmp")
    homeless = {"env": {"HOME": "/nonexistent"}, "cwd": "/"}
    assert machine.bob.run("roost", "run", "--wait", "echo", "hello", **homeless).stdout == "hello\n"
    machine.bob.run("mkdir", "-m", "777", f"/var/tmp/roost-user-{machine.alice.uid}")
    assert "another user's" in machine.alice.run("roost", "run", "true", status=1, **homeless).stderr


def test_another_users_text_cannot_drive_a_terminal(machine):
    alice, evil = machine.alice, "<\x1b]0;\x07\u009b>"
    lines = f"batch_name = {evil}\narguments = {evil}\n+JobDescription = \"{evil}\"\noutput = {evil}\n"
    alice.submit_script('echo "$1"', lines + "queue")
    alice.wait()
    alice.submit_script("true", lines + f'requirements = Name == "{evil}"\nqueue 2')
    alice.run("condor_hold", "2.1", "-reason", evil)
    for command in ["condor_q", "condor_q -nobatch", "condor_q -hold", "condor_q -better-analyze",
                    "condor_q -long", "condor_q -af HoldReason", "condor_history -wide", "condor_tail 1",
                    "roost queue", "roost queue 2", "roost show 2", "roost show 2.1", "roost why 2.0",
                    "roost why 2.1", "roost wait 2.1",
                    "roost history --all-users", "roost logs 1", "roost queue --json"]:
        shown = on_a_terminal(machine.root, *command.split())
        assert "]0;" in shown and not set(shown) & set("\x1b\x07\u009b"), command


def test_one_users_costly_jobs_do_not_stall_the_listings_of_others(machine):
    doublings = "".join(f"+D{n + 1} = D{n} + D{n} + 0 * ProcId\n" for n in range(17))
    machine.alice.submit_script(
        "true", f"+D0 = random(2)\n{doublings}+JobBatchName = string(D17)\nhold = true\nqueue 50000")
    machine.bob.submit_script("true", WAITS.format(1))
    assert machine.bob.run("condor_q").stderr == ""
    for command in ("condor_q -allusers", "roost queue --jobs --json"):
        listed = machine.bob.run(*command.split())
        assert "2.0" in listed.stdout and "the rest of alice's jobs are left out" in listed.stderr
    machine.admin.run("condor_rm", "alice")
    assert machine.bob.run("roost", "history").stderr == ""
    assert "left out" in machine.bob.run("condor_history", "-af", "JobBatchName").stderr


def test_anyone_sees_everyones_usage(machine):
    for user, jobs in ((machine.alice, 2), (machine.bob, 1)):
        user.submit_script("", f"queue {jobs}")
        user.wait()

    def jobs_by_user(*flags):
        return {row["user"]: row["jobs"] for row in roost_json(machine.bob, "usage", *flags)}

    assert jobs_by_user() == {"alice": 2, "bob": 1}
    assert jobs_by_user("--mine") == {"bob": 1} and jobs_by_user("--user", "alice") == {"alice": 2}
