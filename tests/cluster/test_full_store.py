"""A cluster whose controller has a full disk."""

from conftest import until

from .test_joining import nodes


def test_nodes_keep_their_jobs_while_the_store_is_frozen(lab):
    head = lab.controller("NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = 20")
    state = head.home / "state"
    head.box.shell('mkdir "$1"; mount -t tmpfs -o size=16m,mode=700 tmpfs "$1"', state)
    n1 = lab.node("n1", "NUM_CPUS = 3")
    head.dir = n1.dir = lab.shared
    head.submit_script('touch "started$1"; trap \'touch stopped; exit\' TERM; await "go$1"; touch "ended$1"',
                       "arguments = $(Process)\nqueue 4")
    until(lambda: len(list(lab.shared.glob("started*"))) == 3)
    invitation = lab.invitation()

    head.box.shell('cat /dev/zero > "$1/filler" 2> /dev/null || true', state)
    until(lambda: "is full" in n1.run("roost", "run", "--", "true", status=None).stderr)
    assert "is full" in lab.host("n2").run(*invitation, status=1).stderr
    moving = head.run("roost", "backup", "pool.bak", "--move-to", f"{n1.box.address}:1", status=1)
    assert "no backup was made" in moving.stderr

    lease = n1.home / "state/lease"
    before = lease.read_bytes()
    until(lambda: lease.read_bytes() != before)
    assert nodes(head)["n1"]["state"] != "away"
    head.write("go0", "")
    until(lambda: (lab.shared / "ended0").exists())
    n1.run("condor_rm", "1.1")
    until(lambda: (lab.shared / "stopped").exists())

    head.box.shell('rm "$1/filler"', state)
    for job in (2, 3):
        head.write(f"go{job}", "")
    head.wait()
    ends = sorted(head.history("1", "ProcId", "NumJobStarts", "JobStatus"))
    assert ends == ["0 1 4", "1 1 3", "2 1 4", "3 1 4"]
