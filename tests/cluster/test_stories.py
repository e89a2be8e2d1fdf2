"""The lab stories that take several nodes. bench/cluster runs the last with all 32."""

import os
import random
import re
import time
from collections import Counter

from conftest import until

from .ledger import Ledger

TWO_GPUS = "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n"
STORY_4_NODE = TWO_GPUS + """\
NUM_CPUS = 12
NUM_SLOTS = 12
MEMORY = 12000
STARTD_EXPRS = $(STARTD_EXPRS) \\
               WantCpuIntensive WantGpuIntensive WantIoIntensive
""" + "".join(f"SLOT{n}_Want{'Cpu' if n <= 8 else 'Gpu' if n <= 10 else 'Io'}Intensive = True\n"
              for n in range(1, 13))
STORY_4_JOBS = """\
+CpuIntensity = {}
+GpuIntensity = {}
+IOIntensity = {}
rank = (WantCpuIntensive =?=True) * CpuIntensity + \\
       (WantGpuIntensive =?=True) * GpuIntensity + \\
       (WantIOIntensive =?=True) * IOIntensity
"""
# Each kind's intensities, and the slots that are meant for it.
KINDS = {(90, 0, 10): range(1, 9), (10, 90, 0): (9, 10), (10, 0, 90): (11, 12)}


def story_5_lab(lab, settings=""):
    head = lab.controller(f"NUM_CPUS = 0\n{settings}")
    lab.node("a-gpu", f"NUM_CPUS = 4\n{TWO_GPUS}")
    lab.node("plain", "NUM_CPUS = 4")
    return head, Ledger(lab, head)


def settle(ledger, count):
    """The jobs on each node, once that many have started."""
    until(lambda: len(ledger.nodes("started")) >= count)
    return Counter(node for node, in ledger.nodes("started").values())


def test_story_5a_and_5b_gpu_jobs_queue_for_gpu_nodes_where_other_jobs_go_last(lab):
    head, ledger = story_5_lab(lab)
    ledger.submit("queue 4")
    assert settle(ledger, 4) == {"plain": 4}
    ledger.submit("request_GPUs = 1\nqueue 3")
    ledger.submit("queue 1")
    assert settle(ledger, 7) == {"plain": 4, "a-gpu": 3}
    assert head.queue("2.2", "JobStatus") == ["1"]
    assert "GPU" in head.run("roost", "why", "2.2").stdout
    results = ledger.finish()
    assert [results[f"2.{n}"] for n in range(3)] == ["a-gpu"] * 3


def test_story_5c_one_setting_leaves_half_of_a_gpu_node_to_gpu_jobs(lab):
    head, ledger = story_5_lab(lab, "CORES_KEPT_PER_GPU = 1")
    ledger.submit("queue 8")
    assert settle(ledger, 6) == {"plain": 4, "a-gpu": 2}
    ledger.submit("request_GPUs = 1\nqueue 2")
    assert settle(ledger, 8) == {"plain": 4, "a-gpu": 4}
    assert head.queue("1", "JobStatus").count("1") == 2
    assert len(ledger.finish()) == 10


def test_story_4a_each_job_goes_to_a_slot_of_its_kind(lab):
    head, *nodes = lab.cluster(2, node_settings=STORY_4_NODE)
    ledger = Ledger(lab, head)
    sets = {ledger.submit(STORY_4_JOBS.format(*kind) + f"queue {2 * len(slots)}"): slots
            for kind, slots in reversed(KINDS.items())}
    settle(ledger, 24)
    for number, slots in sets.items():
        taken = {re.sub(r"_\d+@", "@", slot) for slot in head.queue(number, "RemoteHost")}
        assert taken == {f"slot{n}@{node.name}" for n in slots for node in nodes}
    assert len(ledger.finish()) == 24


def test_story_4d_unlike_jobs_share_a_node_with_no_slots_set_up(lab):
    head, *_ = lab.cluster(2, node_settings="NUM_CPUS = 4")
    ledger = Ledger(lab, head)
    ledger.submit('+CpuIntensity = 90\nrequirements = Machine == "n1"\nqueue')
    ledger.submit('+IOIntensity = 90\nrequirements = Machine == "n2"\nqueue')
    settle(ledger, 2)
    ledger.submit("+CpuIntensity = 90\nqueue")
    assert ledger.await_start("3.0") == "n2"
    assert len(ledger.finish()) == 3


class Faults:
    """Each method does harm to a node that is at work, and returns how to undo it."""

    def __init__(self, head, ledger):
        self.head, self.ledger, self.may_rerun = head, ledger, set()

    def partition(self, node):
        node.box.cut_off()
        return node.box.heal

    def packet_loss(self, node):
        node.box.lose_packets(10)
        return node.box.heal

    def killed_agent(self, node):
        node.kill("roostd", "roost-link", "roost-keeper")
        return lambda: node.run("roost", "status", status=None)

    def killed_controller(self, _):
        self.head.kill("roostd", "roost-link")
        self.head.run("roost", "status")
        return lambda: None

    def reboot(self, node):
        self.may_rerun.add(node.name)
        node.box.reboot()
        return lambda: node.run("roost", "status", status=None)

    def death(self, node):
        undo = self.reboot(node)
        self.head.run("roost", "nodes", "dead", node.name, status=None)
        return undo

    ALL = (partition, packet_loss, killed_agent, killed_controller, reboot, death)


def test_story_4_loses_and_doubles_no_job_through_every_fault(lab):
    size, rounds, seed = (int(os.environ.get(f"ROOST_{name}", default))
                          for name, default in [("NODES", 3), ("ROUNDS", 1), ("SEED", 1)])
    head, *nodes = lab.cluster(size, node_settings=STORY_4_NODE)
    for number in range(200):
        head.write(f"inputs/{number}", f"{number}\n")
    ledger = Ledger(lab, head, work='[ "$(cat inputs/* | wc -l)" = 200 ] || exit\nsleep "1.${job#*.}"')
    began, waves = time.monotonic(), 3 * rounds
    for kind, slots in KINDS.items():
        count = waves * size * len(slots)
        ledger.submit(STORY_4_JOBS.format(*kind) + f"transfer_input_files = inputs\nqueue {count}")
    jobs = waves * size * 12

    chance, faults = random.Random(seed), Faults(head, ledger)
    plan = [fault for _ in range(rounds) for fault in chance.sample(Faults.ALL, len(Faults.ALL))]
    for step, fault in enumerate(plan):
        until(lambda: len(ledger.nodes("started")) > step * jobs // (len(plan) + 2))
        latest = list(ledger.nodes("started").values())[-1][-1]
        undo = fault(faults, next(node for node in nodes if node.name == latest))
        until(lambda: len(ledger.nodes("started")) > (step + 0.9) * jobs // (len(plan) + 2))
        undo()

    until(lambda: len(ledger.nodes("started")) == jobs)
    results = ledger.finish()
    assert len(results) == jobs
    assert head.history("ExitCode") == ["0"] * jobs
    given_up = [node for starts in ledger.nodes("started").values() for node in starts[:-1]]
    assert set(given_up) <= faults.may_rerun
    print(f"\nfigure: {jobs} jobs on {len(set(results.values()))} agents, through {len(plan)} faults, in "
          f"{time.monotonic() - began:.0f} s: none lost or doubled; {len(given_up)} ran again after a reboot")
