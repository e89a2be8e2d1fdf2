"""File transfer, from the submit file to the files that come home."""

import errno
import os
from pathlib import Path

import pytest
from conftest import until

WITH_TRANSFER = "000 040 040 001 040 040 005"


def submit(pool, script, *lines, queue="queue", **options):
    """Submits a script that runs in a scratch folder. $HOME_DIR is the folder that it was submitted from."""
    preamble = f'HOME_DIR="{pool.dir}"; echo "$PWD" >>"{pool.dir}/../scratch"\n'
    return pool.submit_script(preamble + script, "\n".join(["should_transfer_files = YES", *lines, queue]),
                              **options)


def run(pool, script, *lines, **options):
    submit(pool, script, *lines, **options)
    until(lambda: set(pool.queue("JobStatus")) <= {"5"})
    assert pool.queue("HoldReason") == []
    pool.wait()


def hold_of(pool, job="1.0"):
    """Waits for the job to be held, and returns the code, the subcode and the reason."""
    until(lambda: pool.queue(job, "JobStatus") not in (["1"], ["2"]))
    [line] = pool.queue(job, "HoldReasonCode", "HoldReasonSubCode", "HoldReason")
    code, subcode, reason = line.split(" ", 2)
    return int(code), int(subcode), reason


def files(pool):
    """All in the working folder but what submitting leaves there."""
    found = (str(path.relative_to(pool.dir)) for path in pool.dir.rglob("*") if path.is_file())
    return " ".join(sorted(name for name in found if not name.startswith(("job.", "script"))))


def scratch_folders(pool):
    return [Path(line) for line in pool.read("../scratch").splitlines()]


def assert_scratch_is_gone(pool):
    assert scratch_folders(pool) != []
    assert [folder for folder in scratch_folders(pool) if folder.exists()] == []


LISTS = [
    ("d/e/g", False, "g"),
    ("d", False, "d/e/g d/f"),
    ("d/", False, "e/g f"),
    ("d/e/ , top", False, "g top"),
    ("d/e/g, top", True, "d/e/g top"),
    ("d/e", True, "d/e/g"),
]


@pytest.mark.parametrize("listed, preserve, arrives", LISTS)
def test_inputs_arrive_under_the_names_that_the_list_gives(pool, listed, preserve, arrives):
    for name in "d/e/g", "d/f", "top", "unlisted":
        pool.write(name, name)
    run(pool, "find * -type f ! -name '*.sh' | sort", "output = job.out",
        f"transfer_input_files = {listed}", f"preserve_relative_paths = {preserve}")
    assert pool.read("job.out").split() == arrives.split()


@pytest.mark.parametrize("listed, preserve, arrives", [*LISTS, ('""', False, "")])
def test_only_listed_outputs_come_back(pool, listed, preserve, arrives):
    run(pool, "mkdir -p d/e; touch d/e/g d/f top unlisted",
        f"transfer_output_files = {listed}", f"preserve_relative_paths = {preserve}")
    assert files(pool) == arrives


def test_without_a_list_what_is_new_or_changed_comes_back(pool):
    pool.write("data/same", "1")
    pool.write("data/edited", "1")
    run(pool, "printf 2 >edited; mkdir sub; touch new .hidden sub/deep tmp/junk\n"
              "test -f .job.ad -a -f .machine.ad", "transfer_input_files = data/")
    assert files(pool) == ".hidden data/edited data/same edited new sub/deep"
    assert (pool.read("edited"), pool.read("data/edited")) == ("2", "1")
    assert pool.history("ExitCode") == ["0"]
    assert pool.events("1.0").replace(" 006", "") == WITH_TRANSFER


def test_each_job_of_a_sweep_has_its_own_folder_and_inputs(pool):
    for i in range(20):
        pool.write(f"work/run{i}/in{i}.txt", f"input {i}")
    run(pool, 'tr a-z A-Z <"$1" >result', "arguments = in$(Process).txt", "initialdir = work/run$(Process)",
        "transfer_input_files = in$(Process).txt", f"log = {pool.dir}/job.log", queue="queue 20")
    assert [pool.read(f"work/run{i}/result") for i in range(20)] == [f"INPUT {i}" for i in range(20)]
    assert len(set(scratch_folders(pool))) == 20
    assert_scratch_is_gone(pool)


def test_contents_modes_and_odd_names_survive_both_ways(pool):
    content = os.urandom(3 << 20)
    pool.write("in/größe 1.bin", content)
    pool.write("in/tool", "#!/bin/sh\nmv 'größe 1.bin' 'new\nline'; touch secret; chmod 600 secret\n")
    run(pool, "./tool", "transfer_input_files = in/", "transfer_output_remaps = \"secret = kept\"")
    assert (pool.dir / "new\nline").read_bytes() == content
    assert (pool.dir / "kept").stat().st_mode & 0o777 == 0o600
    assert f"\t{len(content)}  -  Run Bytes Sent By Job" in pool.read("job.log")


def test_folders_are_made_under_the_submitters_umask(pool):
    run(pool, "touch a", 'transfer_output_remaps = "a = new/a"', umask=0o027)
    assert [(pool.dir / name).stat().st_mode & 0o777 for name in ("new", "new/a")] == [0o750, 0o640]


def test_a_transferred_program_needs_no_x_bit(pool):
    pool.write("bin/tool", '#!/bin/sh\ntest "$0" -ef ./tool && echo copied\n').chmod(0o644)
    pool.submit("executable = bin/tool\nshould_transfer_files = YES\noutput = job.out\nlog = job.log\nqueue")
    pool.wait()
    assert (pool.read("job.out"), files(pool)) == ("copied\n", "bin/tool")


def test_a_program_that_is_not_transferred_runs_where_it_is(pool):
    run(pool, 'echo "$0" *', "transfer_executable = false", "output = job.out")
    assert pool.read("job.out") == f"{pool.dir}/script0.sh tmp\n"


def test_standard_streams_are_those_of_the_submit_folder(pool):
    pool.write("data/words", "hello")
    run(pool, "cat; echo oops >&2", "input = data/words", "output = new/out", "error = other/deep/err")
    assert (pool.read("new/out"), pool.read("other/deep/err")) == ("hello", "oops\n")
    assert files(pool) == "data/words new/out other/deep/err"


def test_standard_output_may_be_listed_and_remapped_like_a_file(pool):
    run(pool, "echo said; echo oops >&2", "output = out", "error = err", "transfer_output_files = err",
        'transfer_output_remaps = "out = logs/out"')
    assert (pool.read("logs/out"), pool.read("err"), files(pool)) == ("said\n", "oops\n", "err logs/out")


def test_remaps_rename_files_and_folders(pool):
    run(pool, "mkdir res; touch a b c junk res/x 'semi;colon'",
        f'transfer_output_remaps = "a = new/dir/a.$(Process); b={pool.dir}/absolute ; junk = /dev/null; '
        'res = results/$(Cluster); semi\\;colon = plain"')
    assert files(pool) == "absolute c new/dir/a.0 plain results/1/x"


@pytest.mark.parametrize("mode", ["IF_NEEDED", "NO"])
def test_on_a_shared_file_system_a_job_runs_in_place(pool, mode):
    run(pool, "touch made", f"should_transfer_files = {mode}")
    assert (scratch_folders(pool), files(pool)) == ([pool.dir], "made")
    assert "040" not in pool.events("1.0")


@pytest.mark.parametrize("when, ending, arrives", [
    ("ON_EXIT", "exit 3", "result"),
    ("ON_EXIT", "kill -9 $$", "result"),
    ("ON_SUCCESS", "exit 0", "result"),
    ("ON_SUCCESS", "exit 3", ""),
    ("ON_SUCCESS", "kill -9 $$", ""),
])
def test_when_to_transfer_output(pool, when, ending, arrives):
    run(pool, f"touch result; echo said; {ending}", f"when_to_transfer_output = {when}", "output = job.out")
    assert (files(pool), pool.read("job.out")) == (arrives, "said\n")
    assert_scratch_is_gone(pool)


@pytest.mark.parametrize("when, steps", [("ON_EXIT", "step\n"), ("ON_EXIT_OR_EVICT", "step\nstep\n")])
def test_a_stopped_run_hands_its_files_to_the_next_only_if_asked(pool, when, steps):
    submit(pool, 'echo step >>state; touch "$HOME_DIR/job.started"; await "$HOME_DIR/job.go"',
           f"when_to_transfer_output = {when}")
    until((pool.dir / "job.started").exists)
    pool.run("condor_hold", "1.0")
    until(lambda: "004" in pool.events("1.0"))
    assert pool.read("state") == ""
    pool.write("job.go", "")
    pool.run("condor_release", "1.0")
    pool.wait()
    assert (pool.read("state"), files(pool)) == (steps, "state")
    assert_scratch_is_gone(pool)


def test_a_missing_input_holds_the_job_until_it_is_there(pool):
    submit(pool, "cp late result", "transfer_input_files = late", "hold = true")
    pool.run("condor_release", "1.0")
    code, subcode, reason = hold_of(pool)
    assert (code, subcode) == (13, errno.ENOENT)
    assert "Transfer input files failure" in reason and f"{pool.dir}/late" in reason
    assert scratch_folders(pool) == []

    pool.write("late", "here now")
    pool.run("condor_release", "1.0")
    pool.wait()
    assert pool.read("result") == "here now"


def test_two_inputs_of_one_name_hold_the_job(pool):
    pool.write("a/x", "a")
    pool.write("b/x", "b")
    submit(pool, "true", "transfer_input_files = a/, b/")
    code, _, reason = hold_of(pool)
    assert code == 13 and "a/x" in reason and "b/x" in reason


@pytest.mark.parametrize("line, subcode, named", [
    ("transfer_output_files = a, missing, z", errno.ENOENT, "missing"),
    ('transfer_output_remaps = "m = job.sub/m"', errno.ENOTDIR, "job.sub"),
])
def test_an_output_that_cannot_come_back_holds_the_job_and_costs_no_other(pool, line, subcode, named):
    submit(pool, "touch a m z; echo said", line, "output = job.out")
    hold = hold_of(pool)
    assert hold[:2] == (12, subcode)
    assert "Transfer output files failure" in hold[2] and named in hold[2]
    assert (files(pool), pool.read("job.out")) == ("a z", "said\n")
    assert_scratch_is_gone(pool)


def test_a_removed_job_brings_nothing_back_and_leaves_no_scratch(pool):
    submit(pool, 'touch result "$HOME_DIR/job.started"; await never')
    until((pool.dir / "job.started").exists)
    pool.run("condor_rm", "1")
    pool.wait()
    assert files(pool) == ""
    assert_scratch_is_gone(pool)


def test_scratch_is_removed_whatever_the_job_left_there(pool):
    pool.write("data/precious", "kept")
    run(pool, 'ln -s "$HOME_DIR/data" link; mkfifo pipe; mkdir -p "$(printf "deep/%.0s" $(seq 1500))"\n'
              "mkdir -p locked/in; touch locked/in/file; chmod 0 locked/in locked",
        'transfer_output_files = ""')
    assert_scratch_is_gone(pool)
    assert pool.read("data/precious") == "kept"


def test_outputs_come_back_while_the_daemon_is_down(pool):
    submit(pool, 'touch "$HOME_DIR/job.started"; await "$HOME_DIR/job.go"; echo done >result')
    until((pool.dir / "job.started").exists)
    assert pool.kill("roostd")
    pool.write("job.go", "")
    until(lambda: pool.read("result") == "done\n")
    until(lambda: pool.history("ExitCode") == ["0"])
    pool.wait()
    assert pool.events("1.0").replace(" 006", "") == WITH_TRANSFER
    assert len(scratch_folders(pool)) == 1
    assert_scratch_is_gone(pool)
