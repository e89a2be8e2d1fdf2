"""A node keeps the terms of a lease with ever less of roost alive on it."""

import os
import signal

from conftest import process_state, until

# It notes the stop signal and carries on, and each run says whether the one before is still alive.
STUBBORN = """
    for pid in $(cat pids); do grep -qs '^State:.[^ZX]' /proc/$pid/status && touch overlap; done
    trap 'touch warned' TERM
    echo $$ >>pids
    while :; do sleep 1 & wait; done"""


def start_on_n1(lab, lease):
    head, n1 = lab.cluster(1, f"NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = {lease}")
    head.dir = lab.shared
    head.write("pids", "")
    head.submit_script(STUBBORN)
    return head, n1, int(until(lambda: head.read("pids")))


def await_second_run(head):
    until(lambda: len(head.read("pids").split()) >= 2)
    assert not (head.dir / "overlap").exists()


def test_a_supervisor_ends_its_run_with_the_lease_when_the_agent_and_the_keeper_are_dead(lab):
    head, n1, _ = start_on_n1(lab, "10s")
    n1.kill("roostd", "roost-keeper")
    lab.node("n2")
    await_second_run(head)
    assert (head.dir / "warned").exists()


def test_a_program_dies_with_its_supervisor_when_nobody_else_is_left(lab):
    _, n1, pid = start_on_n1(lab, "1d")
    for keeper in n1.lock_holders("keeper.lock"):
        os.kill(keeper, signal.SIGSTOP)
    n1.kill("roostd", "roost-run")
    until(lambda: not process_state(pid))


def test_a_run_of_an_earlier_boot_is_given_back_at_once(lab):
    head, n1, _ = start_on_n1(lab, "1d")
    n1.box.reboot()
    n1.run("roost", "status", status=None)
    await_second_run(head)
