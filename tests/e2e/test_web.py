"""The server of `roost web`: its API, its metrics and its guards."""

import contextlib
import json
import re
import select
import socket
import subprocess

import pytest
from cards import Cards
from conftest import ROOT, until
from dags import Dag
from dashboard import Dashboard

SECRET = "s3cr3t"
AWAIT = "until [ -e go ]; do sleep 0.05; done"


@pytest.fixture
def web(pool):
    with Dashboard(pool) as dashboard:
        yield dashboard


def roost(pool, *words, **options):
    return json.loads(pool.run("roost", "--json", *words, **options).stdout)


def exchange(web, request):
    """All that comes back before the server closes the connection."""
    with web.connect() as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def test_the_api_shows_the_pool_the_queue_and_its_reasons_as_the_commands_do(pool, web):
    name = "<b>\"x\"</b> $(x) 日本"
    pool.run("roost", "run", "--cpus", 3, "--memory", "1G", "--time", "1h", "--name", name, "sh", "-c", AWAIT)
    pool.submit_script("true", "request_cpus = 2\nqueue 3")
    run, = until(lambda: web.items("/runs"))
    assert (run["id"], run["name"], run["time_limit_seconds"]) == ("1.0", name, 3600)
    assert run["booked"] == {"cpus": 3, "memory": 2**30, "gpus": 0, "gpu_memory": None}
    assert web.ids("/runs?search=%3CB%3E") == ["1.0"] and web.ids("/runs?set=2") == []

    whole, (node,) = web.get("/pool"), web.items("/nodes")
    assert (whole["counts"]["running"], whole["counts"]["waiting"], whole["set_count"]) == (1, 3, 2)
    assert [whole["cpus"][part] for part in ("total", "booked", "free")] == [4, 3, 1]
    assert node["users"][0]["cpus"] == 3 and web.get(f"/nodes/{node['name']}")["jobs"] == 1

    waiting, = web.items("/sets?state=waiting")
    told = roost(pool, "show", 2)
    assert waiting["reason"] == told["reason"] and waiting["expected_start"] > whole["now"]
    assert {key: value for key, value in web.get("/sets/2").items() if key in told} == told
    assert web.ids("/sets?sort=-id&limit=1") == ["2", "1.0"]
    assert web.items("/sets/2/jobs") == roost(pool, "queue", 2) == web.items("/jobs?state=waiting")
    assert web.get("/jobs/2.1") == roost(pool, "show", "2.1")
    assert web.get("/sets/2/why")["holders"] == roost(pool, "why", 2)["holders"] != []
    assert web.get("/jobs/2.2/why")["id"] == "2.2"

    until(lambda: web.get("/jobs/1.0/trace")["samples"])
    metrics = web.metrics()
    assert metrics["roost_up"] == 1 and metrics['roost_jobs{state="waiting"}'] == 3
    assert metrics[f'roost_node_booked_cpus{{node="{node["name"]}"}}'] == 3
    assert all(metric.startswith("roost_") for metric in metrics)

    pool.write("go", "")
    pool.run("roost", "wait", 1, 2)
    until(lambda: {run["set"] for run in web.get("/timeline?since=1h")["items"] if run["ended_at"]} == {1, 2})
    assert web.get("/sets/2/report") == roost(pool, "report", 2)
    assert web.ids("/history/sets?limit=1") == ["2", "1.0"]
    assert web.items("/usage?by=month")[-1]["user"] == run["owner"] and web.items("/usage")[0]["jobs"] == 4


def test_pages_have_each_job_once_in_order(pool, web):
    pool.submit_script("exit $(($1 % 2))", "arguments = $(Process)\nqueue 9")
    pool.wait()
    pool.submit_script("true", "hold = true\nqueue 1100")
    pool.run("roost", "cancel", "2.5-11", "2.1099")
    first = web.get("/jobs")
    assert len(first["items"]) == 100 and first["next"].startswith("/api/v1/jobs?cursor=")
    assert len(web.get("/jobs?limit=100000")["items"]) <= 500
    assert web.ids("/jobs?limit=500") == [f"2.{index}" for index in range(1099) if not 5 <= index <= 11]
    history = [job["id"] for job in roost(pool, "history", "--all")]
    owner = first["items"][0]["owner"]
    for query in ("limit=1", "limit=4", f"limit=3&user={owner}"):
        assert web.ids(f"/history/jobs?{query}") == history and len(history) == 17
    assert web.ids("/history/jobs?user=nobody") == []
    assert web.ids("/sets/1/jobs?limit=4") == [f"1.{index}" for index in range(9)]
    assert sorted(web.ids("/sets/1/jobs?state=failed&limit=3")) == ["1.1", "1.3", "1.5", "1.7"]
    assert web.get("/sets/2/jobs?state=held&limit=1")["total"] == 1092

    page = web.get("/history/jobs?limit=2")
    pool.run("roost", "cancel", "2.100-199")
    assert web.ids(page["next"]) == history[2:]


def test_sets_and_runs_that_come_and_go_between_pages_move_no_others(pool, web):
    def submit(count):
        pool.submit("hold = true\n" + "".join(f"executable = /bin/{name}\nqueue\n"
                                              for name in ["true", "false"] * (count // 2)))

    def sets(route):
        return [item["set"] for item in web.items(route)]

    submit(40)
    rising, falling = web.get("/sets?limit=20"), web.get("/sets?limit=3&sort=-id")
    pool.run("roost", "cancel", *range(2, 22))
    submit(12)
    assert sets(rising["next"]) == list(range(22, 53))
    assert sets(falling["next"]) == [*range(37, 21, -1), 1]

    busy = pool.submit_script("await go", "queue 4")
    until(lambda: web.get("/runs")["total"] == 4)
    page = web.get("/runs?limit=2")
    pool.run("roost", "cancel", f"{busy}.0")
    until(lambda: web.get("/runs")["total"] == 3)
    assert web.ids(page["next"]) == [f"{busy}.2", f"{busy}.3"]


def test_output_environment_and_actions_need_the_token(pool, web):
    pool.write("talk", f"#!/bin/sh\nprintf '{SECRET}\\377 \\346\\227\\245\\346\\234'; echo oops >&2\n"
                       f"{AWAIT}; printf '\\254!'\n")
    pool.run("roost", "run", "./talk", env={"KEY": SECRET})
    pool.submit_script("true", f"environment = OWN={SECRET}\nhold = true\nqueue 2")
    pool.run("qsub", "-h", "-v", f"LISTED={SECRET}", stdin=f"echo {SECRET}\n")
    until(lambda: web.get("/jobs/1.0/output?stream=stderr", token=True)["text"] == "oops\n")
    assert SECRET not in web.all_that_is_public("1.0", "2.0", "3.0")

    for route in web.get("")["routes"]:
        path = route["path"].replace("{id}", "2.0")
        if route["needs_token"]:
            assert "token" in web.get(path, 401, method=route["method"])["error"]
            assert web.call(f"{path}?token={web.token[::-1]}", route["method"]).status == 401
    web.get("/jobs/2.0/cancel", 405, token=True)
    assert "a set of 2" in web.post("/jobs/2/cancel", 404)["error"] and web.get("/jobs/1")["id"] == "1.0"
    assert pool.queue(2, "JobStatus") == ["5", "5"]
    assert not web.get("/session?token=stale")["has_token"] and web.get("/session", token=True)["has_token"]
    assert web.get(f"/jobs/1.0/environment?token={web.token}")["environment"]["KEY"] == SECRET
    assert web.call("/api/v1/jobs/2.0/environment", headers={"X-Roost-Token": web.token}).status == 200

    piece = web.get("/jobs/1.0/output", token=True)
    assert (piece["text"], piece["is_live"]) == (f"{SECRET}\ufffd 日", True)
    pool.write("go", "")
    pool.run("roost", "wait", 1)
    rest = web.get(f"/jobs/1.0/output?offset={piece['next_offset']}", token=True)
    assert (rest["text"], rest["is_live"], rest["next_offset"]) == ("本!", False, rest["size"])
    assert web.get("/jobs/1.0/output?limit=6", token=True)["text"] == "本!"
    assert web.get("/jobs/2.0/output", token=True)["text"] is None

    assert web.post("/jobs/2.1/cancel?reason=not+wanted")["changed"] == 1
    assert "not wanted" in web.get("/jobs/2.1")["reason"]
    assert web.post("/sets/2/release")["changed"] == 1 and web.post("/sets/1/hold")["changed"] == 0


def test_a_dags_files_are_read_only_for_its_owner(pool, web):
    dag = Dag(pool, f"a b {SECRET}", f'PARENT a CHILD b\nPARENT b CHILD {SECRET}\nVARS b end="go"').submit()
    dag.await_step("a", "b")

    def graph(**options):
        return [(node["name"], node["state"], node["parents"])
                for node in web.items(f"/sets/{dag.id}/dag?limit=2", **options)]
    started = [("a", "succeeded", []), ("b", "running", ["a"])]
    until(lambda: graph(token=True) == started + [(SECRET, "blocked", ["b"])])
    assert graph() == started and not web.get(f"/sets/{dag.id}/dag")["is_whole"]
    assert SECRET not in web.all_that_is_public(f"{dag.id}.0")
    assert "3 nodes" not in web.get(f"/sets/{dag.id}/why")["sentence"]
    assert web.ids(f"/sets?parent={dag.id}") == ["3.0"]


def test_an_outsiders_arguments_are_not_shown_though_it_is_the_starters_own(pool):
    pool.configure("NUM_CPUS = 1000\nMEMORY = 10000000\nOUTSIDER_GRACE = 1\n")
    cards = Cards(pool)
    card = cards.add()
    outsider = pool.start("sh", "-c", "read -r _", SECRET, stdin=subprocess.PIPE)
    with outsider, Dashboard(pool) as web:
        cards.put(outsider.pid, card, memory=20000, load=90)
        until(lambda: SECRET in pool.run("roost", "status", "--json").stdout)
        pool.submit_script("true", "request_gpus = 1\nqueue")
        assert until(lambda: web.get("/jobs/1.0/why")["outsiders"])[0]["pid"] == outsider.pid
        assert outsider.pid in [process["pid"] for process in web.items("/nodes")[0]["outsiders"]]
        assert SECRET not in web.all_that_is_public("1.0")


def test_a_foreign_host_or_origin_is_refused_but_a_tunnel_and_a_proxy_work(pool):
    pool.submit_script("true", "hold = true\nqueue")
    with Dashboard(pool, "--allow-host", "Lab.example.org") as web:
        def status(path="/api/v1/pool", method="GET", **headers):
            return web.call(path, method, headers).status

        own = web.authority
        for host in ("evil.example", "127.0.0.1.evil.example", "localhost.evil.example:1", "192.0.2.1"):
            assert {status(path, Host=host) for path in ("/", "/metrics", "/api/v1", "/none")} == {403}
        assert {status(Host=host) for host in ("", f"evil.example@{own}", f"{own}:1")} == {400}
        for origin in ("http://evil.example", "null", "", "http://127.0.0.1:1", f"http://{own}.evil.example",
                       "https://lab.example.org:444"):
            assert status(Origin=origin) == 403
            assert status(f"/api/v1/sets/1/cancel?token={web.token}", "POST", Origin=origin) == 403
        assert pool.queue("JobStatus") == ["5"]

        assert status(Origin=f"http://{own}") == status(Host="[::1]:9") == 200
        assert status(Host="LocalHost:9000", Origin="http://localhost:9000") == 200
        for host in (own, "lab.example.org"):
            assert status(Host=host, Origin="https://lab.example.org", Authorization="Basic eDp5") == 200


def test_pages_are_served_from_within_under_a_strict_policy(web):
    page = web.call("/jobs/12.3?tab=output")
    assert page.data == (ROOT / "src/web/pages/index.html").read_bytes() == web.call("/").data
    chart = web.call("/assets/chart.js")
    assert b"Chart.js" in chart.data and chart.headers["Content-Type"].startswith("text/javascript")
    unchanged = web.call("/assets/chart.js", headers={"If-None-Match": chart.headers["ETag"]})
    refusals = [web.call("/assets/../../etc/passwd"), web.call("/", "PUT"),
                web.call("/", headers={"Host": "x"})]
    assert [response.status for response in (unchanged, *refusals)] == [304, 404, 405, 403]
    for response in (page, chart, web.call("/api/v1/pool"), web.call("/metrics"), *refusals):
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and response.headers["X-Content-Type-Options"] == "nosniff"
        assert not any(name.lower().startswith(("access-control", "set-cookie")) for name in response.headers)


def test_the_index_lists_the_routes_that_the_manual_describes(web):
    manual = (ROOT / "docs/api.md").read_text()
    for route in web.get("")["routes"][1:-1]:
        path = route["path"].removeprefix("/api/v1").replace("{id}", "ID").replace("{name}", "NAME")
        path = path if route["method"] == "GET" else re.sub(r"\w+$", "ACTION", path)
        row = re.search(rf"^\|.*`{route['method']} {path}`.*", manual, re.M)
        assert row, path
        assert all(f"`{name}`" in row[0] for name in set(route["parameters"]) - {"limit", "cursor"}), path


def test_bad_requests_get_an_error_that_names_the_fault(pool, web):
    pool.submit_script("true", "hold = true\nqueue")
    for route, status, words in [
            ("/jobs?limit=0", 400, "from 1"), ("/jobs?limit=-1", 400, "`-1`"),
            ("/jobs?owner=x", 400, "it takes user"), ("/jobs?state=idle", 400, "waiting"),
            ("/sets?cursor=1-", 400, "`next`"), ("/runs?cursor=x", 400, "`next`"),
            ("/jobs?cursor=x", 400, "`next`"), ("/jobs?user=a&user=b", 400, "twice"),
            ("/jobs?user=%zz", 400, "hex"), ("/usage?by=fortnight", 400, "week"),
            ("/usage?since=1h&until=2d", 400, ""), ("/timeline?since=soon", 400, "6h"),
            ("/jobs/1.1", 404, "no job 1.1"), ("/jobs/x", 404, "12.3"), ("/sets/9", 404, "9"),
            ("/sets/99999999999/jobs", 404, "id"), ("/sets/1/dag", 404, "no DAG"),
            ("/nodes/%FF%00%0A", 404, "no node"), ("/jobs/7.0/output", 404, "no job 7.0"),
            ("/job", 404, "/api/v1")]:
        assert words in web.get(route, status, token=True)["error"], route

    host = b"Host: localhost\r\n"
    for request, status in [
            (b"\x16\x03\x01 hello\r\n\r\n", 400), (b"GET / HTTP/1.0\r\n\r\n", 400),
            (b"GET http://evil.example/ HTTP/1.0\r\n" + host + b"\r\n", 400),
            (b"GET / HTTP/1.0\r\n" + host + host + b"\r\n", 400),
            (b"GET /" + b"x" * 100_000, 431), (b"GET / HTTP/1.1\r\n" + host * 5000, 431),
            (b"POST / HTTP/1.1\r\n" + host + b"Content-Length: 99999999999\r\n\r\n", 413),
            (b"POST / HTTP/1.1\r\n" + host + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"x" * 100_000, 413)]:
        assert exchange(web, request).startswith(b"HTTP/1.1 %d " % status), request[:40]

    ask = b" /api/v1/pool HTTP/1.1\r\n" + host
    answers = exchange(web, (b"HEAD" + ask + b"\r\n") * 300 + b"GET" + ask + b"Connection: close\r\n\r\n")
    assert answers.count(b"HTTP/1.1 200 OK") == 301 and answers.count(b'"controller"') == 1


def test_silent_slow_and_deaf_clients_keep_nobody_out(web):
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(web.connect()) for _ in range(600)]
        deaf, slow = stack.enter_context(web.connect()), stack.enter_context(web.connect())
        deaf.sendall(b"GET /assets/chart.js HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
        slow.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX-Slow: ")
        assert web.get("/pool")["node_count"] == 1 and silent[0].recv(1) == b""
        while not select.select([slow], [], [], 0.5)[0]:
            slow.sendall(b"x")
        assert slow.recv(100).startswith(b"HTTP/1.1 408 ")


def test_it_leaves_a_stopped_pool_stopped_and_recovers(pool, web):
    pool.submit_script("true", "hold = true\nqueue")
    assert web.ids("/jobs") == ["1.0"]
    pool.run("roost", "stop")
    for route in ("/pool", "/jobs", "/jobs/1.0/output"):
        until(lambda: "stopped" in web.get(route, None, token=True).get("error", ""))
        web.get(route, 503, token=True)
    until(lambda: web.metrics()["roost_up"] == 0)
    assert web.call("/").status == 200 and pool.processes("roostd") == []
    pool.run("roost", "queue")
    assert web.ids("/jobs") == web.ids("/sets") == ["1.0"]


def test_it_listens_on_ipv6(pool):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with Dashboard(pool, "--listen", "::1") as web:
        assert web.url.startswith("http://[::1]:")
        assert web.call("/api/v1/pool", headers={"Origin": f"http://{web.authority}"}).status == 200


def test_flags_are_checked_and_a_busy_port_is_named(pool):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"{port}: the port is in use" in pool.run("roost", "web", "--port", port, status=1).stderr
    for flags, words in [(["--port", "65536"], "0 to 65535"), (["--listen", "a b"], "--listen takes"),
                         (["--listen", "127.0.0.1:1", "--port", "2"], "either"),
                         (["--allow-host", "https://x/"], "--allow-host takes")]:
        assert words in pool.run("roost", "web", *flags, status=1).stderr
    with pool.start("roost", "web", "--json", "--listen", "127.0.0.1:0") as server:
        told = json.loads(server.stdout.readline())
        server.terminate()
    assert told["url"] == f"http://127.0.0.1:{told['port']}/?token={told['token']}"
    assert len(told["token"]) == 32
