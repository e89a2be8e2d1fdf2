"""Who may do what with Torque's commands."""

from conftest import until


def test_jobs_are_their_owners_to_change_and_their_variables_are_private(machine):
    alice, bob, root = machine.alice, machine.bob, machine.root
    job = alice.run("qsub", "-h", "-v", "TOKEN=s3cr3t", "-t", "1", stdin="id -un").stdout.strip()
    alice.run("qalter", "-v", "MORE=s3cr3t", job)
    assert "TOKEN" not in bob.run("qstat", "-f", "-t").stdout
    assert "MORE" not in bob.run("qstat", "-f", "-t").stdout + bob.run("condor_q", "-all", "-long").stdout
    for command in ("qdel", "qhold", "qrls", "qalter -N x", "qmove q", "qsig", "qrerun"):
        assert "Unauthorized Request" in bob.run(*command.split(), job, status=159).stderr
    bob.run("qdel", "ALL")
    assert "-P" in root.run("qsub", "-P", "alice", status=2).stderr

    root.run("qhold", "-h", "o", job)
    for command in (["qrls", "-h", "o"], ["qalter", "-h", "n"]):
        alice.run(*command, job, status=159)
    alice.run("qrls", job)
    assert alice.queue("JobStatus") == ["5"]
    root.run("qrls", "-h", "o", job)
    assert until(lambda: alice.read("STDIN.o1-1")) == "alice\n"
