"""What people see of outlets and allocations, and the manual's ways for agents to reach the pool."""

import json
import re

from campus import NO_CPUS, campus, on_slurm  # noqa: F401
from conftest import ROOT, until

AWAIT_GO = "until [ -e go ]; do sleep 0.05; done"


def answer(pool, *words):
    return json.loads(pool.run("roost", *words, "--json").stdout)


def said(pool, *words):
    return pool.run("roost", *words).stdout


@on_slurm
def test_every_view_has_the_allocation_and_its_cost(campus):  # noqa: F811
    pool = campus.inside()
    added = pool.overflow("--idle", "10m", "--submit-arg", "--comment=a b", "--", "-p", "main")
    assert re.search(r"added `LISTEN = \*:2\d{4}`", added.stderr) and "To close it" in added.stderr
    assert pool.outlet()["route"]["submit_arguments"] == ["--comment=a b", "-p", "main"]
    assert "already have an outlet" in pool.overflow(status=1).stderr

    pool.run("roost", "run", "--", "sh", "-c", AWAIT_GO)
    until(lambda: answer(pool, "show", "1.0")["state"] == "running")
    [job] = campus.running()
    [allocation] = answer(pool, "status")["overflow"][0]["allocations"]
    node = allocation["node"]
    assert (allocation["state"], allocation["cluster_job"]) == ("running", job)
    assert answer(pool, "show", "1.0")["allocation"] == allocation["id"]
    assert f"through campus, in that cluster's job {job}" in said(pool, "show", "1.0")
    for view in ["status"], ["overflow", "list", "campus"]:
        assert re.search(rf"^campus +slurm +open +1 +0 +2 .*\n\n.*\n{node} +running +{job} +pool +1/2 ",
                         said(pool, *view), re.M)
    assert "alice's allocation through campus" in said(pool, "status", node)
    assert re.search(rf"^{node} +up +overflow", said(pool, "nodes"), re.M)
    assert "campus (slurm): 1 allocation running" in said(pool, "top")
    assert answer(pool, "doctor")["health"]["overflow"]["verdict"] == "ok"
    assert "still have 1 allocation" in pool.run("roost", "stop").stderr

    assert [outlet["state"] for outlet in answer(pool, "overflow", "pause", "campus")] == ["paused"]
    assert "until the end of 1 running job" in said(pool, "overflow", "remove", "campus")
    assert pool.outlet()["state"] == "removing"
    pool.write("go", "")
    pool.run("roost", "wait")
    until(lambda: pool.outlet() is None)
    [row] = answer(pool, "usage")
    assert row["allocations"] == 1 and row["allocated_core_hours"] > row["overflow_core_hours"] > 0
    assert re.search(r"ALLOCATIONS.*\nalice +1 ", said(pool, "usage"))


@on_slurm
def test_the_manuals_tunnel_carries_an_agent_past_a_default_sshd(campus):  # noqa: F811
    """Only the tunnel's far end is open at 127.0.0.2, which stands for the login node as others see it."""
    pool = campus.outside(NO_CPUS)
    ssh = campus.ssh(pool)
    campus.run("sh", "-ec",
               "cd ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f id_ed25519; cat *.pub >>authorized_keys;"
               "echo localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub) >known_hosts")
    pool.route = ["--prefix", " ".join(ssh), "--listen", "127.0.0.1:9620", "--address", "127.0.0.2:29621"]
    pool.overflow()
    pool.run("roost", "run", "--", "echo", "through")
    until(campus.running)

    [line] = re.findall(r"`ssh (-tt -R .*)`", (ROOT / "docs/overflow.md").read_text())
    assert answer(pool, "show", "1.0")["state"] == "waiting"
    pool.start("sh", "-c", f"exec {' '.join(ssh[:-1])} {line}")
    pool.run("roost", "wait")
    assert said(pool, "logs", "1.0") == "through\n"
    assert answer(pool, "overflow", "remove", "--wait", "campus")["allocations_left"] == 0
    assert campus.jobs() == {}
