"""A lab that comes from Torque: one nodes file on the controller, and nothing set on the nodes."""

from cards import Cards
from conftest import until

SCRIPT = """#!/bin/sh
echo "$ROOST_NODE $CUDA_VISIBLE_DEVICES" >"{job}.tmp" && mv "{job}.tmp" "{job}"
until [ -e "{job}.go" ]; do sleep 0.05; done
"""
NO_CARD = "10000"


class Job:
    """It runs until it is told to end."""

    def __init__(self, lab, *flags, **env):
        self.head, self.file = lab.head, lab.shared / f"job{len(lab.head.started)}"
        reply = self.head.run("qsub", "-o", "/dev/null", "-e", "/dev/null", *flags, env=env,
                              stdin=SCRIPT.format(job=self.file)).stdout
        self.number = reply.strip().partition(".")[0]

    def place(self):
        """Its node and its cards, once it runs."""
        until(self.file.exists)
        return self.file.read_text().split()

    def why(self):
        assert self.head.queue(self.number, "JobStatus") == ["1"]
        return self.head.run("roost", "why", self.number).stdout

    def end(self):
        self.file.with_suffix(".go").touch()


def controller(lab, nodes, settings=""):
    head = lab.controller(f"NUM_CPUS = 0\nNODES_FILE = nodes\n{settings}")
    (head.home / "nodes").write_text(nodes)
    return head


def states(host):
    return dict(map(str.split, host.run("pbsnodes", "-l", "all").stdout.splitlines()))


def test_story_5d_a_nodes_file_two_queues_and_scripts_that_ask_for_gpu(lab):
    head = controller(lab, "cpu1.lab np=3\ngpu1 np=4 gpu\ngpu2 np=8 gpus=1\n",
                      "QUEUE_cpu = max_gpus=0\nQUEUE_gpu = properties=gpu")
    cpu1, gpu1 = lab.node("cpu1"), lab.host("gpu1")
    driver = Cards(gpu1)
    cards = {driver.add(), driver.add()}
    gpu1.run(*lab.invitation())
    until(lambda: states(cpu1) == {"cpu1": "free", "gpu1": "free", "gpu2": "down"})

    wide = Job(lab, "-l", "nodes=1:ppn=4:gpu")
    assert wide.place() in [["gpu1", card] for card in cards]
    assert states(head)["gpu1"] == "job-exclusive"
    wide.end()
    first, second, third = Job(lab, "-q", "gpu"), Job(lab, "-l", "nodes=1:gpu"), Job(lab, "-q", "gpu")
    assert {first.place()[1], second.place()[1]} == cards
    assert "GPU" in third.why()
    plain = [Job(lab, "-q", "cpu").place() for _ in range(4)]
    assert plain == [["cpu1", NO_CARD]] * 3 + [["gpu1", NO_CARD]]
    assert "queue" in head.run("qsub", "-q", "cpu", "-l", "nodes=1:gpu", stdin="true", status=1).stderr

    # It was set offline by the name on its line, and joins by its full one.
    head.run("pbsnodes", "-o", "-N", "burn-in", "gpu2")
    lab.host("gpu2.lab", beside=cpu1).run(*lab.invitation())
    until(lambda: "gpu2.lab" in lab.names_up())
    head.run("roost", "stop")
    until(lambda: head.run("pbsnodes", "-ln").stdout.split() == ["gpu2.lab", "offline", "burn-in"])
    head.run("pbsnodes", "-c", "gpu2")
    assert third.place() == ["gpu2.lab", "0"]

    # Without its line a node is its own self again, even one that is away.
    gpu1.run("roost", "stop")
    (head.home / "nodes").write_text("cpu1\n")
    head.run("roost", "stop")
    assert "np = 2\n" in head.run("pbsnodes", "gpu1").stdout
    assert states(head)["gpu1"].startswith("down")


def test_story_5e_resources_of_their_own_in_every_dialect(lab):
    head = controller(lab, "n1 np=8 licences=2\nn2 np=8 bigmem\n", "QUEUE_few = total_licences=1")
    lab.node("n1")
    lab.node("n2", "MACHINE_RESOURCE_scopes = north")

    def grid_engine(*flags):
        return Job(lab, "-terse", *flags, SGE_ROOT="/")

    holders = [Job(lab, "-q", "few", "-l", "licences=1"), grid_engine("-l", "licences=1")]
    assert [job.place()[0] for job in holders] == ["n1", "n1"]
    capped, waiting = Job(lab, "-q", "few", "-l", "licences=1"), grid_engine("-l", "licences=1")
    assert "queue few" in capped.why() and "licences" in waiting.why()
    assert "gres=licences:0," in head.run("pbsnodes", "n1").stdout
    head.run("qdel", capped.number)
    holders[1].end()
    assert waiting.place()[0] == "n1"

    others = [Job(lab, "-l", "nodes=1:bigmem"), grid_engine("-l", "bigmem"), Job(lab, "-l", "scopes=1")]
    assert [job.place()[0] for job in others] == ["n2"] * 3
    assert "scopes" in grid_engine("-l", "scopes=1").why()
