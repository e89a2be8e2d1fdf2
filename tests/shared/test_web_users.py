"""The token of `roost web` reaches only the jobs of the user who started it."""

import pytest
from conftest import until
from dashboard import Dashboard

SECRET = "s3cr3t"


@pytest.mark.parametrize("starter", ["bob", "admin", "root"])
def test_the_token_reaches_no_other_users_job(machine, starter):
    machine.alice.run("roost", "run", "--wait", "printenv", "KEY", env={"KEY": SECRET})
    machine.alice.submit_script("true", "requirements = false\nqueue")
    machine.bob.run("roost", "run", "--wait", "echo", "mine")
    with Dashboard(getattr(machine, starter)) as web:
        assert web.get("/session")["user"] == starter and web.get("/jobs/1.0")["owner"] == "alice"
        assert SECRET not in web.all_that_is_public("1.0")
        for route in web.get("")["routes"]:
            for job in ("1.0", "2.0") if route["needs_token"] else ():
                refusal = web.get(route["path"].replace("{id}", job), 403, True, route["method"])
                assert "alice's" in refusal["error"]
        assert machine.alice.queue("JobStatus") == ["1"]
        assert web.ids("/history/jobs?user=bob") == ["3.0"] and web.ids("/sets?user=bob") == []
        bobs = web.get("/jobs/3.0/output", None, token=True)
        assert bobs.get("text") == ("mine\n" if starter == "bob" else None)

        machine.restart("roostd")
        until(lambda: web.get("/jobs/1.0/output", None, token=True) == {"error": "job 1.0 is alice's"})
