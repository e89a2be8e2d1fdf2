"""A bad submit gets status 1, the place and the likely fix, and queues nothing. A doubtful one warns."""

from pathlib import Path

import pytest

PROGRAM = "executable = job.sh\n"


@pytest.fixture(autouse=True)
def program(pool):
    pool.write("job.sh", "#!/bin/sh\n")


def submit(pool, text, *flags, status=0):
    """Returns what was said on standard error."""
    pool.write("job.sub", text)
    done = pool.run("condor_submit", *flags, "job.sub", status=status)
    if status != 0:
        assert done.stdout == ""
    return done.stderr


def rehearse(pool, text, status=0):
    return submit(pool, text, "-dry-run", "ads", status=status)


def marked(message):
    """The text from the caret to the end of its line."""
    lines = message.splitlines()
    caret = next(i for i, line in enumerate(lines) if line.lstrip(" |").startswith("^"))
    return lines[caret - 1][lines[caret].index("^"):]


@pytest.mark.parametrize("line, mark, fix", [
    ("request GPUs = 1", " GPUs = 1", "request_GPUs"),
    ("request_gpu = 1", "request_gpu = 1", "request_GPUs"),
    ("request_mem = 4000", "request_mem = 4000", "request_memory"),
    ("outptu = o", "outptu = o", "`output`"),
    ("rank = Memory +", "+", "fix:"),
    ('requirements = OpSys = "LINUX"', '= "LINUX"', "=="),
    ("+Project = hello world", "world", '"hello world"'),
    ("request_memory = 4 gigs", "4 gigs", "1.5G"),
    ("request_memory = 4,096", "4,096", "without commas"),
    ("allowed_job_duration = 1:30", "1:30", "`1h30m`"),
    ('concurrency_limits = "matlab"', '"matlab"', "without quotes"),
    ("TransferInput = job.sh", "TransferInput = job.sh", "`transfer_input_files`"),
    ("transfer_executable = true\nshould_transfer_files = NO", "true", "should_transfer_files = YES"),
    ("include : absent", "absent", "check the path"),
    ("queue from seq 3", "seq 3", "end the line with `|`"),
    ("queue from false > x |", "false > x |", "no shell"),
    ("initialdir = absent", "absent", "make it first"),
    ("executable = sh", "sh", "/bin/sh"),
    ("executable = job.sh  # mine", "job.sh  # mine", "comment"),
    ("executable = job.sh --fast", "job.sh --fast", "arguments"),
])
def test_refused_with_the_place_and_the_fix_also_in_a_rehearsal(pool, line, mark, fix):
    text = f"{PROGRAM}{line}\nqueue\n"
    for message in (submit(pool, text, status=1), rehearse(pool, text, status=1)):
        assert message.startswith("job.sub:2: error: ")
        assert marked(message) == mark
        assert fix in message
    assert pool.queue("ClusterId") == pool.history("ClusterId") == []


def test_a_fault_in_the_last_job_of_the_last_set_queues_nothing(pool):
    for run in range(99):
        (pool.dir / f"run{run}").mkdir()
    text = f"{PROGRAM}queue\nexecutable = /bin/true\ninitialdir = run$(Process)\nqueue 100\n"
    message = submit(pool, text, status=1)
    assert "job.sub:4: error: " in message and "run99 does not exist" in message
    assert pool.submit(f"{PROGRAM}queue") == 1


def test_a_macro_cycle_is_spelled_out(pool):
    assert "a -> b -> a" in submit(pool, f"{PROGRAM}a = $(b)\nb = $(a)\narguments = $(a)\nqueue\n", status=1)


def test_a_mistyped_executable_line_is_named_as_the_cause(pool):
    assert "did you mean `executable`" in submit(pool, "exectuable = job.sh\nqueue\n", status=1)


def test_a_fault_in_an_included_file_names_that_file(pool):
    pool.write("common.sub", "\nperiodic_remove = (\n")
    assert submit(pool, f"{PROGRAM}include : common.sub\nqueue\n", status=1).startswith("common.sub:2: error")


def test_a_bad_item_is_named(pool):
    message = submit(pool, f"{PROGRAM}request_memory = $(size)\nqueue size in 1G 2G 3Q\n", status=1)
    assert "job.sub:2" in message and "job 2, where size is `3Q`" in message


def test_a_script_with_crlf_is_always_refused_unless_allowed(pool):
    pool.write("job.sh", "#!/bin/sh\r\ntrue\r\n")
    assert "dos2unix" in rehearse(pool, f"{PROGRAM}queue\n", status=1)
    assert "dos2unix" in submit(pool, f"{PROGRAM}hold = true\nqueue\n", status=1)
    assert "warning" in submit(pool, f"{PROGRAM}hold = true\nqueue\n", "-allow-crlf-script")


@pytest.mark.parametrize("line, said", [
    ("input = absent.txt", "absent.txt does not exist"),
    ("input = folder", "is a folder"),
    ("transfer_input_files = job.sh, absent.txt", "absent.txt does not exist"),
    ("output = absent/out", "mkdir -p"),
    ("log = absent/log", "mkdir -p"),
    ("error = folder", "is a folder"),
    ("output = job.sh", "overwrite"),
    ("executable = folder", "a folder, not a program"),
    ("executable = no-x-bit.sh", "chmod +x"),
    ("executable = no-first-line.sh", "no #! line"),
    ("executable = no-interpreter.sh", "/absent/python"),
    ("executable = bom.sh", "byte order mark"),
])
def test_other_checks_of_files_only_warn_in_a_rehearsal_and_on_hold(pool, line, said):
    (pool.dir / "folder").mkdir()
    pool.write("no-x-bit.sh", "#!/bin/sh\n").chmod(0o644)
    pool.write("no-first-line.sh", "true\n").chmod(0o755)
    pool.write("no-interpreter.sh", "#!/absent/python\n")
    pool.write("bom.sh", "\ufeff#!/bin/sh\n").chmod(0o755)
    text = f"{PROGRAM}{line}\n"
    refused = submit(pool, text + "queue\n", status=1)
    assert refused.startswith("job.sub:2: error: ") and said in refused
    assert rehearse(pool, text + "queue\n") == refused.replace("error: ", "warning: ", 1)
    assert submit(pool, text + "hold = true\nqueue\n") == refused.replace("error: ", "warning: ", 1)
    submit(pool, text + "hold = true\nqueue\nhold = false\nqueue\n", status=1)
    assert pool.queue("JobStatus") == ["5"]


@pytest.mark.parametrize("start, said", [
    (b"MZ", "for Windows"),
    (b"\xcf\xfa\xed\xfe", "for macOS"),
    (b"PK\x03\x04", "not a program for Linux"),
    (b"\x7fELF" + bytes(12) + b"\x02\x00\x02\x00", "another kind of processor"),
])
def test_a_binary_file_that_this_machine_cannot_run_is_refused(pool, start, said):
    if any(not entry.name.startswith(("register", "status", "python"))
           for entry in Path("/proc/sys/fs/binfmt_misc").glob("*")):
        pytest.skip("this kernel hands foreign programs to emulators")
    (pool.dir / "job.sh").write_bytes(start + bytes(100))
    assert said in submit(pool, f"{PROGRAM}queue\n", status=1)


def test_a_program_that_is_not_transferred_is_sought_in_initialdir(pool):
    pool.write("run/job.sh", "#!/bin/sh\necho inner\n")
    text = f"{PROGRAM}transfer_executable = false\ninitialdir = run\noutput = out\nlog = ../job.log\nqueue\n"
    assert submit(pool, text) == ""
    pool.wait()
    assert pool.read("run/out") == "inner\n"


def test_a_bracket_may_touch_the_kind_of_match(pool):
    assert submit(pool, f"{PROGRAM}hold = true\narguments = $(Item)\nqueue matching files(*.sh)\n") == ""
    assert pool.queue("Args") == ["job.sh"]


def test_a_variable_of_several_lines_does_not_break_a_rehearsals_ads(pool):
    pool.env["BASH_FUNC_module%%"] = "() {  true\n}"
    rehearse(pool, f"{PROGRAM}getenv = true\nqueue\n")
    assert all("=" in line for line in pool.read("ads").splitlines() if line)


def test_a_count_with_a_thousands_comma_draws_a_warning(pool):
    pool.configure("MACHINE_RESOURCE_tokens = 1,000\n")
    assert "write `1000`" in pool.run("roost", "reconfigure").stderr


def test_a_transferred_program_needs_no_x_bit_and_its_output_folder_is_made(pool):
    pool.write("job.sh", "#!/bin/sh\necho ran\n").chmod(0o644)
    text = f"{PROGRAM}should_transfer_files = YES\noutput = new/out\nlog = job.log\nqueue\n"
    assert submit(pool, text) == ""
    pool.wait()
    assert pool.read("new/out") == "ran\n"


@pytest.mark.parametrize("lines, said", [
    ("executable = /absent/tool\ntransfer_executable = false", "does not exist"),
    ("colour = blue", "`colour` is not a command"),
    ("request_memory = 9G", "9G of memory, and the machine has 8G"),
    ("request_GPUs = 1", "1 GPU, and the machine has none"),
    ("request_fpgas = 1", "the machine has none"),
    ('requirements = OpSys == "WINDOWS"', "WINDOWS"),
    ("request_cpus = $(Process) + 3", "5 CPUs, and the machine has 4 (in job 2)"),
    ("max_transfer_input_mb = 10", "does not act on it"),
    ("machine_count = 1", "universe = parallel"),
    ("arguments = $(Proces)", "$(Process)"),
    ("arguments = 1  # the seed", "starts no comment"),
    ('transfer_output_remaps = "a = b"', "should_transfer_files = YES"),
])
def test_warned_of_and_queued(pool, lines, said):
    message = submit(pool, f"{PROGRAM}{lines}\nhold = true\nqueue 3\n")
    assert message.startswith("job.sub:2: warning: ") and said in message
    assert message.count("warning:") == 1
    assert len(pool.queue("ProcId")) == 3


def test_many_missing_inputs_draw_one_warning(pool):
    message = rehearse(pool, f"{PROGRAM}input = in.$(Process)\nqueue 500\n")
    assert message.count("warning:") == 1 and "499 more" in message


def test_a_declared_resource_and_an_own_macro_are_no_near_misses(pool):
    pool.configure("MACHINE_RESOURCE_mem = 2\n")
    text = f"{PROGRAM}request_mem = 1\nrequest_cpu = 1\nrequest_cpus = $(request_cpu)\nlog = job.log\nqueue\n"
    assert rehearse(pool, text) == submit(pool, text) == ""
    pool.wait()
    assert pool.history("RequestMem", "ExitCode") == ["1 0"]


@pytest.mark.parametrize("lines, name", [
    ("universe = docker\ndocker_image = debian", "docker universe"),
    ("container_image = debian.sif", "container universe"),
    ("universe = grid\ngrid_resource = batch slurm", "grid universe"),
    ("universe = java\narguments = Main", "java universe"),
    ("universe = vm\nvm_type = kvm\nvm_memory = 512", "vm universe"),
    ("universe = parallel\nmachine_count = 5000", "1 to 4096 slots"),
    ("request_memory = $(gigabytes)G", "no number"),
    ("request_cpus = 2-4", "less than 0"),
    ("request_cpus = 1/0", "no number"),
    ("request_licences = -1", "less than 0"),
    ("request_licences = one", "no number"),
    ("cron_minute = 0", "cron_minute"),
    ("transfer_input_files = https://example.invalid/data", "URL"),
    ('requirements = regex("a", Machine)', "`regexp`"),
])
def test_what_roost_cannot_run_parses_and_is_refused_by_name(pool, lines, name):
    text = f"{PROGRAM}{lines}\nhold = true\nqueue\n"
    assert name in rehearse(pool, text)
    assert name in submit(pool, text, status=1)
    assert pool.queue("ClusterId") == []


@pytest.mark.parametrize("text, limit", [
    ("queue 2000001\n", "2000000"),
    ("queue 1500000 in a b\n", "2000000"),
    ("queue from yes |\n", "64 MiB"),
    ("include : job.sub\n", "itself"),
    ("rank = " + "(" * 1000 + "1" + ")" * 1000 + "\nqueue\n", "200"),
    ("m0 = x\n" + "".join(f"m{i + 1} = $(m{i})$(m{i})\n" for i in range(60)) + "output = $(m60)\nqueue\n",
     "limit"),
], ids=["jobs", "jobs of a list", "endless list", "includes", "nesting", "expansion"])
def test_a_limit_is_stated(pool, text, limit):
    assert limit in rehearse(pool, PROGRAM + text, status=1)


def test_a_message_cannot_drive_the_terminal(pool):
    assert "\x1b" not in submit(pool, "executable = \x1b[2Jgone\nqueue\n", status=1)
