"""A user's sessions with Parsl. The arguments are the dialect and the story."""

import os
import sys
from pathlib import Path

import parsl
from parsl.app.errors import BashExitFailure
from parsl.executors import HighThroughputExecutor
from parsl.executors.errors import BadStateException
from parsl.jobs.states import JobState
from parsl.launchers import SimpleLauncher
from parsl.providers import CondorProvider, GridEngineProvider, TorqueProvider
from patience import raises, until

HERE = Path.cwd()
PROVIDERS = {"htcondor": CondorProvider, "torque": TorqueProvider, "gridengine": GridEngineProvider}
PROVIDER = PROVIDERS[sys.argv[1]]


def configure(worker_init, **options):
    provider = PROVIDER(launcher=SimpleLauncher(), worker_init=worker_init)
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    return parsl.Config(executors=[executor], usage_tracking=0, **options)


@parsl.python_app
def square(number):
    return number * number


@parsl.bash_app
def fail():
    return "exit 5"


def apps():
    """A block starts and runs apps, and is cancelled when Parsl ends."""
    with parsl.load(configure(f"export PATH={Path(sys.executable).parent}:$PATH")):
        assert square(square(3)).result() == 81
        assert raises(BashExitFailure, fail().result).exitcode == 5


def broken_block():
    """Parsl learns from its own polling that a block ended before any worker called."""
    with parsl.load(configure("exit 9", strategy_period=1)):
        raises(BadStateException, square(2).result)


def polling():
    """Parsl asks for states once a minute, so this asks its provider directly. The pool has one core."""
    provider = PROVIDER(launcher=SimpleLauncher())
    provider.script_dir = str(HERE / "scripts")
    os.mkdir(provider.script_dir)

    def submit(gate, status):
        return provider.submit(f"until [ -e {HERE / gate} ]; do sleep 0.05; done; exit {status}", 1)

    def states():
        return [status.state for status in provider.status(jobs)]

    waits, runs, ended = JobState.PENDING, JobState.RUNNING, JobState.COMPLETED
    jobs = [submit("first", 0), submit("second", 3), submit("never", 0), submit("never", 0)]
    until(lambda: states() == [runs, waits, waits, waits])
    assert provider.cancel([jobs[3]]) == [True]
    Path("first").touch()
    until(lambda: states()[:3] == [ended, runs, waits])
    Path("second").touch()
    until(lambda: states()[:3] == [ended, ended, runs])
    assert provider.cancel([jobs[2]]) == [True]
    until(lambda: all(status.terminal for status in provider.status(jobs)))
    if PROVIDER is CondorProvider:
        assert provider.cancel(jobs[:2]) == [True, True]  # Its jobs have leave_in_queue.


if __name__ == "__main__":
    globals()[sys.argv[2]]()
