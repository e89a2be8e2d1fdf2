"""condor_submit's flags and output, and submit files as people save them."""

import pytest

HELD = "executable = /bin/true\nhold = true\n"


def condor_submit(pool, text, *words, **options):
    pool.write("job.sub", text)
    return pool.run("condor_submit", *words, **options)


def ads(text):
    """The jobs of -dry-run's output. Each stands on the first of its cluster."""
    jobs, first = [], {}
    for block in filter(None, text.split("\n\n")):
        job = dict(line.split("=", 1) for line in block.splitlines())
        first = job if "ClusterId" in job else first
        jobs.append(first | job)
    return jobs


def test_prints_a_dot_for_each_job_and_a_line_for_each_cluster(pool):
    done = condor_submit(pool, f"{HELD}queue 3\nexecutable = /bin/false\nqueue\n", "job.sub")
    assert done.stdout == (
        "Submitting job(s)....\n3 job(s) submitted to cluster 1.\n1 job(s) submitted to cluster 2.\n")
    assert done.stderr == ""
    assert pool.queue("ClusterId", "ProcId", "Cmd")[2:] == ["1 2 /bin/true", "2 0 /bin/false"]


@pytest.mark.parametrize("flag", ["-terse", "--terse"])
def test_terse(pool, flag):
    assert condor_submit(pool, f"{HELD}queue 3\n", flag, "job.sub").stdout == "1.0 - 1.2\n"


def test_standard_input_is_verbose_only_if_it_is_named(pool):
    text = f"{HELD}queue\n"
    assert pool.run("condor_submit", stdin=text).stdout.endswith("1 job(s) submitted to cluster 1.\n")
    verbose = pool.run("condor_submit", "-", stdin=text).stdout
    assert "\n** Proc 2.0:\n" in verbose and '\nCmd = "/bin/true"\n' in verbose
    assert pool.run("condor_submit", "-terse", "-", stdin=text).stdout == "3.0 - 3.0\n"


def test_definitions_come_before_the_file_and_appended_lines_before_each_queue(pool):
    text = f"{HELD}b = file\nc = file\narguments = $(a) $(b) $(c)\nqueue\nc = again\nqueue\n"
    condor_submit(pool, text, "a=given", "job.sub", "b=given", "-a", "c = appended", "-append", "+Tag = 7")
    assert pool.queue("Args", "Tag") == ["given file appended 7"] * 2


def test_batch_name_overrides_the_file(pool):
    text = f'{HELD}+JobBatchName = "file"\nqueue\n'
    condor_submit(pool, text, "-batch-name", 'the "big" fit #$(Cluster)', "job.sub")
    assert pool.queue("JobBatchName") == ['the "big" fit #1']


def test_the_queue_statement_may_come_from_the_command_line(pool):
    text = f"{HELD}arguments = $(v)\n"
    condor_submit(pool, text, "job.sub", "-queue", "v", "in", "a", "b", "-terse")
    condor_submit(pool, text, "job.sub", "-append", "queue v in c")
    pool.run("condor_submit", "executable=/bin/true", "hold=true", "arguments=d", "-queue", "1")
    assert "gives another" in condor_submit(pool, text + "queue\n", "job.sub", "-queue", "2", status=1).stderr
    assert pool.queue("Args") == ["a", "b", "c", "d"]


def test_no_jobs_is_a_warning(pool):
    done = condor_submit(pool, f"{HELD}queue matching *.absent\n", "job.sub")
    assert "nothing matches" in done.stderr and "submitted" not in done.stdout


@pytest.mark.parametrize("words, said", [
    (["-maxjobs", "2"], "limit of 2"),
    (["-single-cluster"], "-single-cluster"),
    (["-spool"], "-spool is not supported"),
    (["-remote", "host"], "-remote is not supported"),
    (["-tesre"], "-terse"),
    (["other.sub"], "only one submit file"),
])
def test_refusals(pool, words, said):
    text = f"{HELD}queue 2\nexecutable = /bin/false\nqueue\n"
    assert said in condor_submit(pool, text, *words, "job.sub", status=1).stderr
    assert pool.queue("ClusterId") == []


def test_checks_can_be_turned_off(pool):
    text = "executable = /bin/true\ninput = absent\ncolour = blue\n"
    flags = ["-disable", "-unused", "-maxjobs", "0"]
    assert condor_submit(pool, text + "queue\n", *flags, "job.sub").stderr == ""
    assert condor_submit(pool, text + "skip_filechecks = true\nqueue\n", "-unused", "job.sub").stderr == ""


def test_a_dry_run_needs_no_pool_and_reads_condor_config(pool, tmp_path):
    config = pool.write("condor_config", "ARCH = RISCV\n")
    env = {"CONDOR_CONFIG": str(config), "ROOST_HOME": str(tmp_path / "unmade"), "LAB": "a b"}
    text = f'{HELD}getenv = LAB\narguments = "$(ARCH)"\nqueue\narguments = $(Process)\nqueue\n'
    done = condor_submit(pool, text, "-dry-run", "ads", "job.sub", env=env)
    assert done.stdout == "Dry-Run job(s)..\n2 job(s) dry-run to cluster 1.\n"
    first, second = ads(pool.read("ads"))
    assert (first["Arguments"], first["Environment"]) == ('"RISCV"', "\"'LAB=a b'\"")
    assert (second["ProcId"], second["Args"], second["Arguments"]) == ("1", '"1"', "undefined")
    assert not (tmp_path / "unmade").exists()


@pytest.mark.parametrize("words", [["job.sub"], ["job.sub", "./job.sub"]])
def test_a_dry_run_never_overwrites_the_submit_file(pool, words):
    condor_submit(pool, f"{HELD}queue\n", "-dry-run", *words, status=1)
    assert pool.read("job.sub") == f"{HELD}queue\n"


def test_files_as_windows_and_spreadsheets_save_them(pool):
    pool.write("job.sh", '#!/bin/sh\nprintf "%s|" "$@"\n')
    pool.write("runs.csv", '\ufeffsample,dose\r\nwild type,"0,5"\r\n\r\nmutant,2\r\n,\r\n')
    pool.submit(
        "\ufeffExecutable = job.sh\r\n"
        "Arguments = \"'$(sample)' $(dose)\"  # two words\r\n"
        "Request_Memory = 1 GiB  # plenty\r\n"
        "Output = out.$(Row)\r\nLog = job.log\r\n"
        "Queue sample, dose from [1:] runs.csv  # all of them\r\n")
    pool.wait()
    assert (pool.read("out.1"), pool.read("out.2")) == ("wild type|0,5|", "mutant|2|")
    assert pool.history("RequestMemory") == ["1024"] * 2


def test_a_job_inherits_what_getenv_names_and_not_what_env_reads(pool):
    pool.write("job.sh", '#!/bin/sh\necho "$1 [$READ] [$TAKEN]"\n')
    text = "executable = job.sh\narguments = $ENV(READ)\ngetenv = TAKEN\noutput = out\nlog = job.log\nqueue"
    assert condor_submit(pool, text, "job.sub", env={"READ": "r", "TAKEN": "t"}).stderr == ""
    pool.wait()
    assert pool.read("out") == "r [] [t]\n"


def test_a_deferred_job_waits_for_its_time(pool):
    pool.submit(f"executable = /bin/true\nlog = $(Process).log\nqueue deferral_time in {2**33} 1\n")
    pool.wait("1.log")
    assert pool.queue("ProcId", "JobStatus") == ["0 1"]


def test_a_long_list_and_many_queue_statements_make_the_right_jobs(pool):
    pool.write("items", "".join(f"item{i}\n" for i in range(20000)))
    statements = "".join(f"arguments = line{i}\nqueue\n" for i in range(2000))
    pool.submit(f"{HELD}arguments = $(Item)\nqueue from items\n{statements}")
    assert pool.queue("1.19999", "1.21999", "Args") == ["item19999", "line1999"]
