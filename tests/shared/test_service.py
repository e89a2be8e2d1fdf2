"""`roostd --system` as systemd sees it, and who it takes its callers for."""

import contextlib
import fcntl
import os
import re
import signal
import socket

from conftest import Pool, until


def test_it_does_not_run_as_root(machine):
    assert "never as root" in machine.root.run("roostd", "--system", status=1).stderr


def test_it_says_when_it_is_ready_and_answers_without_its_keeper(machine):
    machine.alice.submit("executable = /bin/true\nhold = true\nqueue\n")
    machine.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(machine.folder / "notify"))
        (machine.folder / "notify").chmod(0o666)
        daemon = machine.roost.start("roostd", "--system", env={"NOTIFY_SOCKET": f"{machine.folder}/notify"})
        assert systemd.recv(99) == b"READY=1"
    assert machine.bob.run("condor_q", "-allusers", "-af", "Owner").stdout == "alice\n"
    machine.alice.run("condor_release", 1)
    machine.start("roost-keeper")
    machine.alice.run("roost", "wait", 1)
    daemon.terminate()
    lines = daemon.communicate()[1].splitlines()
    assert daemon.returncode == 0 and lines[-1] == "<6>stopped"
    assert all(re.match(r"<[346]>[a-z]", line) for line in lines)
    assert not machine.path("/var/lib/roost/roostd.log").exists()


def test_a_hangup_reads_the_settings_and_broken_ones_end_only_a_start(machine):
    settings, daemon = machine.path("/etc/roost/roost.conf"), machine.daemons["roostd"]
    settings.write_text("NUM_CPUS = 7\n")
    daemon.send_signal(signal.SIGHUP)
    until(lambda: machine.bob.run("condor_status", "-af", "Cpus").stdout == "7\n")
    settings.write_text("NUM_CPUS = many\n")
    daemon.send_signal(signal.SIGHUP)
    until(lambda: "<3>roost.conf is refused" in machine.journal())
    assert machine.bob.run("condor_status", "-af", "Cpus").stdout == "7\n"
    assert "roost.conf:1" in machine.bob.run("roostd", "--check", "--system", status=78).stderr
    machine.stop("roostd")
    assert machine.roost.run("roostd", "--system", status=78).stderr.startswith("<3>/etc/roost/roost.conf:1")


def test_a_restart_under_a_new_host_name_needs_no_command(machine):
    alice = machine.alice
    # A lost run's processes are known by their scratch folder, whose usual path other tests' jobs have too.
    machine.roost.dir.chmod(0o755)
    machine.configure(f"EXECUTE = {machine.roost.dir}")
    alice.submit_script("echo run >> runs; await go")
    until(lambda: alice.read("runs"))
    machine.stop()
    for pid in machine.processes("roost-run") + machine.processes(user=alice):  # As a power cut would.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    machine.start("roost-keeper")
    script = "hostname renamed; exec setpriv --reuid=roost --regid=roost --clear-groups roostd --system"
    machine.root.start("unshare", "--uts", "sh", "-ec", script)
    until(lambda: alice.read("runs") == "run\nrun\n")
    assert "renamed" in alice.queue("RemoteHost")[0]


def test_a_full_disk_loses_no_result_even_over_a_restart(machine):
    alice, bob = machine.alice, machine.bob
    alice.submit_script("echo run >> runs; await go; exit 7")
    until(lambda: alice.events("1.0") == "000 001")
    machine.stop("roostd")
    machine.root.run("mount", "-o", "remount,size=16m", "/var/lib")
    machine.root.run("sh", "-c", "cat /dev/zero > /var/lib/filler", status=1)
    machine.start("roostd")
    assert "/var/lib/roost/state is full" in bob.run("roost", "run", "--", "true", status=1).stderr
    alice.write("go", "")
    until(lambda: not machine.processes("roost-run"))
    assert alice.queue("JobStatus") == ["2"]
    machine.path("/var/lib/filler").unlink()
    alice.wait()
    assert alice.history("ExitCode") == ["7"] and alice.read("runs") == "run\n"
    bob.run("roost", "run", "--wait", "--", "true")


def test_administrators_are_known_from_the_next_connection(machine):
    assert "roost-admin" in machine.bob.run("roost", "reconfigure", status=1).stderr
    machine.admin.run("roost", "reconfigure")
    groups = machine.path("/etc/group")
    groups.write_text(groups.read_text().replace(":admin\n", ":bob\n"))
    machine.bob.run("roost", "reconfigure")
    machine.admin.run("roost", "reconfigure", status=1)


def test_an_id_that_the_user_database_does_not_vouch_for_is_refused(machine):
    passwd, bob = machine.path("/etc/passwd"), machine.bob
    as_bob = ["setpriv", f"--reuid={bob.uid}", f"--regid={bob.uid}", "--clear-groups", "condor_q"]
    passwd.write_text(passwd.read_text().replace("bob:", "alice:"))
    assert f"the user id {machine.alice.uid}" in machine.root.run(*as_bob, cwd="/", status=1).stderr
    passwd.write_text(passwd.read_text().replace(f":{bob.uid}:", ":60999:", 1))
    assert f"{bob.uid} has no account" in machine.root.run(*as_bob, cwd="/", status=1).stderr


def test_a_look_up_that_hangs_stalls_only_its_user(machine):
    enter = ["nsenter", f"--mount=/proc/{machine.holder.pid}/ns/mnt"]
    become = ["setpriv", f"--reuid={machine.bob.uid}", f"--regid={machine.bob.uid}", "--clear-groups"]
    # Whoever opens a leased file waits for the holder. Root's look-up reads no groups.
    with machine.path("/etc/group").open("r+") as groups:
        fcntl.fcntl(groups, fcntl.F_SETSIG, signal.SIGURG)  # Which is ignored.
        fcntl.fcntl(groups, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        stuck = Pool.start(machine.bob, *enter, *become, "condor_q")
        until(lambda: fcntl.fcntl(groups, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        assert Pool.start(machine.root, *enter, "condor_q").wait() == 0
        assert stuck.poll() is None
    assert stuck.wait() == 0


def test_a_finished_jobs_environment_is_for_those_who_speak_for_its_owner(machine):
    alice = machine.alice
    alice.submit('executable = /bin/true\nenvironment = "TOKEN=first"\nhold = true\nqueue 2\n')
    alice.run("condor_qedit", "1.1", "Environment", '"TOKEN=second"')
    alice.run("condor_release", 1)
    alice.run("roost", "wait", 1)
    for user, secrets in ((alice, 2), (machine.admin, 2), (machine.bob, 0)):
        ads = user.run("condor_history", "-long", 1).stdout
        assert ads.count("\nProcId = ") == 2 and len(set(re.findall(r"TOKEN=\w+", ads))) == secrets


def test_a_user_database_that_fails_pauses_starts_and_holds_no_job(machine):
    alice = machine.alice
    alice.submit_script("echo $1 >> runs; await go", "arguments = $(Process)\nrequest_cpus = 4\nqueue 3")
    until(lambda: alice.read("runs"))
    passwd = machine.path("/etc/passwd")
    away = passwd.rename(passwd.with_name("passwd.away"))
    passwd.mkdir()
    alice.write("go", "")
    until(lambda: "so starts pause" in machine.journal())
    passwd.rmdir()
    away.rename(passwd)
    alice.wait()
    assert sorted(alice.read("runs").split()) == list("012") and "\n012 " not in alice.read("job.log")
