"""Finding, booking and watching cards, against the stand-in for NVIDIA's library."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from cards import Cards
from conftest import ROOT, process_state, until

TAKES_A_CARD = 'echo "$CUDA_VISIBLE_DEVICES" >card.$1; ./on-card $$ {}; touch began.$1; await go.$1'


@pytest.fixture
def cards(pool):
    return Cards(pool)


@pytest.fixture
def outsider(pool):
    process = pool.start("sleep", "1000")
    yield process
    process.kill()
    process.wait()


def machine(pool):
    return json.loads(pool.run("roost", "gpus", "--json").stdout)["machines"][0]


def of_cards(pool, key):
    return [card[key] for card in machine(pool)["gpus"]]


def submit(pool, name, lines="request_gpus = 1", use="2000 90"):
    return pool.submit_script(TAKES_A_CARD.format(use), f"arguments = {name}\n{lines}\nqueue")


def card_of(pool, name):
    until((pool.dir / f"began.{name}").exists)
    return pool.read(f"card.{name}").strip()


def waits_because(pool, job, words):
    until(lambda: words in " ".join(pool.run("roost", "why", job).stdout.split()))
    assert pool.queue(job, "JobStatus") == ["1"]


def test_our_declarations_agree_with_nvidias_header():
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    headers = list(cache.glob("roost/nvml/targets/*/include/nvml.h"))
    if not headers or not shutil.which("c++"):
        pytest.skip("it takes a compiler, and the nvml.h that scripts/fetch-nvml-header installs")
    compiled = subprocess.run(["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/src",
                               f"-I{headers[0].parent}", ROOT / "tests/nvml/check_types.cc"],
                              capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr


@pytest.mark.parametrize("old_driver", [False, True])
def test_cards_are_found_in_the_order_of_the_bus(pool, outsider, old_driver):
    cards = Cards(pool, old_driver)
    far, near = cards.add(81920, "Big", 9.0, bus=9), cards.add(11264, "Small", 7.5, bus=3)
    cards.add(forbidden=True)
    cards.put(outsider.pid, far, 100, graphics=True)
    found = [(card["id"], card["model"], card["total_memory"] >> 20, card["capability"],
              card["outside_memory"] >> 20, card["state"]) for card in machine(pool)["gpus"]]
    assert found == [(near, "Small", 11264, 7.5, 0, "free"), (far, "Big", 81920, 9.0, 100, "free")]


def test_slices_are_offered_and_never_their_parent(pool, cards):
    parent, whole = cards.add(40960), cards.add()
    slices = [cards.add_slice(parent, 1), cards.add_slice(parent, 4, memory=19968)]
    assert of_cards(pool, "id") == [*slices, whole]
    submit(pool, "a", "request_gpus = 1\nrequire_gpus = GlobalMemoryMb == 19968 && Capability == 8.6")
    assert card_of(pool, "a") == slices[1]
    assert until(lambda: of_cards(pool, "jobs")[1][0]["used_memory"]) == 2000 << 20


def test_a_job_gets_the_card_that_fits_among_mixed_ones(pool, cards):
    old, large = cards.add(11264, "Old", 6.1), cards.add(81920, "Large", 8.0)
    new = cards.add(16384, "New", 8.9)
    submit(pool, "a", "request_gpus = 1\ngpus_minimum_memory = 40G")
    submit(pool, "b", "request_gpus = 1\ngpus_minimum_capability = 8.5")
    second = submit(pool, "c", "request_gpus = 1\ngpus_minimum_capability = 8.5")
    submit(pool, "d", 'request_gpus = 1\nrequire_gpus = DeviceName == "Old"')
    assert [card_of(pool, name) for name in "abd"] == [large, new, old]
    assert pool.queue(second, "JobStatus") == ["1"]


def test_declared_cards_keep_their_ids_and_are_watched_where_they_are_real(pool, cards, outsider):
    first, second, _ = cards.add(), cards.add(), cards.add()
    pool.configure(f"NUM_CPUS = 4\nMACHINE_RESOURCE_GPUs = CUDA1, {first[:12]}, imagined\n")
    cards.put(outsider.pid, second, 9000)
    assert [(card["id"], card["uuid"], card["state"]) for card in machine(pool)["gpus"]] == [
        ("CUDA1", second, "taken"), (first[:12], first, "free"), ("imagined", None, "free")]


def test_declared_cards_are_booked_though_there_is_no_driver(pool, cards):
    cards.break_driver()
    pool.configure("NUM_CPUS = 4\nMACHINE_RESOURCE_GPUs = left\n")
    submit(pool, "a")
    assert card_of(pool, "a") == "left"


def test_a_card_whose_memory_is_unknown_can_still_be_had(pool, cards):
    card = cards.add(memory=0, hides_memory=True)
    submit(pool, "a", "request_gpu_memory = 1G")
    assert card_of(pool, "a") == card
    assert (of_cards(pool, "total_memory"), of_cards(pool, "booked")) == ([None], [1])


def test_story_1d_shares_fill_a_card_and_only_the_job_that_overruns_is_stopped(pool, cards):
    card = cards.add(memory=16384)
    modest = submit(pool, "a", "request_gpu_memory = 8G", use="7000 50")
    greedy = pool.submit_script(
        "echo $TF_FORCE_GPU_ALLOW_GROWTH >growth; await grow; ./on-card $$ 9000; await never",
        "request_gpus = 0.5\nqueue")
    third = submit(pool, "c", "request_gpu_memory = 4G")
    assert card_of(pool, "a") == card and until(lambda: pool.read("growth")) == "true\n"
    assert pool.queue(third, "JobStatus") == ["1"], "memory is free, but it is booked"

    pool.write("grow", "")
    assert card_of(pool, "c") == card
    assert re.fullmatch(r"5 34 .* Try request_gpu_memory = \d+M",
                        pool.queue(greedy, "JobStatus", "HoldReasonCode", "HoldReason")[0])
    assert pool.queue(modest, "JobStatus", "NumJobStarts") == ["2 1"]


def test_story_1f_no_job_starts_on_a_card_that_is_used_by_hand(pool, cards, outsider):
    taken, desktop = cards.add(), cards.add()
    cards.put(os.getpid(), desktop, 300, graphics=True)
    assert of_cards(pool, "state") == ["free", "free"]
    cards.put(outsider.pid, taken, 9000, load=95)
    until(lambda: of_cards(pool, "state") == ["taken", "free"])
    submit(pool, "a")
    second = submit(pool, "b")
    assert card_of(pool, "a") == desktop
    waits_because(pool, second, f"sleep (pid {outsider.pid})")
    outsider.kill()
    assert card_of(pool, "b") == taken


def test_a_card_is_handed_on_only_when_the_last_job_has_left_it(pool, cards):
    card = cards.add()
    first = pool.submit_script("echo $$ >pid; await go", "request_gpus = 1\nqueue")
    second = submit(pool, "b")
    pid = int(until(lambda: pool.read("pid")))
    cards.put(pid, card, 200, stays=True)
    until(lambda: of_cards(pool, "jobs")[0][0]["used_memory"])
    pool.write("go", "")
    until(lambda: pool.history(first, "JobStatus"))
    waits_because(pool, second, "are still on its GPU")
    cards.take_off(pid, card)
    assert card_of(pool, "b") == card


def test_short_jobs_take_turns_on_a_card(pool, cards):
    cards.add()
    pool.submit_script("mkdir busy && ./on-card $$ 3000 50 && rmdir busy", "request_gpus = 1\nqueue 20")
    pool.wait()
    assert pool.history("ExitCode") == ["0"] * 20


@pytest.mark.parametrize("fault, said", [
    ("vanish", "has vanished"), ("break_driver", "version mismatch"), ("hang", "does not answer"),
    ("crash", "has crashed")])
def test_trouble_pauses_gpu_starts_alone_and_passes_unaided(pool, cards, fault, said):
    both = {cards.add(), cards.add()}
    running = submit(pool, "a")
    [free] = both - {card_of(pool, "a")}
    cards.vanish(free) if fault == "vanish" else getattr(cards, fault)()
    until(lambda: said in (machine(pool)["gpu_trouble"] or ""))
    waits_because(pool, submit(pool, "b"), said)
    pool.run("roost", "run", "--wait", "--", "true")

    cards.come_back(free)
    cards.mend()
    assert card_of(pool, "b") == free
    assert pool.queue(running, "JobStatus", "NumJobStarts") == ["2 1"]


@pytest.mark.parametrize("how", [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.long)])
def test_a_watcher_that_dies_or_hangs_is_replaced(pool, cards, how):
    card = cards.add()
    assert of_cards(pool, "id") == [card]
    watchers = pool.processes("roost-watch")
    for pid in watchers:
        os.kill(pid, how)
    submit(pool, "a")
    assert card_of(pool, "a") == card
    until(lambda: not any(map(process_state, watchers)))


def test_cards_are_adopted_as_they_appear_and_given_up_on_request(pool, cards):
    first = cards.add()
    cards.break_driver()
    assert of_cards(pool, "id") == []
    cards.mend()
    until(lambda: of_cards(pool, "id") == [first])
    second = cards.add()
    part = cards.add_slice(second, 0)
    until(lambda: of_cards(pool, "id") == [first, part])

    cards.change(first, gone=True)
    until(lambda: first in (machine(pool)["gpu_trouble"] or ""))
    submit(pool, "a")
    pool.run("roost", "reconfigure")
    assert card_of(pool, "a") == part
    assert of_cards(pool, "id") == [part]


def test_jobs_on_cards_are_still_known_after_the_daemons_have_died(pool, cards):
    cards.add()
    submit(pool, "a", use="9000 90")
    card_of(pool, "a")
    pool.kill("roostd", "roost-keeper")
    card = until(lambda: [card for card in machine(pool)["gpus"] if card["used_memory"]])[0]
    assert (card["jobs"][0]["used_memory"], card["outsiders"]) == (9000 << 20, [])


def test_an_idle_pool_lets_go_of_the_driver(pool, cards):
    def has_it_open(pid):
        try:
            return "libnvidia-ml" in Path(f"/proc/{pid}/maps").read_text()
        except OSError:
            return False

    card = cards.add()
    assert of_cards(pool, "id") == [card]
    until(lambda: not any(map(has_it_open, pool.processes())))
