"""A job is its owner's: who it runs as, who may change it, and who may read what it has."""

import json
import os

import pytest
from conftest import until

WAITS = "requirements = false\nqueue 2"
SECRET = "s3cr3t-token"


def states(machine):
    return machine.root.queue("Owner", "JobStatus")


def echo_in_public(machine, word):
    """A job of alice's, whose output the file system would let anyone read."""
    output = machine.folder / "public/out"
    output.parent.mkdir()
    os.chown(output.parent, machine.alice.uid, -1)
    machine.alice.run("roost", "run", "--wait", "--output", output, "--error", "/dev/null", "echo", word)
    for path in (output.parent, output):
        path.chmod(0o755)
    return output


def test_the_caller_is_whoever_the_kernel_says(machine):
    claims = {"USER": "bob", "LOGNAME": "bob", "SUDO_USER": "bob", "_CONDOR_OWNER": "bob"}
    assert machine.alice.run("roost", "run", "--wait", "id", "-un", env=claims).stdout == "alice\n"
    machine.bob.submit_script("true", WAITS)
    machine.alice.run("condor_rm", "2.0", env=claims, status=1)
    assert machine.root.history("1", "Owner") == ["alice"] and states(machine) == ["bob 1"] * 2


def test_no_attribute_or_edit_changes_who_a_job_runs_as(machine):
    alice = machine.alice
    claims = '+Owner = "bob"\n+User = "bob@here"\n+OsUser = "bob"'
    alice.submit_script("id -un > who", claims + "\nhold = true\nqueue")
    for user in (alice, machine.root):
        for attribute in ("Owner", "User"):
            user.run("condor_qedit", "1", attribute, '"bob"', status=1)
    alice.run("condor_release", "1")
    alice.wait()
    assert alice.read("who") == "alice\n" and machine.bob.history("1", "Owner") == ["alice"]


@pytest.mark.parametrize("verb", ["remove", "hold", "release", "suspend", "continue"])
def test_condor_commands_refuse_another_users_job_in_htcondors_words(machine, verb):
    machine.alice.submit_script("true", WAITS)
    command = "condor_" + verb.replace("remove", "rm")
    for words, message in [
            (["1.0"], f"Permission denied to {verb} job 1.0"),
            (["1"], f"Couldn't find/{verb} all jobs in cluster 1"),
            (["alice"], f'Couldn\'t find/{verb} all jobs of user "alice"'),
            (["-constraint", "true"], f"Couldn't find/{verb} all jobs matching constraint (true)")]:
        assert machine.bob.run(command, *words, status=1).stderr == message + "\n"
    assert machine.bob.run(command, "-all").stderr == "There are no jobs in the queue\n"
    assert machine.bob.run(command, "-totals", "1", status=1).stdout.endswith(" 2 Permission Denied\n")
    assert states(machine) == ["alice 1"] * 2


def test_all_and_a_constraint_mean_ones_own_jobs_except_for_an_administrator(machine):
    for user in (machine.alice, machine.bob):
        user.submit_script("true", WAITS)
    machine.bob.run("condor_hold", "-constraint", "ProcId == 0")
    assert states(machine) == ["alice 1", "alice 1", "bob 5", "bob 1"]
    machine.bob.run("condor_rm", "-all")
    assert states(machine) == ["alice 1"] * 2
    machine.admin.run("condor_hold", "-all")
    assert machine.alice.queue("HoldReason") == ["via condor_hold (by user admin)"] * 2
    machine.root.run("condor_rm", "alice")
    assert states(machine) == []


def test_only_the_owner_and_administrators_edit_a_job(machine):
    bob = machine.bob
    for user in (machine.alice, bob):
        user.submit_script("true", "requirements = false\nqueue")
    for jobs in (["1.0"], ["1", "2"], ["alice"]):
        assert 'Failed to set attribute "Tag"' in bob.run("condor_qedit", *jobs, "Tag", "1", status=1).stderr
    assert bob.run("condor_prio", "-p", "7", "1.0").stderr.startswith("Couldn't set new priority for 1.0.")
    assert machine.root.queue("Tag", "JobPrio") == ["undefined 0"] * 2

    bob.run("condor_qedit", "-constraint", "true", "Tag", "2")
    bob.run("condor_prio", "-p", "3", "-a")
    assert machine.root.queue("Tag", "JobPrio") == ["undefined 0", "2 3"]
    machine.admin.run("condor_qedit", "1", "Tag", "4")
    assert machine.alice.queue("Tag") == ["4"]


def test_roost_commands_refuse_another_users_job_and_change_nothing(machine):
    alice, bob, admin = machine.alice, machine.bob, machine.admin
    alice.run("roost", "run", "--wait", "false", status=1)
    for user in (alice, bob, admin):
        user.submit_script("true", "requirements = false\nqueue")
    for verb, jobs in [("cancel", "3 2"), ("hold", "2"), ("release", "2"), ("retry", "1"),
                       ("cancel", "--all --user alice")]:
        said = bob.run("roost", verb, *jobs.split(), status=1).stderr
        assert f"is alice's, and only its owner or an administrator can {verb} it" in said
    assert "only an administrator" in bob.run("roost", "cancel", "--all", "--all-users", status=1).stderr
    assert states(machine) == ["alice 1", "bob 1", "admin 1"]

    admin.run("roost", "cancel", "--all")
    assert admin.run("roost", "cancel", "--all", "--user", "admin").stdout == "Cancelled 0 jobs.\n"
    admin.run("roost", "hold", "--all", "--user", "bob")
    assert states(machine) == ["alice 1", "bob 5"]
    admin.run("roost", "cancel", "--all", "--all-users")
    assert states(machine) == []


def test_only_administrators_run_the_pool(machine):
    for command in ("roost drain", "roost resume", "roost reconfigure", "condor_reconfig",
                    "condor_userprio -resetall"):
        assert "group roost-admin" in machine.bob.run(*command.split(), status=1).stderr, command
        machine.admin.run(*command.split())


def test_only_the_owner_and_administrators_read_the_environment(machine):
    alice = machine.alice
    alice.submit_script("true", f"environment = TOKEN={SECRET}\n{WAITS}")
    alice.submit_script("true", f"getenv = true\n{WAITS}", env={"TOKEN": SECRET})
    alice.run("roost", "run", "--hold", "true", env={"TOKEN": SECRET})
    alice.run("condor_qedit", "2.1", "Environment", f'"TOKEN={SECRET}"')
    for user in (alice, machine.admin, machine.root):
        assert SECRET in user.run("condor_q", "1", "-long").stdout
    for lister in ("condor_q", "condor_history"):
        for form in ("-long", "-json"):
            listed = machine.bob.run(lister, "alice", form).stdout
            assert "alice" in listed and SECRET not in listed
        assert SECRET not in machine.bob.run("roost", "show", "--json", "3").stdout
        alice.run("condor_rm", "-all")


def test_torques_qstat_shows_others_neither_variables_nor_the_script(machine):
    alice, bob = machine.alice, machine.bob
    alice.run("qsub", "-h", "-t", "1-2", "-V", "-v", f"KEY={SECRET}", stdin=f"echo {SECRET}\n",
              env={"TOKEN": SECRET})
    assert alice.run("qstat", "-f", "-1").stdout.count(SECRET) == 2
    for flags in ("-f1", "-xt"):
        listed = bob.run("qstat", flags).stdout
        assert f"PBS_O_WORKDIR={alice.dir}" in listed and SECRET not in listed and "PBS_O_PATH" not in listed
    assert bob.run("qselect", "-u", "bob").stdout == ""
    assert len(bob.run("qselect", "-u", "bob,alice").stdout.split()) == 2


def test_only_the_owner_and_administrators_read_the_output(machine):
    echo_in_public(machine, SECRET)
    machine.alice.run("roost", "run", "--wait", "echo", SECRET)
    for command in (["roost", "logs"], ["condor_tail"]):
        refused = machine.bob.run(*command, "1", status=1)
        assert refused.stdout == "" and "only its owner or an administrator can read" in refused.stderr
        assert machine.admin.run(*command, "1").stdout == SECRET + "\n"
        assert "Under sudo" in machine.admin.run(*command, "2", status=1).stderr
        assert machine.root.run(*command, "2").stdout == SECRET + "\n"
    assert "Output" not in machine.bob.run("roost", "show", "2").stdout


def test_a_link_planted_as_output_gains_nothing_from_whoever_reads_it(machine):
    output = echo_in_public(machine, "hello")
    for reader in (machine.root, machine.admin):
        private = reader.write("private", SECRET)
        machine.alice.run("ln", "-sf", private, output)
        for command in (["roost", "logs"], ["condor_tail"]):
            refused = reader.run(*command, "1", status=1)
            assert refused.stdout == ""
            assert ("Permission denied" in refused.stderr) == (reader is machine.root)


def test_a_listing_does_not_open_another_users_files(machine):
    alice = machine.alice
    alice.submit_script("false", "output = out\nerror = err\nqueue")
    alice.wait()
    until(lambda: alice.history("1", "ExitCode"))
    for name in ("out", "err", "job.log"):
        alice.run("sh", "-c", f"rm {name}; mkfifo {name}")  # Whoever opened one would hang.
    machine.root.run("roost", "wait", "1", status=1)
    for command in ("roost show 1", "roost why 1", "roost history --all-users", "condor_history",
                    "roost logs 1"):
        machine.root.run(*command.split())
    shown = json.loads(machine.root.run("roost", "show", "--json", "1").stdout)
    assert shown["output"] == str(alice.dir / "out")


def test_commands_refuse_a_socket_that_another_account_serves(machine):
    os.chown(machine.path("/var/lib/roost"), machine.bob.uid, -1)
    assert "neither root nor the owner" in machine.alice.run("roost", "run", "true", status=1).stderr
