"""A shell beside a job, under a real kernel."""

from conftest import until

WHERE = "cat /proc/self/cgroup; grep Cpus_allowed_list /proc/self/status"


def test_a_shell_beside_a_job_is_within_its_cgroup_and_its_limits(guest):
    alice = guest.alice
    alice.submit_script(f"({WHERE}) > where.new; mv where.new where; exec sleep infinity",
                        "request_cpus = 2\nrequest_memory = 64M\nqueue")
    where = until(lambda: alice.read("where"))
    assert "/runs/" in where and alice.run("roost", "attach", "1", "--", "sh", "-c", WHERE).stdout == where

    hog = "dd if=/dev/zero bs=200M count=1 | sleep infinity"
    assert "memory" in alice.run("roost", "attach", "1", "--", "sh", "-c", hog, status=255).stderr
    until(lambda: alice.queue(1, "HoldReasonCode") == ["34"])
