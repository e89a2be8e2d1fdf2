"""The device filter under a real kernel.

No driver stands behind the nodes, so opening one gives ENXIO, unless the filter has said EPERM first.
"""

import os
import stat
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from cards import Cards
from conftest import until

from .machine import system

DROP_IN = Path("/run/systemd/system/roost.service.d/cards.conf")
NVIDIA, CAPS = 195, 234
NODES = {"nvidia0": (NVIDIA, 0), "nvidia1": (NVIDIA, 1), "nvidiactl": (NVIDIA, 255), "modeset": (NVIDIA, 254),
         "cap12": (CAPS, 12), "cap13": (CAPS, 13), "cap21": (CAPS, 21), "cap22": (CAPS, 22),
         "other": (196, 0)}
COMMON = {"nvidiactl", "modeset", "other", "block"}
TRY_NODES = ('exec >out 2>&1; for node in /dev/made-up/*; do true <"$node"; done; '
             'echo "$CUDA_VISIBLE_DEVICES $ROOST_GPU_INDICES"')


@pytest.fixture
def cards(guest):
    """Two cards, whose minor numbers are 1 and 0. A test restarts the daemon once it has set them up."""
    folder = Path(tempfile.mkdtemp(dir="/run"))
    folder.chmod(0o755)
    made = Cards(SimpleNamespace(dir=folder, env={}))
    made.add(), made.add()
    DROP_IN.parent.mkdir(exist_ok=True)
    DROP_IN.write_text("[Service]\n" + "".join(f"Environment={key}={made.env[key]}\n" for key in made.env))
    guest.systemctl("daemon-reload")

    nodes = Path("/dev/made-up")
    if not nodes.exists():
        nodes.mkdir()
        for name, numbers in NODES.items():
            os.mknod(nodes / name, stat.S_IFCHR | 0o444, os.makedev(*numbers))
        os.mknod(nodes / "block", stat.S_IFBLK | 0o444, os.makedev(NVIDIA, 0))
    yield made
    DROP_IN.unlink()
    guest.systemctl("daemon-reload")


def reach(user, lines):
    """The nodes that a job could open, and the names that it was given for its cards."""
    user.write("out", "")
    job = user.submit_script(TRY_NODES, f"{lines}\nqueue")
    until(lambda: "005" in user.events(f"{job}.0"))
    *tries, names = user.read("out").splitlines()
    assert len(tries) == len(NODES) + 1
    return {line.split("/")[-1].split(":")[0] for line in tries if "not permitted" not in line}, names.split()


def test_a_job_can_open_its_own_card_and_no_other(guest, cards):
    guest.systemctl("restart", "roost")
    second = cards.added[1]
    reached, names = reach(guest.alice, f'request_gpus = 1\nrequire_gpus = Id == "{second}"')
    assert {"nvidia0", "nvidia1"} & reached == {"nvidia0"} and COMMON <= reached
    assert names == [second, "0"]
    assert not {"nvidia0", "nvidia1"} & reach(guest.bob, "")[0]


@pytest.mark.long
def test_declared_cards_are_filtered_where_they_are_tied_to_real_ones(guest, cards):
    guest.systemctl("restart", "roost")
    guest.configure("MACHINE_RESOURCE_GPUs = 0, 1")
    reached, names = reach(guest.alice, "request_gpu_memory = 1G")
    assert ({"nvidia0", "nvidia1"} & reached, names) == ({"nvidia1"}, [cards.added[0], "0"])
    guest.configure("MACHINE_RESOURCE_GPUs = left, middle, right")
    reached, names = reach(guest.alice, "request_gpus = 1")
    assert {"nvidia0", "nvidia1"} <= reached and names == ["left"]


@pytest.mark.long
def test_a_slice_comes_with_its_parent_and_its_own_capabilities(guest, cards, tmp_path):
    cards.add_slice(cards.added[1], 1)
    mine = cards.add_slice(cards.added[1], 2)
    (tmp_path / "devices").write_text(f"Character devices:\n{NVIDIA} nvidia\n{CAPS} nvidia-caps\n")
    (tmp_path / "driver/nvidia-caps").mkdir(parents=True)
    (tmp_path / "driver/nvidia-caps/mig-minors").write_text(
        "config 1\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\ngpu0/gi2/access 21\ngpu0/gi2/ci0/access 22\n")
    system("mount", "--bind", tmp_path / "devices", "/proc/devices")
    # The daemon has a /proc of its own.
    DROP_IN.write_text(DROP_IN.read_text() + f"BindReadOnlyPaths={tmp_path}/driver:/proc/driver\n")
    guest.systemctl("daemon-reload")
    try:
        guest.systemctl("restart", "roost")
        reached, names = reach(guest.alice, f'request_gpus = 1\nrequire_gpus = Id == "{mine}"')
        assert (reached, names) == (COMMON | {"nvidia0", "cap21", "cap22"}, [mine])
    finally:
        system("umount", "/proc/devices")


@pytest.mark.long
def test_a_job_does_not_run_if_its_filter_cannot_be_made(guest, cards):
    guest.systemctl("restart", "roost")
    system("mount", "--bind", "/dev/made-up/other", "/proc/devices")  # Which makes it unreadable.
    try:
        guest.alice.submit_script("touch ran", "request_gpus = 1\nqueue")
        until(lambda: "021" in guest.alice.events("1.0"))
        assert not (guest.alice.dir / "ran").exists()
    finally:
        system("umount", "/proc/devices")
