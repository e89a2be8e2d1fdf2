"""roost.conf and condor_config_val. The language itself is tested in tests/unit/{macro,config}."""

import pytest

CONFIG = """\
Lab_A = $(LAB_B) x
LAB_B = 1 + 1
EMPTY =
SCHEDD.LAB_B = schedd
second.LAB_B = local
MINUTE = 60
LOCAL_CONFIG_FILE = local.conf
"""


@pytest.fixture
def config_val(pool):
    pool.write("main.conf", CONFIG)
    pool.write("local.conf", "LINES @=end\none\ntwo\n@end\n")

    def run(*arguments, env=None, **options):
        env = {"CONDOR_CONFIG": "main.conf"} | (env or {})
        return pool.run("condor_config_val", *arguments, env=env, **options)

    return run


def slot(pool, *attributes, **options):
    return pool.run("condor_status", "-af", *attributes, **options)


@pytest.mark.parametrize("arguments, output", [
    ("lab_a LINES", "1 + 1 x\none\ntwo\n"),
    ("-raw LAB_A", "$(LAB_B) x\n"),
    ("-evaluate LAB_B", "2\n"),
    ("-default HOUR", "3600\n"),
    ("-v lab_a", "Lab_A = 1 + 1 x\n # at: main.conf, line 1\n # raw: Lab_A = $(LAB_B) x\n\n"),
    ("-subsystem schedd LAB_A", "schedd x\n"),
    ("-schedd -local-name second LAB_A", "local x\n"),
    ("-macro $INT(LAB_B,%03d)", "002\n"),
    ("-macro:path /a//./b", "/a/b\n"),
    ("-root-config local.conf -config", "\tlocal.conf\n"),
    ("-config", "\tmain.conf\n\tlocal.conf\n"),
    ("use role", "use ROLE accepts\n  CentralManager\n  Execute\n  Personal\n  Submit\n"),
    ("use role:submit", "use ROLE:Submit is\n\tDAEMON_LIST = $(DAEMON_LIST) SCHEDD\n"),
])
def test_flags(config_val, arguments, output):
    assert config_val(*arguments.split()).stdout == output


def test_dump_lists_matching_names_raw_unless_asked(config_val):
    def dumped(*arguments):
        lines = config_val("-dump", *arguments).stdout.splitlines()
        return [line for line in lines if line and not line.startswith("#")]

    assert dumped("^lab") == ["Lab_A = $(LAB_B) x", "LAB_B = 1 + 1"]
    assert dumped("-expand", "_a$") == ["Lab_A = 1 + 1 x"]
    assert "NUM_CPUS = $(DETECTED_CPUS)" in dumped()


def test_the_summary_leaves_out_defaults_and_a_written_file_reads_back(config_val):
    summary = config_val("-summary").stdout
    assert "# from local.conf\n#\nLINES @=end\n" in summary
    assert "MINUTE" not in summary
    config_val("-writeconfig", "all.conf")
    assert config_val("-root-config", "all.conf", "LAB_A", "LINES").stdout == "1 + 1 x\none\ntwo\n"


def test_an_undefined_or_empty_name_fails_and_the_others_are_still_printed(config_val):
    done = config_val("none", "EMPTY", "LAB_B", status=1)
    assert (done.stdout, done.stderr) == ("1 + 1\n", "Not defined: NONE\nNot defined: EMPTY\n")


@pytest.mark.parametrize("arguments, message", [
    ("", "give the name of a macro"),
    ("-verbos3 A", "did you mean -verbose?"),
    ("-set A=1", "edit roost.conf"),
    ("-dump (", "not a regular expression"),
    ("-root-config none.conf A", "cannot read none.conf"),
    ("use role:none", "Not defined"),
])
def test_refusals(config_val, arguments, message):
    assert message in config_val(*arguments.split(), status=1).stderr


def test_variables_go_before_the_files(config_val):
    assert config_val("LAB_A", env={"_condor_lab_b": "$(LAB_B) + 1"}).stdout == "1 + 1 + 1 x\n"
    config_val("LAB_A", env={"CONDOR_CONFIG": "ONLY_ENV"}, status=1)


def test_without_condor_config_it_reads_roost_conf_and_starts_nothing(pool):
    assert pool.run("condor_config_val", "NUM_CPUS").stdout == "4\n"
    (pool.home / "roost.conf").unlink()
    assert int(pool.run("condor_config_val", "NUM_CPUS").stdout) >= 1
    assert list(pool.home.iterdir()) == []


def test_the_daemon_reads_only_roost_conf(pool):
    other = pool.write("other.conf", "NUM_CPUS = 9\nMEMORY = 9\n")
    env = {"CONDOR_CONFIG": str(other), "_CONDOR_MEMORY": "7"}
    assert pool.run("condor_config_val", "NUM_CPUS", "MEMORY", env=env).stdout == "9\n7\n"
    assert slot(pool, "Cpus", "Memory", env=env).stdout == "4 8192\n"


def test_a_file_saved_on_windows_shapes_the_machine(pool):
    (pool.home / "site.conf").write_text('Site = "lab"\nSTARTD_ATTRS = Site\n')
    pool.configure("\ufeffnum_cpus = 3 # of 4\r\nMEMORY = 2 GiB\r\nMACHINE_RESOURCE_seats = 5\r\n"
                   "include : site.conf\r\n")
    done = slot(pool, "Cpus", "Memory", "seats", "Site")
    assert (done.stdout, done.stderr) == ("3 2048 5 lab\n", "")


def test_the_pool_starts_despite_settings_that_have_no_effect(pool):
    pool.configure("NUM_CPUS = 3\nMEMROY = 1G\nCONDOR_HOST = 127.0.0.1\nrequest_cpus = 2\n")
    done = slot(pool, "Cpus")
    assert done.stdout == "3\n"
    for warning in ("roost.conf:2: warning", "did you mean MEMORY?", "CONDOR_HOST has no effect",
                    "belongs in a submit file"):
        assert warning in done.stderr


def test_a_broken_file_is_reported_and_can_be_mended(pool):
    pool.configure("MEMORY = 1G\nNUM_CPUS = four\n")
    assert "roost.conf:2: error: NUM_CPUS must be a whole number" in slot(pool, "Cpus", status=1).stderr
    pool.configure("NUM_CPUS = 2\n")
    assert slot(pool, "Cpus").stdout == "2\n"
