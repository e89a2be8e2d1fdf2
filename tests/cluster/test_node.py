"""A node's own daemon: joining and leaving, its commands through an outage, and its neighbours."""

import json
import os
import signal
import time
from pathlib import Path

from cards import Cards
from conftest import process_state, until

AWAIT = 'echo $$ > "$0.pid"; echo "$ROOST_NODE" >> "$0.starts"; until [ -e "$0" ]; do sleep 0.02; done'


def jobs(host, command="condor_q"):
    return host.run(command, "-af", "ClusterId", "JobStatus").stdout.splitlines()


def start_job(host, gate):
    """One that runs until the file `gate` exists. Returns its pid."""
    host.run("roost", "run", "--", "sh", "-c", AWAIT, gate, cwd=gate.parent)
    pid = Path(f"{gate}.pid")
    return int(until(lambda: pid.exists() and pid.read_text().strip()))


def starts(gate):
    return Path(f"{gate}.starts").read_text().split()


def refusal(host, *argv):
    return host.run(*argv, status=1).stderr


def test_a_pool_becomes_a_node_and_then_itself_again(lab):
    head = lab.controller("NUM_CPUS = 0")
    desk = lab.host("desk")
    invitation = lab.invitation()

    start_job(desk, lab.shared / "old")
    assert "job" in refusal(desk, *invitation)
    (lab.shared / "old").touch()
    desk.run("roost", "wait")
    [daemon] = desk.lock_holders("roostd.lock")

    desk.configure("NODE_NAME = head")
    assert "head" in refusal(desk, *invitation)
    desk.configure("NODE_NAME = n1")
    assert "n1 has joined" in desk.run(*invitation).stdout
    assert desk.lock_holders("roostd.lock") == [daemon]
    store = (desk.home / "state/queue.db").read_bytes()

    # The invitation is used up, and the pool's first run has the number of desk's own first.
    assert "n1 has joined" in desk.run(*invitation).stdout
    assert desk.run("roost", "run", "--wait", "printenv", "ROOST_NODE").stdout == "n1\n"
    assert json.loads(desk.run("roost", "status", "--json").stdout)["pid"] == daemon

    twin = lab.host("twin", "NODE_NAME = n1")
    assert "n1" in refusal(twin, *lab.invitation())
    assert "needs a token" in refusal(twin, "roost", "join", head.listen)
    twin.configure(f"LISTEN = {twin.box.address}:7711")
    twin.run("roost", "reconfigure")
    assert "`roost leave`" in refusal(desk, *lab.invitation(by=twin))

    start_job(desk, lab.shared / "new")
    assert "running 1 job" in refusal(desk, "roost", "leave")
    desk.run("roost", "stop")
    assert "running 1 job" in refusal(desk, "roost", "leave")
    (lab.shared / "new").touch()
    desk.run("roost", "wait")
    assert (desk.home / "state/queue.db").read_bytes() == store
    desk.run("roost", "leave")
    assert "n1" not in head.run("roost", "nodes").stdout
    assert jobs(desk, "condor_history") == ["1 4"]
    assert desk.run("roost", "logs", "1").stdout == ""
    assert desk.run("roost", "run", "--wait", "echo", "alone").stdout == "alone\n"
    assert "not a node" in refusal(desk, "roost", "leave")


def test_another_invitation_makes_a_node_a_submit_host_and_its_job_carries_on(lab):
    head = lab.controller("NUM_CPUS = 0")
    n1 = lab.node("n1", flags=["--no-submit"])
    gate = lab.shared / "gate"
    start_job(head, gate)
    assert "submit host" in refusal(n1, "roost", "queue")
    assert "People can submit" in n1.run(*lab.invitation()).stdout
    gate.touch()
    n1.run("roost", "wait", "1")
    assert starts(gate) == ["n1"]


def test_an_idle_node_looks_at_its_cards_before_one_is_handed_out(lab):
    head = lab.controller("NUM_CPUS = 0")
    n1 = lab.host("n1")
    cards = Cards(n1)
    taken, free = cards.add(), cards.add()
    n1.run(*lab.invitation())
    seen_by = time.monotonic()
    outsider = n1.start("sleep", "600")
    cards.put(outsider.pid, taken, memory=8192, load=90)
    until(lambda: time.monotonic() > seen_by + 2.5)  # A sighting is trusted for 2 s.
    given = head.run("roost", "run", "--gpus", "1", "--wait", "printenv", "CUDA_VISIBLE_DEVICES")
    assert given.stdout.strip() == free


def test_commands_that_wait_ride_out_the_controllers_absence_and_others_say_so(lab):
    head, n1 = lab.cluster(1)
    gate = lab.shared / "gate"
    waiter = n1.start("roost", "run", "--wait", "--", "sh", "-c", f"{AWAIT}; echo done", gate, cwd=lab.shared)
    until(lambda: jobs(head) == ["1 2"] and Path(f"{gate}.starts").exists())

    head.run("roost", "stop")
    latecomer = n1.start("roost", "wait", "1")
    said = refusal(n1, "roost", "queue")
    assert "out of reach" in said and head.listen in said
    assert "waiting for it" in latecomer.stderr.readline()
    n1.run("roost", "wait", "--timeout", "1s", "1", status=124)
    n1.run("roost", "reconfigure")

    gate.touch()
    until(lambda: not n1.processes("roost-run"))
    head.run("roost", "status")
    assert (waiter.communicate()[0], waiter.returncode) == ("done\n", 0)
    assert latecomer.wait() == 0
    assert starts(gate) == ["n1"]


def test_a_submit_whose_answer_is_lost_is_queued_once(lab):
    head, n1 = lab.cluster(1)
    held = "executable = /bin/true\nhold = true\nlog = job.log\nqueue\n"
    n1.submit(held)
    # The answer waits for the log.
    [worker] = n1.lock_holders("worker.lock")
    os.kill(worker, signal.SIGSTOP)
    submitter = n1.start("condor_submit", "-terse", "job.sub")
    until(lambda: len(jobs(head)) == 2)
    n1.kill("roost-link")
    os.kill(worker, signal.SIGCONT)
    assert submitter.communicate()[0] == "2.0 - 2.0\n"
    assert jobs(n1) == ["1 5", "2 5"]
    until(lambda: n1.events("2.0"))
    assert n1.events("2.0") == n1.events("1.0")


def test_a_job_outlives_each_of_the_nodes_daemons(lab):
    head, n1 = lab.cluster(1)
    gate = lab.shared / "gate"
    pid = start_job(n1, gate)
    for count, victim in enumerate(["roost-link", "roost-keeper", "roostd"], 2):
        n1.kill(victim)
        n1.run("roost", "queue")
        until(lambda: n1.journal().count("connected to the controller") == count)

    said = n1.run("roost", "stop").stdout
    assert "Stopped this node" in said and "leaves 1 job running" in said
    assert head.lock_holders("roostd.lock") and not n1.lock_holders("roostd.lock")
    until(lambda: not n1.processes("roost-link"))
    assert process_state(pid)
    gate.touch()
    n1.run("roost", "wait", "1")
    assert starts(gate) == ["n1"]


def test_reconfiguring_a_node_describes_it_anew(lab):
    head, n1 = lab.cluster(1)
    n1.configure("NUM_CPUS = 5\nNODE_NAME = other\nSHARE = weight=2")
    warnings = n1.run("roost", "reconfigure").stderr
    assert "SHARE is for the whole pool" in warnings and "this node joined as n1" in warnings
    cpus = ["condor_status", "-af", "TotalCpus", "-constraint", 'Machine == "n1"']
    assert float(head.run(*cpus).stdout) == 5

    n1.configure("NUM_CPUS = many")
    assert "old settings stay" in refusal(n1, "roost", "reconfigure")
    assert float(head.run(*cpus).stdout) == 5


def test_a_removed_node_ends_its_jobs_says_why_and_can_come_back(lab):
    head, n1 = lab.cluster(1)
    gate = lab.shared / "gate"
    pid = start_job(head, gate)
    n1.run("roost", "stop")
    head.run("roost", "nodes", "remove", "--force", "n1")

    until(lambda: "`roost leave`" in refusal(n1, "roost", "queue"))
    until(lambda: not process_state(pid))
    assert "ending 1 job" in n1.journal()
    refusal(n1, "roost", "join", head.listen)

    gate.touch()
    n1.run(*lab.invitation())
    n1.run("roost", "wait", "1")
    assert starts(gate) == ["n1", "n1"]


def test_a_node_follows_its_controller_to_another_address_and_its_job_carries_on(lab):
    head, n1 = lab.cluster(1)
    gate = lab.shared / "gate"
    start_job(n1, gate)
    elsewhere = f"{head.box.address}:7712"
    assert elsewhere in refusal(n1, "roost", "join", elsewhere)
    assert jobs(n1) == ["1 2"]

    head.configure(f"NUM_CPUS = 0\nLISTEN = {elsewhere}")
    head.run("roost", "reconfigure")
    n1.run("roost", "join", elsewhere)
    n1.run("roost", "stop")
    gate.touch()
    n1.run("roost", "wait", "1")
    assert starts(gate) == ["n1"]


def test_a_node_that_cannot_reach_its_controller_can_leave_and_later_return(lab):
    head, n1 = lab.cluster(1)
    head.run("roost", "stop")
    until(lambda: "has ended" in n1.journal())
    n1.run("roost", "leave")
    assert n1.run("roost", "run", "--wait", "echo", "alone").stdout == "alone\n"
    n1.run(*lab.invitation())
    assert "n1" in lab.names_up()


def test_nodes_on_one_host_do_not_take_each_others_jobs_for_outsiders(lab):
    watchful = "OUTSIDER_GRACE = 1\nCOUNT_OUTSIDERS = false\n"
    head = lab.controller(f"NUM_CPUS = 0\n{watchful}")
    n1 = lab.node("n1", watchful, beside=head)
    lab.node("n2", f"NUM_CPUS = 0\n{watchful}", beside=head)
    stranger = lab.host("stranger", beside=head)

    def hog(host):
        script = f"echo $$ > {host.name}.pid; while :; do :; done"
        host.run("roost", "run", "--", "sh", "-c", script, cwd=lab.shared)
        pid = lab.shared / f"{host.name}.pid"
        return int(until(lambda: pid.exists() and pid.read_text().strip()))

    def outsiders():
        machines = json.loads(head.run("roost", "status", "--json").stdout)["machines"]
        return [{process["pid"] for process in machine["outside"]["processes"]} for machine in machines]

    neighbours, strangers = hog(n1), hog(stranger)
    until(lambda: [seen & {neighbours, strangers} for seen in outsiders()] == [{strangers}] * 3)


def test_a_node_with_a_full_disk_is_set_aside_before_any_job_fails_and_returns(lab):
    head = lab.controller("NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = 16")
    n1 = lab.host("n1", f"EXECUTE = {lab.local}")
    n1.box.shell('mount -t tmpfs -o size=8m tmpfs "$1"', lab.local)
    n1.run(*lab.invitation())

    n1.box.shell('fallocate -l 7900k "$1/ballast"', lab.local)
    until(lambda: "is full" in head.run("roost", "nodes").stdout)
    head.run("roost", "run", "true", cwd=lab.shared)
    assert jobs(head) == ["1 1"]
    n1.box.shell('rm "$1/ballast"', lab.local)
    head.run("roost", "wait", "1")


def test_a_node_whose_scratch_folder_is_taken_away_returns_when_that_is_back(lab):
    head = lab.controller("NUM_CPUS = 0")
    scratch = lab.shared / "scratch"
    scratch.mkdir()
    n1 = lab.node("n1", f"EXECUTE = {scratch}")
    scratch.rename(lab.shared / "elsewhere")
    head.run("roost", "run", "true", cwd=lab.shared)
    until(lambda: lab.standing(n1)["state"] == "set-aside")
    scratch.mkdir()
    head.run("roost", "wait", "1")


def test_a_shared_node_is_joined_by_administrators_and_speaks_for_its_users(lab):
    head, node = lab.machine("head"), lab.machine("n1")
    head.configure(f"NUM_CPUS = 0\nLISTEN = {head.box.address}:7711")
    head.add_user("ann")
    ann, zed = node.add_user("ann"), node.add_user("zed")
    invitation = lab.invitation(by=head.root)

    ann.run("roost", "run", "--wait", "echo", "before")
    assert "only root" in refusal(ann, *invitation)
    node.root.run(*invitation)
    for command in (["roost", "leave"], ["roost", "reconfigure"], invitation):
        assert "only root" in refusal(ann, *command)
    assert ann.run("roost", "run", "--wait", "--", "id", "-u").stdout == f"{ann.uid}\n"
    assert "zed" in refusal(zed, "roost", "queue")

    node.stop("roost-keeper")
    assert "roost-keeper does not answer" in refusal(node.root, "roost", "leave")
    ann.run("roost", "run", "true")
    node.start("roost-keeper")
    ann.run("roost", "wait")
    node.root.run("roost", "leave")
    assert ann.run("roost", "logs", "1").stdout == "before\n"  # The other pool had a job 1 too.
    assert zed.run("roost", "run", "--wait", "echo", "alone").stdout == "alone\n"
