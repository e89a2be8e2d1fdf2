"""How the daemon starts and stops, and whom it serves."""

import os
import shutil
import socket
import sqlite3
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BIN, Pool, process_state, until

NOBODY = dict(user=65534, group=65534, extra_groups=[])
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a command as another user")


def test_twenty_commands_at_once_start_one_daemon(pool):
    commands = [pool.start("roost", "run", "--", "true") for _ in range(20)]
    ids = [command.communicate()[0].strip() for command in commands]
    assert len(set(ids)) == 20 and all(command.returncode == 0 for command in commands)
    assert len(pool.processes("roostd")) == 1
    assert (pool.home / "roostd.log").read_text().count("started") == 1


def test_the_pool_opens_no_network_socket(pool):
    pool.submit_script("await go")
    local = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
    sockets = [target for pid in pool.processes() for fd in Path(f"/proc/{pid}/fd").iterdir()
               if (target := os.path.realpath(fd)) and "socket:" in target]
    assert sockets and all(target.split("[")[1].rstrip("]") in local for target in sockets)


def test_stop_ends_the_daemons_and_the_next_command_collects_what_ran_meanwhile(pool):
    pool.submit_script("touch started; await go; exit 7")
    until((pool.dir / "started").exists)
    pool.run("roost", "stop")
    assert pool.processes() == pool.processes("roost-run")
    pool.write("go", "")
    until(lambda: not pool.processes())
    assert pool.history("ExitCode") == ["7"]
    assert pool.events("1.0") == "000 001 006 005"


def test_a_broken_configuration_is_shown_and_an_odd_one_only_warned_of(pool):
    pool.configure("NUM_CPUS = many\n")
    assert "roost.conf:1" in pool.run("condor_q", status=1).stderr
    pool.configure("NUM_CPU = 3\n")
    assert "NUM_CPUS" in pool.run("condor_q").stderr


def test_the_daemon_reads_only_its_own_configuration(pool):
    other = {"CONDOR_CONFIG": str(pool.write("condor_config", "NUM_CPUS = 77\n")), "_CONDOR_NUM_CPUS": "78"}
    assert pool.run("condor_status", "-af", "Cpus", env=other).stdout == "4\n"


def test_a_home_may_have_a_long_and_odd_path(tmp_path):
    folder = tmp_path / ("a long name's " * 12)
    folder.mkdir()
    pool = Pool(folder)
    try:
        assert pool.run("roost", "run", "--wait", "--", "echo", "hello").stdout == "hello\n"
    finally:
        pool.close()


def test_the_daemons_leave_when_their_home_is_deleted(pool):
    pool.run("condor_q")
    pids = pool.processes()
    pool.run("rm", "-rf", pool.home)  # The daemon may remove its store's log first.
    until(lambda: not any(map(process_state, pids)))


def test_a_daemon_whose_socket_is_cleaned_away_makes_room_for_another(pool):
    pool.submit_script("await go")
    for name in ("keeper.sock", "roostd.sock"):
        (pool.home / "local" / name).unlink()
    pool.write("go", "")
    pool.run("roost", "wait", 1)


@pytest.mark.parametrize("frame", [b"\xff" * 64, struct.pack("<I", 3) + b"\xff\xff\xff"])
def test_nonsense_on_the_socket_ends_only_that_connection(pool, frame, monkeypatch):
    pool.run("condor_q")
    daemon = pool.processes("roostd")
    monkeypatch.chdir(pool.home / "local")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("roostd.sock")
        connection.sendall(frame)
        assert connection.recv(1) == b""
    pool.run("condor_q")
    assert pool.processes("roostd") == daemon


def test_runs_of_another_host_are_not_taken_for_dead(pool):
    pool.submit_script("touch started; await go")
    until((pool.dir / "started").exists)
    pool.run("roost", "stop")
    store = sqlite3.connect(pool.home / "state/queue.db")
    with store:
        store.execute("UPDATE pool SET host = 'elsewhere'")
    store.close()
    assert "running on elsewhere" in pool.run("condor_q", status=1).stderr


@pytest.fixture
def public_pool():
    """A pool whose folders and programs anyone can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pool = Pool(folder)
        shutil.copytree(BIN, folder / "bin", symlinks=True)
        pool.env["PATH"] = f"{folder}/bin:/usr/bin:/bin"
        for path in (folder, pool.home, pool.dir, pool.reports):
            path.chmod(0o777)
        yield pool
        pool.run("roost", "stop", status=None, **NOBODY)
        pool.close()


@as_root
def test_an_ordinary_user_has_a_pool_that_does_not_serve_root(public_pool):
    assert public_pool.run("roost", "run", "--wait", "--", "id", "-u", **NOBODY).stdout == "65534\n"
    assert "another user's" in public_pool.run("roost", "run", "--", "true", status=1).stderr


@as_root
def test_roots_pool_serves_nobody_else_even_with_its_socket_laid_open(public_pool):
    pool = public_pool
    pool.run("condor_q")
    pool.run("roost", "run", "--", "true", status=1, **NOBODY)
    for path in (pool.home / "local", pool.home / "local/roostd.sock"):
        path.chmod(0o777)
    knock = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('roostd.sock'); print(s.recv(99))"
    said = subprocess.check_output(["/usr/bin/python3", "-c", knock], cwd=pool.home / "local", **NOBODY)
    assert b"serves only the user who started it" in said
    assert pool.history("ClusterId") == []
