"""What `roost gpus`, `status`, `why`, `show` and `doctor` say of cards and of outside processes."""

import getpass
import json
import re
import subprocess

import pytest
from cards import DRIVER_NOT_LOADED, VERSION_MISMATCH, Cards
from conftest import until
from test_roost_commands import Terminal

USER = getpass.getuser()
MIB = 1 << 20
SIZE = "NUM_CPUS = 256\nMEMORY = 100000000\n"  # Above any machine's, so that real outsiders cost nothing.
AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
def cards(pool):
    pool.configure(SIZE)
    return Cards(pool)


@pytest.fixture
def outsider(pool):
    """A process of ours that is no job. Its arguments would upset a shell and a terminal."""
    process = pool.start("sh", "-c", "read line", "it's", "$(id)\x1b[2J\n", stdin=subprocess.PIPE)
    yield process
    process.communicate("\n")


def roost(pool, *words, **options):
    return pool.run("roost", *words, **options).stdout


def facts(pool, *words, **options):
    return json.loads(roost(pool, *words, "--json", **options))


def gpus(pool):
    return facts(pool, "gpus")["machines"][0]["gpus"]


def run_on_card(pool, use, *flags):
    return roost(pool, "run", *flags, "sh", "-c", f"./on-card $$ {use}; {AWAIT_GO}").strip()


def test_without_cards_it_says_so(pool, cards):
    assert "has no GPUs" in roost(pool, "gpus")
    assert gpus(pool) == []


def test_declared_cards_are_listed_with_their_shares(pool):
    pool.configure(SIZE + "MACHINE_RESOURCE_GPUs = left, right\n")
    roost(pool, "run", "--gpus", "0.25", "--each", "600", "601", "--", "sleep")
    text = roost(pool, "gpus")
    assert re.search(r"^left +declared +0\.5 +shared\nright +declared +- +free$", text, re.M)
    assert re.search(rf"^left +{USER} +job 1\.1 +0\.25 .* sleep 601$", text, re.M)
    assert re.search(r"gpus +0\.5 +1 +2 .*left: job 1\.0 \(0\.25\) \+ job 1\.1 \(0\.25\), right: free",
                     roost(pool, "status"))
    assert facts(pool, "show", "1.0")["requests"]["gpus"] == 0.25
    assert "left, a share of 0.25" in roost(pool, "show", "1.0")

    roost(pool, "run", "--gpus", "1", "sleep", "600")
    roost(pool, "run", "--gpus", "0.75", "sleep", "600")
    assert "it needs 0.75 of a GPU, and the machine has 0.5 free on one card" in roost(pool, "why", "3")


@pytest.mark.parametrize("flags, said", [
    ("--gpus 1.5", "a whole number, or a share of one card"),
    ("--gpus -1", "a whole number, or a share of one card"),
    ("--gpus nan", "a whole number, or a share of one card"),
    ("--gpus 8G", "--gpu-memory"),
    ("--gpu-memory 8", "a unit too"),
    ("--gpus 0.5 --gpu-memory 8G", "a whole number of cards"),
    ("--resource gpu_memory=5", "with --gpu-memory"),
    ("--memory atuo", "`auto` or a size"),
])
def test_a_request_that_makes_no_sense_is_refused(pool, flags, said):
    assert said in pool.run("roost", "run", *flags.split(), "true", status=1).stderr


def test_each_card_has_its_memory_load_jobs_and_outsiders(pool, cards, outsider):
    first, second = cards.add(model="Odd\x1b[2J card"), cards.add(memory=81920, model="NVIDIA A100")
    cards.add_slice(cards.add(), 0)
    cards.put(outsider.pid, second, memory=8192, load=40)
    job = run_on_card(pool, "3072 90", "--gpu-memory", "6G")
    until(lambda: [each["load"] for each in gpus(pool)[0]["jobs"]] == [0.9])

    text = roost(pool, "gpus")
    assert re.search(r"^0 +Odd\\x1b\[2J card +90% +3(\.\d)?G +6G +24G +shared$", text, re.M)
    assert re.search(r"^1 +NVIDIA A100 +40% +8(\.\d)?G +- +80G +taken outside the queue$", text, re.M)
    assert re.search(r"^2:0 +NVIDIA A100 MIG .* free$", text, re.M)
    assert re.search(rf"^0 +{USER} +job {job} +90% +3G +6G ", text, re.M)
    assert re.search(rf"^1 +{USER} +pid {outsider.pid} +40% +8G +outside .* sh$", text, re.M)
    narrow = Terminal(pool, "gpus", columns=60, env={"NO_COLOR": "1"}).finish()
    assert max(map(len, narrow.splitlines())) <= 60

    found = gpus(pool)
    assert [(card["id"], card["state"]) for card in found[:2]] == [(first, "shared"), (second, "taken")]
    assert found[0]["jobs"][0]["booked_memory"] == 6144 * MIB
    assert found[1]["outsiders"][0]["pid"] == outsider.pid
    assert facts(pool, "status")["machines"][0]["resources"]["gpus"]["free"] == 1
    assert re.search(r"running .* 6G +sh", roost(pool, "queue", job))

    until(lambda: facts(pool, "show", job)["usage"]["gpu_seconds"] > 0)
    text = roost(pool, "show", job)
    assert "a share of 6G" in text and "of GPU time, 3G of GPU memory at most" in text
    assert "request_gpu_memory = 4G" in roost(pool, "report", job)


def test_why_names_the_process_that_took_the_card_just_before_the_submit(pool, cards, outsider):
    card = cards.add()
    roost(pool, "status")
    cards.put(outsider.pid, card, memory=8192, load=90)
    roost(pool, "run", "--gpus", "1", "true")
    words = f"outside the queue, {USER}'s sh (pid {outsider.pid}) uses 8G on GPU 0"
    for command in (["roost", "why"], ["roost", "queue"], ["condor_q", "-analyze", "1.0"]):
        assert words in pool.run(*command).stdout
    found = facts(pool, "why")
    assert found["obstacle"]["kind"] == "outside_use" and found["outsiders"][0]["pid"] == outsider.pid


def test_status_gives_the_owner_a_line_that_runs_the_same_words(pool, cards, outsider):
    pool.configure(SIZE + "OUTSIDER_GRACE = 1\n")
    cards.put(outsider.pid, cards.add(), memory=8192, load=90)
    listed = until(lambda: re.search(rf"sh \(pid {outsider.pid}\), for .*8G on GPU 0\n +Next time: (.*)",
                                     roost(pool, "status")))
    assert listed[1].startswith("roost run --cpus 1 --memory auto --gpus 1 -- ") and "\x1b" not in listed[1]
    assert "use 0 CPUs" not in listed.string
    pool.run("bash", "-c", listed[1])
    assert facts(pool, "show")["argv"][1:] == outsider.args[1:]


@pytest.mark.parametrize("line, said", [
    ("request_gpu_memory = 30G", "no card with 30G of memory"),
    ("gpus_minimum_capability = 9.0", "no card that meets its gpus_minimum_capability"),
    ("require_gpus = Capability > 9", "no card that meets Capability > 9"),
])
def test_a_demand_that_no_card_meets_is_told_at_its_line(pool, cards, line, said):
    cards.add()
    pool.write("job.sub", f"executable = /bin/true\nrequest_GPUs = 1\n{line}\nqueue\n")
    warning = pool.run("roost", "submit", "job.sub").stderr
    assert warning.startswith("job.sub:3: warning") and said in warning
    assert said in roost(pool, "why") and said in roost(pool, "queue")


def test_trouble_with_the_driver_is_told_everywhere(pool, cards):
    cards.add()
    found = facts(pool, "doctor", status=None)
    assert "through NVML" in found["detected"]["gpus"]["finding"]
    assert "NVIDIA RTX A5000, 24G" in found["detected"]["gpus"]["finding"]
    assert found["limits"]["gpus"]["enforced_by"] == "none" and "gpus" not in found["health"]

    cards.break_driver()
    trouble = until(lambda: facts(pool, "gpus")["machines"][0]["gpu_trouble"])
    assert trouble in pool.run("roost", "run", "--gpus", "1", "true").stderr
    for command in ("gpus", "status", "why", "queue"):
        assert trouble in roost(pool, command)
    check = facts(pool, "doctor", status=1)["health"]["gpus"]
    assert trouble in check["finding"] and "reboot" in check["fix"]
    assert pool.run("roost", "run", "true").stderr == ""


@pytest.mark.parametrize("status", [DRIVER_NOT_LOADED, VERSION_MISMATCH])
def test_a_driver_that_is_broken_from_the_start_is_a_fault_unless_no_cards_are_declared(pool, cards, status):
    cards.add()
    cards.break_driver(status)
    said = pool.run("roost", "run", "--gpus", "1", "true").stderr
    assert "the NVIDIA driver fails" in said and "ask for less" not in said
    assert "the NVIDIA driver fails" in roost(pool, "gpus")
    assert "MACHINE_RESOURCE_GPUs = 0" in facts(pool, "doctor", status=1)["health"]["gpus"]["fix"]

    pool.configure(SIZE + "MACHINE_RESOURCE_GPUs = 0\n")
    roost(pool, "reconfigure")
    until(lambda: "has no GPUs" in roost(pool, "gpus"))


def test_a_card_that_never_returns_can_be_dropped(pool, cards):
    both = [cards.add(), cards.add()]
    roost(pool, "run", "--gpus", "2", "sleep", "600")
    until(lambda: [card["state"] for card in gpus(pool)] == ["booked", "booked"])
    cards.vanish(both[1])
    until(lambda: [card["state"] for card in gpus(pool)] == ["booked", "gone"])
    assert "roost reconfigure" in facts(pool, "doctor", status=1)["health"]["gpus"]["fix"]
    assert f"dropped GPU 1 ({both[1]})" in pool.run("roost", "reconfigure").stderr
    until(lambda: facts(pool, "gpus")["machines"][0]["gpu_trouble"] is None)


@pytest.mark.parametrize("declared, said", [("0", "jobs get none"), ("0, 2", "there is no card 2")])
def test_a_declaration_that_misses_the_real_cards_draws_a_warning(pool, cards, declared, said):
    cards.add()
    cards.add()
    pool.configure(SIZE + f"MACHINE_RESOURCE_GPUs = {declared}\n")
    assert said in pool.run("roost", "reconfigure").stderr


def test_sizes_that_would_read_alike_are_exact(pool, cards):
    cards.add(memory=24564)
    roost(pool, "run", "--gpu-memory", "8G", "--range", "601..603", "sleep")
    until(lambda: len(gpus(pool)[0]["jobs"]) == 2)
    text = roost(pool, "why", "1.2")
    assert "it needs 8192M of GPU memory" in text and "ask for 8180M of GPU memory" in text
    assert roost(pool, "why", roost(pool, "run", "--gpus", "0.5", "true").strip()).endswith("GPUs 0.333\n")
    assert "the largest has 24564M" in pool.run("roost", "run", "--gpu-memory", "24G", "true").stderr


def test_a_report_keeps_a_request_in_memory_as_one(pool, cards):
    cards.add(memory=10240)
    cards.add(memory=20480)
    roost(pool, "run", "--gpu-memory", "8G", "--range", "601..603", "sleep")
    until(lambda: len(pool.queue("JobStatus")) == pool.queue("JobStatus").count("2"))
    found = until(lambda: (found := facts(pool, "report"))["resources"]["time"]["measured"] == 3 and found)
    assert found["flags"][-2:] == ["--gpus 1", "--gpu-memory 8G"] and found["is_provisional"]
    assert not any("did not all ask" in note for note in found["notes"])


@pytest.mark.parametrize("lines, said", [
    ("request_gpu_memory = 8", "did you mean `8G`?"),
    ("request_GPUs = 1\nrequire_gpus = Capabilty > 8", "did you mean `Capability`?"),
    ("request_GPUs = 1\nrequire_gpus = A100", 'regexp("A100", DeviceName)'),
    ("request_memory = 2G\nretry_request_memory = 1G, 4G", "1G is never tried"),
    ("retry_request_memory = 1G, 500T", "no machine has 500T"),
])
def test_a_likely_slip_draws_a_warning(pool, cards, lines, said):
    cards.add()
    pool.write("job.sub", f"executable = /bin/true\n{lines}\nqueue\n")
    assert said in pool.run("roost", "submit", "job.sub").stderr


def test_the_owner_hears_of_an_idle_card_and_of_the_wrong_one(pool, cards):
    pool.configure(SIZE + "GPU_IDLE_TIME = 1\n")
    cards.add()
    job = run_on_card(pool, f"1000 50 {cards.add()}", "--gpus", "1")
    until(lambda: [each["is_idle"] for each in gpus(pool)[0]["jobs"]] == [True] and gpus(pool)[1]["jobs"])
    assert gpus(pool)[1]["jobs"][0]["is_on_wrong_card"]
    assert gpus(pool)[1]["state"] == "taken" and "1: taken" in roost(pool, "status")
    words = "it used the wrong card, GPU 1, which it has not booked, and its GPU has been idle for"
    for command in (["queue"], ["queue", job], ["show", job], ["why", job], ["gpus"]):
        assert words in roost(pool, *command)
    assert words in facts(pool, "show", job)["warning"]

    waiting = pool.start("roost", "wait")
    assert words in waiting.stderr.readline()
    pool.write("go", "")
    assert words not in waiting.communicate()[1] and waiting.returncode == 0


def test_a_job_that_passed_its_share_is_released_with_the_command_given(pool, cards):
    cards.add()
    job = run_on_card(pool, "3000 50", "--gpu-memory", "1G")
    until(lambda: gpus(pool) and facts(pool, "show", job)["state"] == "held")
    found = facts(pool, "why", job)
    assert "out of GPU memory" in found["sentence"] and not facts(pool, "show", job)["out_of_memory"]
    assert "lack of GPU memory" in roost(pool, "report")
    assert "the most is 24G" in pool.run("roost", "release", "--gpu-memory", "25G", job, status=1).stderr

    pool.write("go", "")
    pool.run(*found["advice"]["command"].split())
    roost(pool, "wait", job)
    assert facts(pool, "show", job)["requests"]["gpu_memory"] > 3000 * MIB
