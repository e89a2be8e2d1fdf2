"""Submissions that this release cannot make jobs of. tests/releases has the stores of earlier ones."""

import contextlib
import sqlite3

from conftest import until


def store_of(pool):
    return contextlib.closing(sqlite3.connect(pool.home / "state/queue.db", isolation_level=None))


def test_jobs_that_can_no_longer_be_made_are_held_and_the_pool_goes_on(pool):
    pool.configure("NUM_CPUS = 1\nMEMORY = 1024\n")
    pool.submit_script("await go", "queue 1000")
    until(lambda: pool.events("1.0") == "000 001")
    pool.submit_script("true", "queue 2")
    pool.run("condor_qedit", "2.0", "Note", '"edited"')
    pool.run("roost", "stop")
    with store_of(pool) as store:
        submission, = store.execute("SELECT submission FROM submissions WHERE id = 1").fetchone()
        assert submission.startswith(b"\x08\x01")  # maker_version
        store.execute("UPDATE submissions SET submission = ? WHERE id = 1", [b"\x08\x63" + submission[2:]])
        jobs, = store.execute("SELECT stretch FROM queue WHERE set_id = 2 AND first = 0").fetchone()
        store.execute("UPDATE queue SET stretch = ? WHERE set_id = 2 AND first = 0",
                      [jobs.replace(b'"edited"', b'"edited(')])

    until(lambda: pool.queue("1.999", "2.0", "JobStatus") == ["5", "5"])
    of_set, of_edit = pool.queue("1.999", "2.0", "HoldReason")
    assert "another version of roost" in of_set and "its edit of Note cannot be read" in of_edit
    for command in (["queue", "--jobs"], ["show", "1.0"], ["why", "1.1"], ["status"]):
        pool.run("roost", *command)
    pool.write("go", "")
    pool.run("condor_qedit", "2.0", "Note", '"mended"')
    pool.run("condor_release", "2.0")
    pool.run("roost", "wait", 2)
    assert pool.history("1.0", "ExitCode") == ["0"]
    pool.run("condor_rm", 1)
    assert pool.queue("ClusterId") == []
