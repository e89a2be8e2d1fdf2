"""`roost backup` and `roost restore`."""

import hashlib

from conftest import until

from .lab import PORT
from .links import encode
from .stand_in import ENROL, MAY_PASS, StandIn
from .test_joining import nodes
from .test_submit_hosts import WHOLE_LIFE, life_of, submit_held

NOTE_AND_WAIT = 'echo "$1 $ROOST_NODE" >> starts; await go'


def starts(lab):
    path = lab.shared / "starts"
    return sorted(path.read_text().splitlines()) if path.exists() else []


def submit_jobs(host, count):
    return host.submit_script(NOTE_AND_WAIT, f"arguments = $(Cluster).$(Process)\nqueue {count}")


def test_a_live_pool_moves_and_its_old_controller_becomes_a_node(lab):
    head, n1 = lab.cluster(1, "MAX_JOBS_PER_OWNER = 77")
    heir = lab.host("heir", "NUM_CPUS = 0")
    head.dir = heir.dir = lab.shared
    submit_jobs(head, 6)
    until(lambda: len(starts(lab)) == 4)
    waiting = head.start("condor_wait", "job.log")

    head.run("roost", "backup", "pool.bak", "--move-to", f"{heir.box.address}:{PORT}")
    assert (lab.shared / "pool.bak").stat().st_mode & 0o777 == 0o600
    head.kill("roostd")
    assert "has moved" in head.run("roost", "run", "--", "true", status=1).stderr
    heir.run("roost", "restore", "pool.bak")
    until(lambda: {name: node["state"] for name, node in nodes(heir).items()}
          == {"heir": "up", "head": "up", "n1": "up"})
    assert heir.run("condor_config_val", "MAX_JOBS_PER_OWNER").stdout == "77\n"

    head.write("go", "")
    assert waiting.wait() == 0
    assert [start.split()[0] for start in starts(lab)] == [f"1.{job}" for job in range(6)]
    assert {life_of(head, f"1.{job}") for job in range(6)} == {WHOLE_LIFE}
    assert submit_held(head) == 2

    head.run("roost", "leave")
    assert head.queue("ClusterId") == []


def test_a_node_becomes_the_controller_and_keeps_its_jobs(lab):
    head, n1, n2 = lab.cluster(2, "NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = 10m")
    n1.dir = head.dir = lab.shared
    submit_jobs(n1, 4)
    until(lambda: len(starts(lab)) == 4)
    head.run("roost", "backup", "pool.bak")
    assert "two controllers" in n1.run("roost", "restore", "pool.bak", status=1).stderr
    head.run("roost", "backup", "pool.bak", "--move-to", f"{n1.box.address}:{PORT}")
    n1.run("roost", "restore", "pool.bak")
    until(lambda: nodes(n1)["n2"]["state"] == "up")

    lease = n1.home / "state/lease"
    before = lease.read_bytes()
    until(lambda: lease.read_bytes() != before)
    n1.write("go", "")
    n1.wait()
    assert len(starts(lab)) == 4
    assert {life_of(n1, f"1.{job}") for job in range(4)} == {WHOLE_LIFE}


def test_a_move_is_undone_by_restoring_in_place(lab):
    head, n1 = lab.cluster(1)
    head.dir = lab.shared
    submit_jobs(head, 2)
    until(lambda: len(starts(lab)) == 2)
    invitation, n2 = lab.invitation("--nodes", "2"), StandIn(head, "n2")
    assert n2.enrol(invitation) == ""
    head.run("roost", "backup", "pool.bak", "--move-to", f"192.0.2.250:{PORT}")

    # Meanwhile nobody joins, a certificate is still renewed, and no refusal looks like a removal.
    assert "has moved" in StandIn(head, "n3").enrol(invitation)
    assert n2.refusal({ENROL: encode({2: n2.name, 3: n2.key})}, shows_certificate=False) == ""
    pipe, opened = n2.knock({ENROL: encode({2: n2.name, 3: b"another key"})}, shows_certificate=False)
    pipe.close()
    assert MAY_PASS in opened

    assert "The move is undone" in head.run("roost", "restore", "pool.bak").stdout
    head.write("go", "")
    head.wait()
    assert starts(lab) == ["1.0 n1", "1.1 n1"]


def test_what_ran_on_after_a_backup_never_runs_twice_at_once(lab):
    head, n1 = lab.cluster(1)
    heir = lab.host("heir", f"LISTEN = *:{PORT}")
    head.dir = heir.dir = lab.shared
    submit_jobs(head, 1)
    until(lambda: starts(lab) == ["1.0 n1"])
    alone = "exec 9> lock; flock -n 9 || touch overlap; " + NOTE_AND_WAIT
    head.submit_script(alone, "arguments = 2.0\nhold = true\nqueue")
    head.run("roost", "nodes", "drain", "n1")
    head.run("condor_release", "2")
    head.run("roost", "backup", "pool.bak")
    head.run("roost", "nodes", "resume", "n1")
    until(lambda: "2.0 n1" in starts(lab))
    lost = submit_held(head)
    head.box.reboot()

    assert "roost join" in heir.run("roost", "restore", "pool.bak").stdout
    heir.run("roost", "run", "--wait", "--", "true")  # New jobs need not wait.
    assert int(heir.history("ClusterId")[0]) > lost
    assert heir.queue("JobStatus") == ["2", "1"]

    n1.run("roost", "join", f"{heir.box.address}:{PORT}")
    until(lambda: "2.0 heir" in starts(lab))
    heir.write("go", "")
    heir.run("roost", "wait", "1", "2")
    assert starts(lab) == ["1.0 n1", "2.0 heir", "2.0 n1"]
    assert not (lab.shared / "overlap").exists()


def test_jobs_wait_for_word_of_an_old_controller_that_ran_jobs_itself(lab):
    head, heir = lab.controller(), lab.host("heir", f"LISTEN = *:{PORT}")
    head.dir = heir.dir = lab.shared
    submit_jobs(head, 3)
    until(lambda: len(starts(lab)) == 2)
    head.run("roost", "backup", "pool.bak")
    head.box.reboot()

    assert "roost nodes dead head" in heir.run("roost", "restore", "pool.bak").stdout
    heir.run("roost", "run", "--wait", "--", "true")
    assert heir.queue("JobStatus") == ["2", "2", "1"]
    heir.write("go", "")
    heir.run("roost", "nodes", "dead", "head")
    heir.wait()
    assert [start for start in starts(lab) if "heir" in start] == [f"1.{job} heir" for job in range(3)]


def test_an_old_controller_that_comes_back_becomes_a_node_and_keeps_its_jobs(lab):
    head, heir = lab.controller(), lab.host("heir", f"NUM_CPUS = 0\nLISTEN = *:{PORT}")
    head.dir = heir.dir = lab.shared
    submit_jobs(head, 3)
    until(lambda: len(starts(lab)) == 2)
    head.run("roost", "backup", "pool.bak")
    head.run("roost", "stop")
    heir.run("roost", "restore", "pool.bak")

    invitation = lab.invitation(by=heir)
    assert "jobs" in head.run(*invitation, status=1).stderr
    head.run("roost", "backup", "unused.bak", "--move-to", invitation[2])
    head.run(*invitation)
    heir.write("go", "")
    heir.wait()
    assert starts(lab) == [f"1.{job} head" for job in range(3)]


def test_a_restore_that_is_refused_loses_nothing(lab):
    head, other = lab.controller(), lab.host("other")
    head.dir = other.dir = lab.shared
    submit_held(head)
    head.run("roost", "backup", "pool.bak")
    until(lambda: not list((head.home / "state").glob("backup*")))
    whole = (lab.shared / "pool.bak").read_bytes()
    other.run("roost", "run", "--wait", "--", "true")
    other.run("roost", "stop")

    def state():
        return {path: hashlib.sha256(path.read_bytes()).digest()
                for path in [other.home / "roost.conf", *(other.home / "state").glob("queue.db*")]}

    before, middle = state(), len(whole) // 2
    for content, reason in [
        (b"", "not a file that"),
        (b"a shopping list" * 100, "not a file that"),
        (whole[:middle], "damaged"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:], "damaged"),
        (whole[:60] + (1000).to_bytes(4, "big") + whole[64:], "Upgrade"),
    ]:
        other.write("bad.bak", content)
        assert reason in other.run("roost", "restore", "bad.bak", status=1).stderr
    assert state() == before

    submit_held(other, 3)
    assert "jobs" in other.run("roost", "restore", "pool.bak", status=1).stderr
    other.run("roost", "stop")
    assert "jobs" in other.run("roostd", "--restore", "pool.bak", status=1).stderr
    assert len(other.queue("ClusterId")) == 3


def test_a_backup_replaces_a_store_that_is_damaged(lab):
    head = lab.controller()
    submit_held(head, 3)
    head.run("roost", "backup", "pool.bak")
    head.run("roost", "stop")
    (head.home / "state/queue.db").write_bytes(b"rubble" * 1000)
    head.run("roost", "restore", "pool.bak")
    assert (head.home / "state/queue.db.old").read_bytes().startswith(b"rubble")
    assert set(nodes(head)) == {"head"}
    head.run("condor_release", "1")
    head.wait()


def test_a_system_pool_is_backed_up_and_restored_by_root(lab):
    head, heir = lab.machine("head"), lab.machine("heir")
    head.configure(f"LISTEN = {head.box.address}:{PORT}\nADMIN_GROUP = lab")
    submit_held(head.bob)
    file = lab.shared / "pool.bak"
    assert "root" in head.alice.run("roost", "backup", file, status=1).stderr
    head.root.run("roost", "backup", file, "--move-to", f"{heir.box.address}:{PORT}")

    heir.stop("roostd")
    heir.root.run("roostd", "--system", "--restore", file)
    heir.start("roostd")
    until(lambda: nodes(heir.root)["head"]["state"] == "up")
    heir.alice.run("condor_rm", "1")
    head.bob.wait()


def test_a_backup_replaces_only_another_or_an_empty_file(lab):
    head = lab.controller()
    head.write("notes", "mine\n")
    assert "not a backup" in head.run("roost", "backup", "notes", status=1).stderr
    assert head.read("notes") == "mine\n"
    copy = head.write("copy", "")
    for _ in range(2):
        head.run("roost", "backup", "copy")
    assert copy.stat().st_size > 0
