"""`roost web` on a submit host of a cluster."""

from conftest import until
from dashboard import Dashboard


def test_it_shows_other_nodes_output_and_says_when_the_controller_is_away(lab):
    head = lab.controller("NUM_CPUS = 0")
    desk = lab.node("desk", "NUM_CPUS = 0")
    lab.node("n1")
    desk.run("roost", "run", "sh", "-c", "echo hello; exec sleep 1000")
    with Dashboard(desk) as web:
        until(lambda: web.get("/jobs/1.0/output", None, token=True).get("text") == "hello\n")
        assert [node["name"] for node in web.items("/nodes?limit=2")] == ["desk", "head", "n1"]
        assert web.ids("/runs?node=n1") == ["1.0"]

        head.run("roost", "stop")
        until(lambda: "out of reach" in web.get("/pool", None).get("error", ""))
        head.run("roost", "queue")
        until(lambda: web.post("/sets/1/cancel", None).get("changed"))
