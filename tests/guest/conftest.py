"""The `guest` fixture: the installed packages, a running system pool with an empty queue, and its users."""

import signal
import socket
from pathlib import Path

import pytest

from .machine import Guest, system


@pytest.fixture(scope="session")
def booted():
    if socket.gethostname() != "guest" or not Path("/run/guest/command").exists():
        pytest.skip("these tests change the machine, so they run only in a guest: use tests/guest/run")
    Guest.prepare()


@pytest.fixture
def bare_guest(booted):
    """The machine as the last test left it, which need not have the packages."""
    guest = Guest()
    guest.allow(minutes=12)
    yield guest
    signal.alarm(0)
    guest.give_up()


@pytest.fixture
def guest(bare_guest):
    bare_guest.reset()
    return bare_guest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """The guest is gone by the time that anybody reads a failure, so its journal goes with the report."""
    report = (yield).get_result()
    if report.failed and "booted" in item.fixturenames:
        journal = system("journalctl", "--no-pager", "--unit=roost*", "--lines=40", status=None)
        report.sections.append(("journal", journal))
