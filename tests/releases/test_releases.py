"""What each release has stored must open whole, and what it has offered to programs must still be there.

A release's folder is written once, by `record`. A job is made from its submission each time that it is
needed, so a change to the macros, the rules or the defaults would show here too, in jobs that are long
queued.
"""

import contextlib
import difflib
import lzma
import re
import sqlite3
from pathlib import Path

import frozen
import messages
import pytest
from conftest import ROOT, Pool, pool  # noqa: F401

# flake8: noqa: F811
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/store.sql"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def test_this_version_has_been_recorded(pool):
    assert pool.run("roost", "--version").stdout.split()[1] in [release.name for release in RELEASES]


def test_each_release_has_raised_the_revision_that_nodes_speak():
    assert f" revision = {len(RELEASES)};" in (ROOT / "src/protocol/revision.h").read_text()


@each_release
def test_every_field_of_a_message_keeps_its_number_and_type(release):
    then = set((release / "fields.txt").read_text().splitlines())
    assert then and sorted(then - messages.fields()) == []


@each_release
def test_its_store_comes_to_have_the_tables_of_a_new_one(pool, release, tmp_path_factory):
    def schema(of):
        of.run("condor_q")
        of.run("roost", "stop")
        with contextlib.closing(sqlite3.connect(of.home / "state/queue.db")) as store:
            return {" ".join(sql.split()) for sql, in store.execute("SELECT sql FROM sqlite_master") if sql}

    frozen.end_run(release, pool, frozen.thaw(release, pool))
    with contextlib.closing(Pool(tmp_path_factory.mktemp("new"))) as new:
        assert schema(pool) == schema(new)


@each_release
def test_its_settings_draw_no_warning_and_its_live_run_is_taken_over(pool, release):
    record = frozen.thaw(release, pool)
    listed = pool.run("condor_q", frozen.LIVE, "-af", "JobStatus", "NumJobStarts")
    assert (listed.stdout, listed.stderr) == ("2 1\n", "")
    frozen.end_run(release, pool, record)
    assert pool.history(frozen.LIVE, "ExitCode", "NumJobStarts") == ["7 1"]


@each_release
def test_scripts_read_what_they_read(pool, release):
    """An ad may gain attributes. Nothing else may change."""
    frozen.end_run(release, pool, frozen.thaw(release, pool))
    then, now = (release / "outputs.txt").read_text(), frozen.outputs(pool)
    changes = list(difflib.unified_diff(then.splitlines(), now.splitlines(), n=0, lineterm=""))[2:]
    assert [line for line in changes if line[0] == "-" or (line[0] == "+" and " = " not in line)] == []


@each_release
def test_every_name_is_still_there(pool, release):
    record = frozen.thaw(release, pool)
    names = frozen.names(pool)
    frozen.end_run(release, pool, record)
    assert sorted(set((release / "names.txt").read_text().splitlines()) - names) == []


@each_release
def test_its_backup_is_restored_with_every_job(pool, release):
    (pool.dir / "pool.bak").write_bytes(lzma.decompress((release / "pool.bak.xz").read_bytes()))
    pool.run("roost", "restore", "pool.bak")
    then = re.findall(r'^GlobalJobId = "(.*)"', (release / "outputs.txt").read_text(), re.M)
    assert then and sorted(pool.queue("GlobalJobId") + pool.history("GlobalJobId")) == sorted(then)


@pytest.mark.parametrize("is_checkpointed", [True, False])
def test_the_store_of_a_later_release_is_refused_untouched(pool, is_checkpointed):
    pool.submit("executable = /bin/true\nhold = true\nqueue")
    pool.run("roost", "stop")
    state = pool.home / "state"
    store = sqlite3.connect(state / "queue.db")
    store.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = 1000")
    files = {path: path.read_bytes() for path in state.glob("queue.db*")}  # As a crash would leave them.
    store.close()
    if is_checkpointed:
        files = {path: path.read_bytes() for path in state.glob("queue.db*")}
    for path, content in files.items():
        path.write_bytes(content)

    assert "Use the newer roost" in pool.run("condor_q", status=1).stderr
    assert {path: path.read_bytes() for path in state.glob("queue.db*")} == files
