"""Requests that roost learns or raises, with real processes."""

from conftest import until

AUTO = "request_memory = auto\n"


def write_hog(pool):
    """Takes so many MiB, and keeps them until the file that it is given exists."""
    pool.write("hog.py", """#!/usr/bin/python3
import os, sys, time
held = b"x" * (int(sys.argv[1]) << 20)
while not os.path.exists(sys.argv[2]):
    time.sleep(0.02)
""")
    pool.write("now", "")


def submit(pool, mib, until_file, lines):
    return pool.submit(f"executable = hog.py\narguments = {mib} {until_file}\nlog = job.log\n{lines}\n")


def booked(pool, job):
    return int(until(lambda: [line for line in pool.queue(job, "MemoryProvisioned") if line.isdigit()])[0])


def test_a_known_program_books_its_peak_from_the_first_job_also_after_a_restart(pool):
    pool.configure("NUM_CPUS = 8\nMEMORY = 600")
    write_hog(pool)
    submit(pool, 50, "now", "request_memory = 400\nqueue")
    pool.wait()
    pool.run("roost", "stop")
    submit(pool, 50, "go", AUTO + "queue 6")
    until(lambda: pool.queue("JobStatus") == ["2"] * 6)
    assert 50 < booked(pool, "2.0") <= 100
    pool.write("go", "")
    pool.wait()
    assert pool.history("2", "ExitCode", "NumJobStarts") == ["0 1"] * 6


def test_a_job_that_outgrows_its_booking_has_it_raised_in_place(pool):
    pool.configure("NUM_CPUS = 8\nMEMORY = 600")
    write_hog(pool)
    submit(pool, 200, "go", AUTO + "queue")
    until(lambda: booked(pool, "1") > 200)
    pool.write("go", "")
    pool.wait()
    assert "its booking was raised from 128 to" in pool.read("job.log")
    assert pool.history("ExitCode", "NumJobStarts") == ["0 1"]


def test_without_room_it_runs_again_with_more_and_is_never_held(pool):
    pool.configure("NUM_CPUS = 8\nMEMORY = 600")
    write_hog(pool)
    pool.submit_script("await leave", "request_memory = 450\nqueue")
    submit(pool, 200, "go", AUTO + "queue")
    until(lambda: "It runs again with" in pool.read("job.log"))
    pool.write("go", "")
    pool.write("leave", "")
    pool.wait()
    assert pool.history("2", "ExitCode", "NumJobStarts") == ["0 2"]
    assert "012" not in pool.events("2.0")


def test_retry_request_memory_runs_it_again_with_the_next_size(pool):
    write_hog(pool)
    submit(pool, 100, "go", "request_memory = 30\nretry_request_memory = 60M, 300M\nqueue")
    until(lambda: pool.queue("NumJobStarts") == ["3"])
    pool.write("go", "")
    pool.wait()
    assert pool.history("ExitCode", "RequestMemory") == ["0 300"]
    assert "012" not in pool.events("1.0")
