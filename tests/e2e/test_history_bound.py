"""MAX_HISTORY_JOBS."""

import contextlib
import sqlite3

from conftest import until


def finish(pool, jobs):
    number = pool.submit(f"executable = /bin/true\nqueue {jobs}\n")
    pool.run("roost", "wait", number)


def remembered(pool):
    return sorted(set(map(int, pool.history("ClusterId"))))


def test_the_oldest_sets_are_forgotten_and_their_numbers_are_not_given_again(pool):
    for _ in range(4):
        finish(pool, 2)
    pool.configure("MAX_HISTORY_JOBS = 5\n")
    pool.run("roost", "reconfigure")
    until(lambda: remembered(pool) == [3, 4])
    pool.run("roost", "stop")
    finish(pool, 6)
    assert remembered(pool) == [5]


def test_a_set_that_a_held_job_depends_on_is_kept_for_it(pool):
    pool.configure("MAX_HISTORY_JOBS = 1\n")
    finish(pool, 1)
    pool.submit('executable = /bin/true\n+RoostAfter = "1"\nhold = true\nqueue\n')
    finish(pool, 1)
    finish(pool, 1)
    assert remembered(pool) == [1, 4]
    pool.run("roost", "stop")
    pool.run("condor_release", 2)
    pool.run("roost", "wait", 2)
    assert pool.history("ClusterId", "ExitCode") == ["2 0"]


def test_more_sets_than_a_page_holds_are_all_listed_and_found(pool):
    finish(pool, 1)
    pool.run("roost", "stop")
    # Copies of that set, since to submit so many would take long. In a message, the last id counts.
    with contextlib.closing(sqlite3.connect(pool.home / "state/queue.db")) as store, store:
        owner, info = store.execute("SELECT owner, info FROM sets").fetchone()
        for number in range(2, 10_003):
            store.execute("INSERT INTO sets VALUES(?, ?, 1, 0, 1, ?)",
                          [number, owner, info + bytes([8, number & 127 | 128, number >> 7])])
    listed = pool.run("roost", "history", "--sets", "--all").stdout.splitlines()[1:]
    assert sorted(line.split()[0] for line in listed) == sorted(f"{number}.0" for number in range(1, 10_003))
    assert "nothing to cancel" in pool.run("roost", "cancel", *range(1, 10_003), status=None).stderr
