"""`roost web` on other addresses than a free port of loopback, and under Prometheus's own lint."""

import shutil

import pytest
from cards import Cards
from conftest import until
from dashboard import Dashboard
from sandbox import CACHE, sandbox  # noqa: F401

PROMTOOL = shutil.which("promtool") or shutil.which(CACHE / "roost/promtool/usr/bin/promtool")
OWN_ADDRESS = "192.0.2.7"


def listeners(pool):
    return [line.split()[3] for line in pool.run("ss", "-Hltn").stdout.splitlines()]


def test_it_listens_on_loopback_unless_told_otherwise(sandbox):  # noqa: F811
    sandbox.run("ip", "address", "add", OWN_ADDRESS, "dev", "lo")
    with Dashboard(sandbox, port=None) as web:
        assert listeners(sandbox) == ["127.0.0.1:8642"] and web.call("/").status == 200
        with Dashboard(sandbox, port=None) as second:
            assert second.port == 8643 and second.call("/").status == 200
    assert web.errors == "" and "8642 is in use" in second.errors

    name = sandbox.run("uname", "-n").stdout.strip()
    for address, listed in {"0.0.0.0": "0.0.0.0:8642", "::": "*:8642"}.items():
        with Dashboard(sandbox, "--listen", address, port=None) as web:
            assert listeners(sandbox) == [listed]
            statuses = [web.call("/", headers={"Host": host}, through=OWN_ADDRESS).status
                        for host in (f"{OWN_ADDRESS}:8642", name, "192.0.2.8", "evil.example")]
            assert statuses == [200, 200, 403, 403]
        assert "nothing is encrypted" in web.errors
    assert "no address of this" in sandbox.run("roost", "web", "--listen", "192.0.2.8", status=1).stderr


@pytest.mark.skipif(not PROMTOOL, reason="promtool is missing; scripts/fetch-promtool gets it")
def test_promtool_finds_nothing_to_mend(sandbox):  # noqa: F811
    Cards(sandbox).add(model='Odd "card" \\ 1')
    sandbox.submit_script("./on-card $$ 4000 90; await go", "request_gpus = 1\nqueue 2")
    with Dashboard(sandbox) as web:
        for wanted in ("roost_user_used_gpus", "roost_gpu_load_ratio", "roost_user_wait_seconds_total"):
            until(lambda: any(name.startswith(wanted) for name in web.metrics()))
        verdict = sandbox.run(PROMTOOL, "check", "metrics", stdin=web.call("/metrics").data.decode())
        assert verdict.stdout + verdict.stderr == ""
        card, = web.items("/nodes")[0]["cards"]
        assert (card["model"], card["jobs"][0]["id"]) == ('Odd "card" \\ 1', "1.0")
