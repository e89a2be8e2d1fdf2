"""A store that is damaged, and a disk that cannot sync."""

import contextlib
import sqlite3
import subprocess

import pytest
from conftest import pool, process_state, until  # noqa: F401

# flake8: noqa: F811
PAGE = 4096


def with_sql(statement):
    def damage(store):
        with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as database:
            database.execute(statement)
    return damage


def overwrite(path, offset, size):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\x55" * size)


def overwrite_table(store, table="queue"):
    with contextlib.closing(sqlite3.connect(store)) as database:
        page, = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()
    overwrite(store, (page - 1) * PAGE, PAGE)


DAMAGE = {
    "emptied": lambda store: store.write_bytes(b""),
    "cut short": lambda store: store.write_bytes(store.read_bytes()[:3 * PAGE]),
    "header": lambda store: overwrite(store, 0, 100),
    "page": overwrite_table,
    "row": with_sql("UPDATE queue SET stretch = x'ffffff'"),
    "missing set": with_sql("DELETE FROM sets"),
    "missing jobs": with_sql("DELETE FROM queue"),
    "log": lambda store: store.with_name("queue.db-wal").write_bytes(b"\x55" * PAGE),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_store_is_kept_and_reported_until_a_backup_takes_its_place(pool, damage):
    pool.submit_script("echo $$ >>runs; await go")
    job = int(until(lambda: pool.read("runs")))
    pool.run("roost", "backup", "copy")
    pool.run("roost", "stop")
    store = pool.home / "state/queue.db"
    DAMAGE[damage](store)
    damaged = store.read_bytes()

    for command in ["condor_q"], ["condor_submit", "job.sub"], ["roost", "queue"], ["roost", "doctor"]:
        done = pool.run(*command, status=1)
        assert f"{store}.damaged" in done.stdout + done.stderr
    assert store.with_name("queue.db.damaged").read_bytes() == damaged and not store.exists()
    assert process_state(job)

    pool.run("roost", "restore", "copy")
    pool.write("go", "")
    pool.wait()
    assert pool.read("runs") == f"{job}\n"


def test_damage_that_a_commit_meets_ends_the_pool_and_a_person_may_start_afresh(pool):
    pool.run("roost", "run", "--wait", "true")
    pool.run("roost", "stop")
    overwrite_table(pool.home / "state/queue.db", "history")
    assert "damaged" in pool.run("condor_history", status=1).stderr
    assert "damaged" in pool.run("roost", "run", "--wait", "true", status=1).stderr
    until(lambda: not pool.processes("roostd"))
    assert "queue.db.damaged" in pool.run("condor_q", status=1).stderr
    for path in pool.home.glob("state/queue.db.damaged*"):
        path.rename(pool.dir / path.name)
    pool.run("roost", "run", "--wait", "true")


def test_the_first_job_of_an_empty_store_is_not_taken_for_a_run_of_the_last(pool):
    pool.run("roost", "run", "--", "sh", "-c", "touch began; exec sleep 1000")
    until((pool.dir / "began").exists)
    pool.kill("roostd")
    for path in pool.home.glob("state/queue.db*"):
        path.unlink()
    pool.run("roost", "run", "--wait", "touch", "ran")
    assert (pool.dir / "ran").exists()


def test_a_submit_whose_sync_fails_is_not_acknowledged_and_does_not_start(pool):
    subprocess.run(["g++", "-shared", "-fPIC", "-o", pool.dir / "fail.so", "-xc", "-"], text=True, check=True,
                   input=f"""#include <errno.h>
        #include <unistd.h>
        int fdatasync(int fd) {{ errno = EIO; return access("{pool.dir}/broken", F_OK) ? 0 : -1; }}""")
    pool.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    pool.run("roost", "run", "--wait", "true", env={"LD_PRELOAD": str(pool.dir / "fail.so")})
    pool.write("job.sub", "executable = /bin/touch\narguments = ran\nqueue\n")
    # Whichever commit is the first to fail, the submit either is told so or comes to a new daemon.
    pool.write("broken", "")
    done = pool.run("condor_submit", "job.sub", status=None, env={"LD_PRELOAD": str(pool.dir / "fail.so")})
    assert done.returncode == 1 and "I/O error" in done.stderr and not (pool.dir / "ran").exists()
