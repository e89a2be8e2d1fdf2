"""The model behind `roost top` and `roost web`, as the API shows it."""

from conftest import until
from dashboard import Dashboard


def test_the_timeline_joins_short_runs_reads_far_back_and_follows_a_retry(pool):
    pool.configure("NUM_CPUS = 2")
    pool.run("roost", "run", "--wait", "--", "true")
    # Each of these is a row of the history that has no run, and they fill more than one page of it.
    pool.submit("executable = /bin/true\nhold = true\nqueue 2400")
    pool.run("condor_rm", "-constraint", "ProcId % 2 == 0 && ClusterId == 2")
    pool.run("roost", "cancel", "2")
    pool.submit("executable = /bin/true\nlog = job.log\nqueue 30")
    pool.wait()
    pool.run("roost", "run", "--wait", "--", "test", "-e", "mended", status=1)

    def runs(query=""):
        timeline = web.get("/timeline" + query)
        return timeline["is_cut"], [(run["set"], run["runs"], run["state"]) for run in timeline["items"]]

    with Dashboard(pool) as web:
        first, failed = (1, 1, "succeeded"), (4, 1, "failed")
        assert runs() == (False, [first, *[(3, 1, "succeeded")] * 30, failed])
        assert runs("?limit=3") == (False, [first, (3, 30, "succeeded"), failed])
        assert runs("?limit=1") == (True, [(3, 30, "succeeded")])
        pool.write("mended", "")
        pool.run("roost", "retry", "4")
        until(lambda: runs()[1][-1] == (4, 1, "succeeded"))


def test_a_gang_is_one_job_with_all_its_bookings_and_each_set_has_its_own_start(pool):
    pool.configure("NUM_CPUS = 4")
    hour_long = "allowed_execute_duration = 3600\nrequest_cpus = {}\nqueue {}"
    pool.submit_script("await go", "universe = parallel\nmachine_count = 2\n" + hour_long.format(2, 1))
    pool.submit_script("await go", hour_long.format(4, 2))
    pool.submit_script("await go", hour_long.format(4, 1))
    pool.submit_script("await go", hour_long.format(5, 1))
    with Dashboard(pool) as web:
        gang, = until(lambda: web.items("/runs"))
        assert (gang["id"], gang["booked"]["cpus"], gang["time_limit_seconds"]) == ("1.0", 4, 3600)
        assert web.items("/nodes")[0]["jobs"] == 1
        sooner, later, never = web.items("/sets?state=kept_back")
        assert gang["started_at"] < sooner["expected_start"] < later["expected_start"]
        assert (never["never"], never["expected_start"]) == (True, None)
