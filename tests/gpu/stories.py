"""The GPU stories, for real cards. scripts/check-gpu runs this in a folder that holds `use_card`.

It needs nothing but Python itself, since a machine with cards may not be ours to install things on.
"""

import contextlib
import os
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path

PATIENCE = 120
SYSTEM_POOL = Path("/var/lib/roost/system-pool")
RUNNING, HELD = "2", "5"


class Skipped(Exception):
    pass


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {PATIENCE} s for {what}"
        time.sleep(0.2)
    return result


class Card:
    PROPERTIES = ("Id", "DeviceUuid", "GlobalMemoryMb", "DeviceName")

    def __init__(self, line):
        self.id, uuid, memory, self.model = line.split("|")
        self.uuid, self.is_slice = uuid.replace("MIG-", ""), uuid.startswith("MIG-")
        self.memory_mib = int(memory)
        self.demand = f'require_gpus = Id == "{self.id}"\n'
        self.whole = self.demand + "request_GPUs = 1"


class Lab:
    def __init__(self, folder, is_personal):
        self.folder, self.is_personal, self.jobs = folder, is_personal, []
        self.env = {name: value for name, value in os.environ.items() if name != "ROOST_HOME"}
        if is_personal:
            programs = Path(os.environ.get("ROOST_BIN", "build/release/bin")).resolve()
            self.env.update(ROOST_HOME=str(folder / "home"), PATH=f"{programs}:{os.environ['PATH']}")
            (folder / "home").mkdir()
            (folder / "home/roost.conf").write_text("NUM_CPUS = 8\nGPU_IDLE_TIME = 10s\n")
        self.cards = []

    def find_cards(self):
        names = set(re.findall(r"GPUs_\w+", self.run("condor_status", "-af:r", "AvailableGPUs")))
        for name in sorted(names):
            fields = ', "|", '.join(f"{name}.{each}" for each in Card.PROPERTIES)
            found = self.run("condor_status", "-af", f"strcat({fields})").splitlines()
            self.cards += [Card(line) for line in found if "|" in line][:1]

    def run(self, *argv):
        done = subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{' '.join(argv)} failed: {done.stdout}{done.stderr}"
        return done.stdout

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    def submit(self, command, lines=""):
        (self.folder / "job.sub").write_text(
            f"shell = {command}\ngetenv = LD_LIBRARY_PATH\noutput = $(Cluster).out\nerror = $(Cluster).err\n"
            f"log = $(Cluster).log\n{lines}\nqueue\n")
        self.jobs.append(self.run("condor_submit", "-terse", "job.sub").split(".")[0])
        return self.jobs[-1]

    def occupy(self, manner, mib, lines, before=""):
        """Returns a job that is on its card, and stays there until it is finished."""
        job = self.submit(f"{before} ./use_card {manner} {mib} $(Cluster).go", lines)
        self.await_ready(job)
        return job

    def await_ready(self, name):
        until(lambda: self.read(f"{name}.out") or self.read(f"{name}.err"), f"{name} to start")
        assert self.read(f"{name}.out") == "ready\n", self.read(f"{name}.err")

    def finish(self, job):
        """Returns what it printed."""
        (self.folder / f"{job}.go").touch()
        self.run("condor_wait", "-wait", str(PATIENCE), f"{job}.log")
        return self.read(f"{job}.out")

    def value(self, job, attribute):
        queued = self.run("condor_q", job, "-af", attribute)
        return (queued or self.run("condor_history", job, "-af", attribute)).strip()

    def notes(self, job):
        return re.findall(r"^008 .*", self.read(f"{job}.log"), re.M)

    def clear(self):
        """Ends the jobs of a story, and no others."""
        while self.jobs:
            job = self.jobs.pop()
            if self.run("condor_q", job, "-af", "JobStatus"):
                with contextlib.suppress(AssertionError):
                    self.run("condor_rm", job)
                self.finish(job)


def story_a_job_gets_the_very_card_that_was_booked(lab):
    for card in lab.cards:
        assert lab.finish(lab.submit("./use_card", card.whole)).split() == [card.uuid]


def story_the_indices_name_that_card_too(lab):
    whole = [card for card in lab.cards if not card.is_slice]
    if not whole:
        raise Skipped("slices have no indices")
    for card in whole:
        job = lab.submit("CUDA_VISIBLE_DEVICES=$ROOST_GPU_INDICES ./use_card", card.whole)
        assert lab.finish(job).split() == [card.uuid]


def story_a_job_with_no_request_sees_no_card(lab):
    job = lab.submit("./use_card")
    assert lab.finish(job) == "" and lab.read(f"{job}.err")


def story_a_hard_coded_card_is_hidden_or_reported(lab):
    job = lab.submit("CUDA_VISIBLE_DEVICES=0 ./use_card idle 64 $(Cluster).go")
    until(lambda: lab.read(f"{job}.out") or lab.read(f"{job}.err"), "the job to start")
    if lab.read(f"{job}.out"):
        until(lambda: lab.notes(job), "a note about the wrong card")
        return "reported: there is no device filter"
    card = lab.cards[-1]
    job = lab.submit("env -u CUDA_VISIBLE_DEVICES ./use_card", card.whole)
    assert lab.finish(job).split() == [card.uuid]
    return "hidden by the device filter"


def story_a_card_is_handed_on_empty(lab):
    card = lab.cards[0]
    most, lines = card.memory_mib * 6 // 10, card.whole
    first = lab.occupy("idle", most, lines)
    second = lab.submit(f"./use_card idle {most} $(Cluster).go", lines)
    lab.run("condor_rm", first)
    lab.await_ready(second)


def story_the_job_that_overruns_its_share_is_held_and_not_its_neighbour(lab):
    card = lab.cards[0]
    neighbour = lab.occupy("busy", 64, card.demand + "request_GPUs = 0.5")
    share = card.memory_mib // 5
    greedy = lab.submit(f"./use_card idle {share * 3 // 2} $(Cluster).go",
                        card.demand + f"request_gpu_memory = {share}")
    until(lambda: lab.value(greedy, "JobStatus") == HELD, "the hold")
    assert lab.value(greedy, "HoldReasonCode") == "34"
    assert "request_gpu_memory" in lab.value(greedy, "HoldReason")
    assert lab.value(neighbour, "JobStatus") == RUNNING


def story_gpu_time_and_peak_memory_are_recorded(lab):
    card = lab.cards[0]
    job = lab.occupy("busy", 512, card.whole)
    until(lambda: lab.value(job, "GPUsMemoryUsage >= 512") == "true", "the peak")
    if not card.is_slice:
        until(lambda: lab.value(job, "GPUsUsage > 0.3") == "true", "the load")
    assert f"{job}.0" in lab.run("roost", "gpus")
    lab.finish(job)
    return f"{lab.value(job, 'GPUsMemoryUsage')} MiB for 512 allocated, load {lab.value(job, 'GPUsUsage')}"


def story_the_owner_hears_of_an_idle_card(lab):
    if not lab.is_personal or lab.cards[0].is_slice:
        raise Skipped("it needs a whole card, and a pool of its own to shorten GPU_IDLE_TIME")
    job = lab.occupy("idle", 64, lab.cards[0].whole)
    assert "no work" in until(lambda: lab.notes(job), "a note")[0]


def story_a_card_in_use_by_hand_goes_to_no_job(lab):
    card = lab.cards[0]
    name = f"{'MIG' if card.is_slice else 'GPU'}-{card.uuid}"
    with open(lab.folder / "hand.out", "w") as out, open(lab.folder / "hand.err", "w") as err:
        outsider = subprocess.Popen(["./use_card", "busy", str(card.memory_mib // 2), "hand.go"], stdout=out,
                                    stderr=err, cwd=lab.folder, env={**lab.env, "CUDA_VISIBLE_DEVICES": name})
    try:
        lab.await_ready("hand")
        until(lambda: "use_card" in lab.run("roost", "gpus"), "`roost gpus` to name the process")
        job = lab.submit("./use_card", card.whole)
        until(lambda: "use_card" in lab.run("roost", "why", job), "`roost why` to name it")
        assert lab.value(job, "NumJobStarts") == "0" and outsider.poll() is None
    finally:
        outsider.kill()
        outsider.wait()
    assert lab.finish(job).split() == [card.uuid]


def passes(story, lab):
    title = story.__name__[len("story_"):].replace("_", " ")
    try:
        verdict, remark = "ok", story(lab)
    except Skipped as reason:
        verdict, remark = "skipped", reason
    except AssertionError as error:
        verdict, remark = "FAILED", str(error) or traceback.extract_tb(error.__traceback__)[-1].line
    finally:
        lab.clear()
    print(f"{verdict:8}{title}" + (f" ({remark})" if remark else ""), flush=True)
    return verdict != "FAILED"


def main(folder, *words):
    lab = Lab(Path(folder), "--personal" in words or not SYSTEM_POOL.exists())
    words = [word for word in words if word != "--personal"] or [""]
    stories = [story for name, story in globals().items()
               if name.startswith("story_") and any(word in name for word in words)]
    if not stories:
        sys.exit("No story has such a word in its name.")
    try:
        lab.find_cards()
        if not lab.cards:
            sys.exit("CUDA sees a card, but the pool has none that is free and known to the driver.")
        print("On", "a personal pool" if lab.is_personal else "the system pool", "with:")
        for card in lab.cards:
            print(f"  {card.id}  {card.model}, {card.memory_mib} MiB")
        return 0 if all([passes(story, lab) for story in stories]) else 1
    finally:
        if lab.is_personal:
            lab.run("roost", "stop")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
