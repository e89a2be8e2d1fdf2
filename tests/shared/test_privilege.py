"""Who a job runs as, and what root does and does not do for it."""

import os
import signal
from pathlib import Path

import pytest
from conftest import process_state, until


def hold_reason(user):
    return until(lambda: [reason for reason in user.queue("HoldReason") if reason != "undefined"])[0]


def test_a_job_has_its_owners_ids_groups_and_home_and_nothing_of_roots(machine):
    script = "id; echo $HOME $USER; grep -E '^(Uid|Gid|CapPrm|CapEff)' /proc/self/status; ls /proc/self/fd"
    for user in (machine.alice, machine.bob):
        user.submit_script(script, "output = out\nqueue")
        user.wait()
        ids = f"\t{user.uid}" * 4
        assert user.read("out") == (
            f"{user.run('id').stdout}{user.dir} {user.name}\nUid:{ids}\nGid:{ids}\n"
            f"CapPrm:\t{0:016}\nCapEff:\t{0:016}\n0\n1\n2\n3\n")
        assert {(user.dir / name).stat().st_uid for name in ("out", "job.log")} == {user.uid}
    assert "(lab)" in machine.alice.read("out") and "(lab)" not in machine.bob.read("out")


def test_a_new_group_counts_from_the_next_job(machine):
    machine.add_group("imaging", "bob")
    assert "imaging" in machine.bob.run("roost", "run", "--wait", "--", "id", "-Gn").stdout.split()


def test_no_variable_attribute_or_edit_changes_the_owner(machine):
    bob = machine.bob
    lines = '+OsUser = "alice"\naccounting_group_user = alice\nhold = true\noutput = out\nqueue'
    bob.submit_script("id -un", lines, env={"USER": "alice", "LOGNAME": "alice"})
    for attribute in ("Owner", "User"):
        bob.run("condor_qedit", 1, attribute, '"alice"', status=1)
        bob.write("other.sub", f'executable = /usr/bin/id\n+{attribute} = "alice"\nhold = true\nqueue\n')
        bob.run("condor_submit", "other.sub", status=None)
    assert set(bob.queue("Owner")) == {"bob"}
    bob.run("condor_release", 1)
    bob.wait()
    assert bob.read("out") == "bob\n"


def test_an_edit_changes_no_booking_even_across_a_restart(machine):
    bob = machine.bob
    bob.submit_script("touch started; await go", "request_cpus = 3\nrequest_memory = 5000\nqueue")
    until((bob.dir / "started").exists)
    bob.run("condor_qedit", 1, "RequestCpus=1", "RequestMemory=1")
    machine.restart("roostd")
    free = bob.run("condor_status", "-constraint", "PartitionableSlot", "-af", "Cpus", "Memory").stdout
    assert free.split() == ["1", "3192"]


def test_a_job_cannot_signal_or_read_its_supervisor(machine):
    said = machine.bob.run("roost", "run", "--wait", "--", "sh", "-c",
                           "kill -9 $PPID || echo unharmed; cat /proc/$PPID/environ || echo unread").stdout
    assert said.split() == ["unharmed", "unread"]


def test_a_job_cannot_have_more_limits_or_priority_than_an_ordinary_user(machine):
    bob = machine.bob
    bob.write("job.sub", "executable = /usr/bin/nice\noutput = out\nlog = job.log\nqueue\n")
    bob.run("sh", "-c", "condor_submit job.sub", preexec_fn=lambda: os.nice(-5))
    bob.wait()
    assert int(bob.read("out")) >= 10


def test_system_accounts_run_jobs_only_where_a_setting_names_them(machine):
    for user in (machine.root, machine.roost):
        assert "ALLOW_SYSTEM_ACCOUNTS" in user.run("roost", "run", "--", "id", status=1).stderr
    machine.configure("allow_system_accounts = root  # for the backups\r")
    assert machine.root.run("roost", "run", "--wait", "--", "id", "-u").stdout == "0\n"
    machine.roost.run("roost", "run", "--", "id", status=1)


def test_the_keeper_does_not_take_the_daemons_word_for_that(machine):
    machine.configure("WHO = root\nALLOW_SYSTEM_ACCOUNTS = $(WHO)")
    machine.root.write("job.sub", "executable = /bin/touch\narguments = ran\nqueue\n")
    machine.root.run("condor_submit", "job.sub")
    assert "root is a system account" in hold_reason(machine.root)
    assert not (machine.root.dir / "ran").exists()


@pytest.mark.parametrize("name", ["keeper.sock", "workers.sock"])
def test_the_keeper_hears_only_the_daemons_account(machine, name):
    path = f"/run/roost-keeper/{name}"
    connect = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect('{path}'); print(s.recv(1))"
    assert "Permission denied" in machine.bob.run("python3", "-c", connect, status=1).stderr
    machine.path(path).chmod(0o666)
    for user in (machine.bob, machine.root):
        assert user.run("python3", "-c", connect).stdout == "b''\n"
    assert machine.bob.run("roost", "run", "--wait", "--", "echo", "served").stdout == "served\n"


def test_only_the_keeper_and_its_supervisors_are_root(machine):
    machine.alice.submit_script("touch started; await go")
    until((machine.alice.dir / "started").exists)
    programs = {Path(f"/proc/{pid}/exe").resolve().name for pid in machine.processes(user=machine.root)
                if pid != machine.holder.pid}
    assert programs == {"roost-keeper"}
    assert machine.processes("roostd", machine.roost) and machine.processes("roost-worker", machine.alice)


def test_a_keeper_that_cannot_give_up_root_runs_nothing(machine):
    machine.stop("roost-keeper")
    machine.root.start("setpriv", "--bounding-set=-setgid", "roost-keeper", "--system", stderr=None)
    machine.bob.write("job.sub", "executable = /bin/touch\narguments = ran\nqueue\n")
    machine.bob.run("condor_submit", "job.sub")
    assert f"killed by signal {signal.SIGABRT:d}" in hold_reason(machine.bob)
    assert not (machine.bob.dir / "ran").exists()


def test_a_job_of_a_deleted_account_is_held_with_the_reason(machine):
    machine.bob.submit("executable = /bin/true\nhold = true\nqueue")
    passwd = machine.path("/etc/passwd")
    passwd.write_text("".join(line for line in passwd.open().readlines() if not line.startswith("bob:")))
    machine.root.run("condor_release", 1)
    until(lambda: "has no account 'bob'" in machine.root.run("condor_q", 1, "-af", "HoldReason").stdout)


def test_a_new_account_with_an_old_name_gets_a_folder_of_its_own(machine):
    machine.bob.run("roost", "run", "--wait", "--", "true")
    os.chown(machine.path("/var/lib/roost/scratch/bob"), 60999, 60999)
    machine.bob.run("roost", "run", "--wait", "--", "true")
    assert machine.path("/var/lib/roost/scratch/bob").stat().st_uid == machine.bob.uid


def test_scratch_and_the_store_are_closed_to_other_users(machine):
    alice, bob = machine.alice, machine.bob
    alice.submit_script("echo $$ $_CONDOR_SCRATCH_DIR > where; await go", 'environment = "TOKEN=hush"\nqueue')
    pid, scratch = until(lambda: alice.read("where")).split()
    for path in (f"{scratch}/.job.ad", f"/proc/{pid}/environ"):
        assert "hush" in alice.run("cat", path).stdout
        assert "Permission denied" in bob.run("cat", path, status=1).stderr
    assert bob.run("grep", "-rls", "hush", "/var/lib", "/run", status=2).stdout == ""


@pytest.mark.parametrize("command", ["output", "error", "input"])
def test_a_link_as_a_stream_gains_nothing(machine, command):
    secret = machine.root.write("secret", "root's")
    machine.bob.write("stream", "")
    machine.bob.submit(f"executable = /bin/cat\n{command} = stream\nhold = true\nqueue")
    machine.bob.run("ln", "-sf", secret, "stream")
    machine.bob.run("condor_release", 1)
    assert "Permission denied" in hold_reason(machine.bob)
    assert secret.read_text() == "root's"


def test_links_in_scratch_gain_nothing(machine):
    victim, bob = machine.alice, machine.bob
    kept = victim.write("folder/kept", "alice's")
    bob.submit_script(f"""
        ln -s {kept.parent} folder; ln -s {kept} loot
        rm -r tmp .job.ad; ln -s {kept.parent} tmp; ln -s {kept} .job.ad""",
                      "should_transfer_files = YES\ntransfer_output_files = loot\nqueue")
    assert "Permission denied" in hold_reason(bob)
    bob.run("roost", "run", "--wait", "--", "sh", "-c",
            f"cd /; mv $_CONDOR_SCRATCH_DIR $_CONDOR_SCRATCH_DIR.x; ln -s {kept.parent} $_CONDOR_SCRATCH_DIR")
    bob.run("sh", "-c", f"cd /var/lib/roost/scratch/bob; rm -rf spare; ln -s {victim.dir} spare")
    bob.run("roost", "run", "--wait", "--", "true", status=None)
    assert not (bob.dir / "loot").exists()
    assert [path.name for path in victim.dir.rglob("*")] == ["folder", "kept"]
    assert kept.read_text() == "alice's"


def test_a_home_that_root_cannot_enter_works(machine):
    """Without these two capabilities, root is to every file what it is to a root-squashed NFS server's."""
    machine.stop("roost-keeper")
    squashed = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    alice = machine.alice
    machine.root.run(*squashed, "ls", alice.dir, status=2)
    alice.run("test", "!", "-e", "/var/lib/roost/scratch/alice")
    # The keeper's one use of them is to make her folder here.
    machine.path("/var/lib/roost/scratch").chmod(0o777)
    machine.root.start(*squashed, "roost-keeper", "--system", stderr=None)
    alice.write("in", "data")
    alice.submit_script("cat in > result; echo done",
                        "should_transfer_files = YES\ntransfer_input_files = in\noutput = out\nqueue")
    alice.wait()
    assert (alice.read("result"), alice.read("out")) == ("data", "done\n")


def test_a_mount_that_hangs_stalls_only_the_jobs_that_use_it(machine):
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    alice, bob = machine.alice, machine.bob
    # A mount for each use: whoever hangs in a folder holds its lock, and the wait for that cannot be killed.
    mounts = ["logs", "start", "stdin", "sent"]
    for name in mounts:
        alice.run("sh", "-c", f"mkdir {name}; touch {name}/in")
    ways = ["initialdir = start", "initialdir = .\ninput = stdin/in",
            "input =\nshould_transfer_files = YES\ntransfer_input_files = sent/in"]
    alice.submit(f"executable = /bin/true\nlog = {alice.dir}/logs/log\nhold = true\n"
                 + "".join(f"{way}\nqueue\n" for way in ways))
    for name in mounts:
        # A FUSE mount whose server never answers.
        hang = f"""exec 3<>/dev/fuse
            mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other hung {alice.dir}/{name}
            echo mounted; exec sleep infinity"""
        assert machine.root.start("sh", "-ec", hang).stdout.readline() == "mounted\n"
    alice.run("condor_release", 1)
    until(lambda: alice.queue("JobStatus") == ["2"] * 3)

    machine.restart()
    bob.submit_script("echo fine", "output = out\nqueue")
    bob.wait()
    assert bob.read("out") == "fine\n" and alice.queue("JobStatus") == ["2"] * 3
    alice.run("condor_rm", 1)
    until(lambda: not alice.queue("JobStatus"))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_jobs_outlive_both_daemons(machine, how):
    alice = machine.alice
    alice.submit_script("echo $$ >> runs; await go; exit 5")
    job = int(until(lambda: alice.read("runs")))
    machine.stop(how=how)
    alice.write("go", "")
    until(lambda: not process_state(job))
    machine.start()
    alice.wait()
    assert alice.history("ExitCode", "NumJobStarts") == ["5 1"]


def test_a_dead_supervisors_job_is_ended_and_its_scratch_removed_as_its_owner(machine):
    alice = machine.alice
    alice.submit_script("[ -e first ] && exit; echo $PPID $$ $_CONDOR_SCRATCH_DIR > first; await never")
    supervisor, job, scratch = until(lambda: alice.read("first")).split()
    roots = machine.path(scratch).with_name("roots")
    roots.mkdir()
    (roots / "file").touch()
    roots = roots.rename(machine.path(scratch) / "tmp" / "roots")
    os.kill(int(supervisor), signal.SIGKILL)
    alice.wait()
    assert not process_state(job) and alice.history("NumJobStarts") == ["2"]
    until(lambda: "Permission denied" in machine.journal())
    assert (roots / "file").exists()
