"""Whoever joins a shared machine to a personal pool lends it to that one user."""

from conftest import blind_to_other_tests, until

from .lab import PORT


def test_a_node_of_a_personal_pool_acts_for_nobody_else_whatever_the_controller_says(lab):
    desk, server = lab.machine("desk"), lab.machine("server")
    alice, bob = desk.alice, desk.bob
    for user in (alice, bob):
        settings = blind_to_other_tests(f"NUM_CPUS = 0\nLISTEN = {desk.box.address}:{PORT}")
        user.env["ROOST_HOME"] = str(user.write("pool/roost.conf", settings).parent)
    server.root.run(*lab.invitation(by=alice))
    assert alice.run("roost", "run", "--wait", "--", "id", "-un").stdout == "alice\n"

    # With the pool's key, its controller can come back as another user's.
    alice.run("roost", "backup", "pool.bak")
    alice.run("roost", "stop")
    bob.write("pool.bak", (alice.dir / "pool.bak").read_bytes())
    bob.run("roost", "restore", "pool.bak")
    job = bob.submit("executable = /bin/true\nqueue")
    until(lambda: "alice's personal pool" in bob.run("roost", "nodes").stdout)
    assert bob.history(job, "ExitCode") == []

    server.root.run("roost", "leave")
    assert server.bob.run("roost", "run", "--wait", "--", "id", "-un").stdout == "bob\n"
