"""HTCondor's own condor_wait, condor_userlog and JobEventLog read the logs that roost writes."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from cards import Cards
from conftest import pool, until  # noqa: F401
from sandbox import CACHE

HTCONDOR = Path(os.environ.get("ROOST_HTCONDOR") or CACHE / "roost/htcondor")
LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
PRINT_EVENTS = """
import json, htcondor2
print(json.dumps([dict(event) for event in htcondor2.JobEventLog("job.log").events(0)], default=str))
"""


class Readers:
    """Runs HTCondor's programs in the pool's working folder, cut off from every network."""

    def __init__(self, roost):
        self.roost = roost
        config = roost.write("condor_config", "CONDOR_HOST = 127.0.0.1\nNETWORK_INTERFACE = 127.0.0.1\n")
        self.env = {"CONDOR_CONFIG": str(config), "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

    def run(self, program, *arguments, status=0):
        command = [*LOOPBACK_ONLY, HTCONDOR / "bin" / program, *arguments]
        return self.roost.run(*command, env=self.env, status=status).stdout

    def events(self):
        """Every record, by its type. None may be passed over."""
        events = json.loads(self.run("python", "-c", PRINT_EVENTS))
        assert len(events) == self.roost.read("job.log").count("\n...\n")
        by_type = {}
        for event in events:
            by_type.setdefault(event["MyType"].removesuffix("Event"), []).append(event)
        return by_type


@pytest.fixture
def htcondor(request):
    if not (HTCONDOR / "bin/condor_wait").exists():
        pytest.skip(f"HTCondor is not in {HTCONDOR}; scripts/fetch-htcondor installs it with micromamba")
    probe = subprocess.run([*LOOPBACK_ONLY, "true"], capture_output=True, text=True)
    if probe.returncode != 0:
        pytest.skip(f"no network namespace to run HTCondor in: {probe.stderr.strip()}")
    return Readers(request.getfixturevalue("pool"))


def values(event, names):
    return [event.get(name) for name in names.split()]


def test_condor_wait_waits_for_every_job(htcondor):
    htcondor.roost.submit_script('[ "$1" != 0 ] || await go', "arguments = $(Process)\nqueue 50")
    assert "All jobs done." in htcondor.run("condor_wait", "job.log", "1.49")
    assert "Time expired." in htcondor.run("condor_wait", "-wait", "1", "job.log", status=1)
    htcondor.roost.write("go", "")
    assert "All jobs done." in htcondor.run("condor_wait", "job.log")
    assert len(htcondor.events()["JobTerminated"]) == 50


def test_an_exit_is_read_with_its_resources_and_bytes(htcondor):
    roost = htcondor.roost
    roost.configure("NUM_CPUS = 4\nMEMORY = 8192\nMACHINE_RESOURCE_GPUs = CUDA0, CUDA1\n")
    roost.submit_script("printf 12345 >result; exit 3", "should_transfer_files = YES\nrequest_cpus = 2\n"
                        "request_memory = 100\nrequest_gpus = 1\nsubmit_event_notes = my note\nqueue")
    htcondor.run("condor_wait", "job.log")
    events = htcondor.events()
    assert values(events["Submit"][0], "Cluster Proc LogNotes") == [1, 0, "my note"]
    assert events["Execute"][0]["SlotName"].startswith("slot1_")
    assert [event["Type"] for event in events["FileTransfer"]] == [2, 3, 5, 6]
    [ended] = events["JobTerminated"]
    assert values(ended, "TerminatedNormally ReturnValue SentBytes") == [True, 3, 5]
    assert values(ended, "RequestCpus Cpus Memory GPUs AssignedGPUs") == [2, 2, 100, 1, "CUDA0"]
    assert "1.0" in htcondor.run("condor_userlog", "job.log")


def test_a_share_of_a_card_and_a_note_are_read(htcondor):
    roost = htcondor.roost
    cards = Cards(roost)
    cards.add(), cards.add()
    roost.submit_script(f"for card in {' '.join(cards.added)}; do ./on-card $$ 700 50 $card; done; await go",
                        "request_gpus = 0.5\nqueue")
    until(lambda: "008" in roost.events("1.0"))
    roost.write("go", "")
    htcondor.run("condor_wait", "job.log")
    events = htcondor.events()
    assert "not booked" in events["Generic"][0]["Info"]
    assert values(events["JobTerminated"][0], "RequestGPUs GPUsMemoryUsage") == [0.5, 700]


def test_each_slot_of_a_parallel_job_is_read(htcondor):
    htcondor.roost.submit_script("true", "universe = parallel\nmachine_count = 3\n"
                                 '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
    htcondor.run("condor_wait", "job.log")
    events = htcondor.events()
    for kind in ("NodeExecute", "NodeTerminated"):
        assert sorted(event["Node"] for event in events[kind]) == [0, 1, 2]
    assert len(events["JobTerminated"]) == 1


def test_retries_and_signals_are_read(htcondor):
    htcondor.roost.submit_script("[ -e tried ] && kill -9 $$; touch tried; exit 3", "max_retries = 1\nqueue")
    htcondor.run("condor_wait", "job.log")
    events = htcondor.events()
    assert values(events["JobEvicted"][0], "TerminatedAndRequeued ReturnValue") == [True, 3]
    assert values(events["JobTerminated"][0], "TerminatedNormally TerminatedBySignal") == [False, 9]


def test_suspensions_holds_failed_starts_and_removals_are_read(htcondor):
    roost = htcondor.roost
    roost.submit_script("await never")
    until(lambda: "001" in roost.events("1.0"))
    for command, logged in ("condor_suspend", "010"), ("condor_continue", "011"), ("condor_hold", "012"):
        roost.run(command, "1.0")
        until(lambda: logged in roost.events("1.0"))
    (roost.dir / "script0.sh").unlink()
    roost.run("condor_release", "1.0")
    until(lambda: roost.events("1.0").count("012") == 2)
    roost.run("condor_rm", "1.0")
    htcondor.run("condor_wait", "job.log")

    events = htcondor.events()
    assert {"JobSuspended", "JobUnsuspended", "JobEvicted", "JobRelease", "RemoteError"} <= events.keys()
    codes = [values(event, "HoldReasonCode HoldReasonSubCode") for event in events["JobHeld"]]
    assert codes == [[1, 0], [6, 2]]
    assert events["JobAborted"][0]["Reason"].startswith("via condor_rm")
