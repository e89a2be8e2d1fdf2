"""What a user may have in the queue, and what their expressions may cost, is bounded for each alone."""

from conftest import until

HELD = "executable = /bin/true\nhold = true\nqueue {}\n"
ENDLESS = 'regexp("(a+)+$", "' + "a" * 40 + '!")'


def test_one_users_full_queue_leaves_room_for_another(machine):
    machine.configure("MAX_JOBS_PER_OWNER = 5")
    for user in (machine.alice, machine.bob):
        user.write("five.sub", HELD.format(5))
        user.write("one.sub", HELD.format(1))
    machine.alice.run("condor_submit", "five.sub")
    assert "MAX_JOBS_PER_OWNER" in machine.alice.run("condor_submit", "one.sub", status=1).stderr
    machine.bob.run("condor_submit", "five.sub")
    machine.alice.run("condor_rm", "1.0")
    machine.alice.run("condor_submit", "one.sub")
    assert sorted(machine.root.queue("Owner")) == ["alice"] * 5 + ["bob"] * 5


def test_jobs_with_endless_requirements_are_held_and_others_run(machine):
    machine.alice.submit_script("true", f"requirements = {ENDLESS} || Memory == -$(Process)\nqueue 5")
    assert machine.bob.run("roost", "run", "--wait", "id", "-un").stdout == "bob\n"
    until(lambda: machine.root.queue("JobStatus") == ["5"] * 5)
    assert all("steps to evaluate" in reason for reason in machine.alice.queue("HoldReason"))


def test_one_user_cannot_take_every_place_for_local_jobs(machine):
    machine.configure("MAX_LOCAL_JOBS = 2")
    for user in (machine.alice, machine.bob):
        user.submit_script("exec sleep 1000", "universe = local\nqueue 2")
    until(lambda: machine.root.queue("Owner", "JobStatus") == ["alice 2", "alice 1", "bob 2", "bob 1"])
    assert "each user" in machine.alice.run("roost", "why", "1.1").stdout


def test_a_group_is_capped_together(machine):
    machine.configure("NUM_CPUS = 8\nSHARE_chem = users=Alice,bob total_cpus=3\nSHARE_alice = jobs=2")
    machine.alice.submit_script("exec sleep 1000", "queue 3")
    until(lambda: machine.root.queue("JobStatus") == ["2", "2", "1"])
    machine.bob.submit_script("exec sleep 1000", "queue 2")
    until(lambda: machine.root.queue("2", "JobStatus") == ["2", "1"])
    assert "the group chem may have 3" in machine.bob.run("roost", "why", "2.1").stdout
    assert "only root" in machine.bob.run("pbsnodes", "-N", "mine", ":ALL", status=1).stderr
