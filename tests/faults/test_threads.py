"""Work that keeps several threads of one program busy at once.

Requests that take turns are put in order by a queue's lock, and ThreadSanitizer then finds no race in them.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

from conftest import pool, until  # noqa: F401
from dags import Dag
from dashboard import Dashboard
from mails import Mailbox

# flake8: noqa: F811
AT_ONCE = 8


def at_once(step, items):
    with ThreadPoolExecutor(AT_ONCE) as threads:
        return list(threads.map(step, items))


def test_every_route_is_asked_by_many_viewers_at_once(pool):
    talkers = pool.submit_script("echo job $1; await go", """
        arguments = $(Process)
        output = out.$(Process)
        requirements = regexp(".", Machine) && formatTime(time()) != ""
        queue 8""")
    dag = Dag(pool, "a b", 'PARENT a CHILD b\nVARS a end="go"').submit()
    held = pool.submit_script("true", f"hold = true\nqueue {AT_ONCE}")
    until(lambda: all(pool.read(f"out.{proc}") for proc in range(3)))

    with Dashboard(pool) as web:
        routes = [route["path"] for route in web.get("")["routes"]
                  if route["method"] == "GET" and "{name}" not in route["path"]]

        def look(path, viewer):
            """Viewers with the same question would share one answer."""
            subject = dag.id if path.endswith("/dag") else f"{talkers}.{viewer}" if "/jobs/{" in path \
                else (talkers, dag.id, held)[viewer % 3]
            query = f"?limit={viewer + 1}" if path.endswith(("/jobs", "/usage")) else ""
            answer = web.call(path.replace("{id}", str(subject)) + query,
                              headers={"X-Roost-Token": web.token})
            assert answer.status == 200, (path, answer.data)

        def look_at_all():
            at_once(lambda both: look(*both), product(routes, range(AT_ONCE)))

        look_at_all()
        assert at_once(lambda proc: web.post(f"/jobs/{held}.{proc}/release")["changed"],
                       range(AT_ONCE)) == [1] * AT_ONCE
        pool.write("go", "")
        look_at_all()
        pool.wait()
        assert at_once(lambda proc: web.get(f"/jobs/{talkers}.{proc}/output", token=True)["text"],
                       range(8)) == [f"job {proc}\n" for proc in range(8)]
    assert dag.finish() == 0


def test_many_logs_mails_and_histories_are_written_and_read_at_once(pool):
    box = Mailbox(pool)

    def sweep(number):
        pool.write(f"{number}.sub", f"executable = /bin/true\nlog = {number}.$(Process).log\nqueue 4\n")
        first = pool.run("condor_submit", "-terse", f"{number}.sub").stdout.partition(".")[0]
        pool.run("roost", "run", "--wait", "--notify", f"--name=last{number}", "false", status=1)
        for proc in range(4):
            pool.wait(f"{number}.{proc}.log")
            events = pool.events(f"{first}.{proc}", f"{number}.{proc}.log")
            assert events.replace(" 006", "") == "000 001 005"
        assert pool.history(first, "ExitCode") == ["0"] * 4

    at_once(sweep, range(AT_ONCE))
    names = sorted(box.next()["Subject"].partition("(")[2].partition(")")[0] for _ in range(AT_ONCE))
    assert names == [f"last{number}" for number in range(AT_ONCE)]
