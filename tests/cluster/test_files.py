"""Jobs whose files are on another machine than they are."""

import json
import os
import threading

import pytest
from conftest import until

from .lab import PORT

MIB = 1 << 20


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def leftovers(*folders):
    return [path for folder in folders for path in folder.rglob(".roost-*")]


class Reader:
    """Gathers what a command prints, while the test goes on."""

    def __init__(self, process):
        self.process, self.lines = process, []
        self.thread = threading.Thread(target=self.gather, daemon=True)
        self.thread.start()

    def gather(self):
        for line in self.process.stdout:
            self.lines.append(line)

    @property
    def text(self):
        return "".join(self.lines)

    def finish(self):
        self.thread.join()
        assert self.process.wait() == 0, self.process.stderr.read()
        return self.text


def test_files_travel_to_a_node_that_lacks_the_folder(lab):
    head, n1 = lab.cluster(1)
    for number in range(300):
        head.write(f"data/{number}", f"{number}\n")
    head.write("question", "six times nine\n")
    head.write("job.out", "left by an earlier job\n")
    head.submit_script(
        'cat; cat data/* | wc -l > count; mkdir -p deep/er; pwd > deep/er/where; echo "$ROOST_NODE" >&2\n'
        "echo changed > data/7; ln -s /etc elsewhere",
        'transfer_input_files = data\ninput = question\noutput = job.out\nerror = job.err\n'
        'transfer_output_remaps = "count = results/count"\nqueue')
    head.wait()
    assert head.read("job.out") == "six times nine\n"
    assert head.read("job.err").startswith("n1\nroost: the link 'elsewhere' was not brought back")
    assert (head.read("results/count"), head.read("data/7")) == ("300\n", "changed\n")
    assert head.read("deep/er/where").startswith(str(n1.home))
    assert head.events("1.0").replace(" 006", "") == "000 040 040 001 040 040 005"

    # What goes wrong holds the job as it would on one machine.
    moves = "should_transfer_files = YES\n"
    head.submit_script("touch made", f"{moves}transfer_output_files = made, missing\nqueue")
    head.submit_script("true", f"{moves}transfer_input_files = question\nhold = true\nqueue")
    head.submit_script("true", "input = question\nhold = true\nqueue")
    (head.dir / "question").unlink()
    head.run("condor_release", "3", "4")
    until(lambda: head.queue("JobStatus") == ["5"] * 3)
    assert head.queue("HoldReasonCode", "HoldReasonSubCode") == ["12 2", "13 2", "8 2"]
    assert f"'{head.dir}/question'" in head.queue(3, "HoldReason")[0]
    assert (head.dir / "made").exists()

    # A node's path does not leave the folder by a link that is there.
    (head.box.folder / "outside").mkdir()
    (head.dir / "door").symlink_to("../../outside")
    escape = head.submit_script("mkdir door; touch door/x")
    until(lambda: head.queue(escape, "HoldReasonCode") == ["12"])
    assert tree(head.box.folder / "outside") == [] == leftovers(head.dir)


def test_a_job_runs_in_place_only_where_its_folder_is_truly_shared(lab):
    head, n1 = lab.cluster(1)

    def where(folder, *command):
        return head.run("roost", "run", "--wait", "--", "sh", "-c", 'pwd; "$@"', "sh", *command,
                        cwd=folder).stdout.splitlines()

    assert where(lab.shared, "printenv", "ROOST_HOME", "ROOST_NODE") == [str(lab.shared), str(n1.home), "n1"]
    assert tree(lab.shared) == []

    sealed = lab.shared / "sealed"
    sealed.mkdir()
    for host in head, n1:
        host.box.shell('mount --bind -o ro "$1" "$1"', sealed)
    assert where(sealed) == [str(sealed)]

    for host in head, n1:
        (host.box.local / "data").write_text(f"{host.name}'s\n")
    folder, data = where(lab.local, "sed", "w copy", "data")
    assert folder.startswith(str(n1.home)) and data == "head's"
    assert (tree(head.box.local), tree(n1.box.local)) == (["copy", "data"], ["data"])

    head.write("stay.sub", "executable = /bin/cat\narguments = data\nshould_transfer_files = NO\n"
                           f"initialdir = {lab.local}\noutput = out\nlog = {head.dir}/job.log\nqueue\n")
    head.run("condor_submit", "stay.sub")
    head.wait()
    assert (head.box.local / "out").read_text() == "n1's\n"


def test_a_shared_sweep_goes_on_without_its_submit_host(lab):
    head, n1 = lab.cluster(1, node_settings="NUM_CPUS = 1")
    desk = lab.node("desk", "NUM_CPUS = 0")
    desk.dir = lab.shared
    desk.submit_script("echo $1; await go", "arguments = $(Process)\noutput = out.$(Process)\nqueue 3")
    until(lambda: desk.read("out.0"))
    desk.box.cut_off()
    desk.write("go", "")
    until(lambda: desk.read("out.2") == "2\n")


def test_a_common_input_crosses_the_network_once_for_each_node(lab):
    head, n1 = lab.cluster(1, node_settings="NUM_CPUS = 4")
    head.write("common", os.urandom(8 * MIB))
    before = n1.box.bytes_received()
    head.submit_script("cksum < common; echo spoilt > common",
                       'transfer_input_files = common\ntransfer_output_files = ""\n'
                       "output = sum.$(Process)\nqueue 10")
    head.wait()
    assert 8 * MIB < n1.box.bytes_received() - before < 12 * MIB
    assert {head.read(f"sum.{job}") for job in range(10)} == {head.run("sh", "-c", "cksum < common").stdout}
    assert tree(n1.home / "local/cache/inputs") == []


def test_output_is_followed_from_any_submit_host_and_comes_home_once(lab):
    head, n1 = lab.cluster(1)
    desk = lab.node("desk", "NUM_CPUS = 0")
    numbers = "".join(f"{number}\n" for number in range(1, 100_001))
    head.submit_script(f"echo begun; echo working > state; await {lab.shared}/go; seq 100000",
                       "output = job.out\nqueue")
    readers = [Reader(host.start("roost", "logs", "-f", "1")) for host in (head, desk)]
    until(lambda: all(reader.text == "begun\n" for reader in readers))
    assert head.read("job.out") == ""
    assert desk.run("condor_tail", "1.0").stdout == "begun\n"
    until(lambda: desk.run("condor_tail", "1.0", "state", status=None).stdout == "working\n")

    # A hold brings the output home, and the next run adds to it.
    head.run("roost", "hold", "1")
    assert [reader.finish() for reader in readers] == ["begun\n"] * 2
    head.run("roost", "release", "1")
    readers = [Reader(host.start("roost", "logs", "-f", "1")) for host in (head, desk)]
    readers.append(Reader(desk.start("condor_tail", "-auto-retry", "-follow", "1.0")))
    until(lambda: all(reader.text == "begun\nbegun\n" for reader in readers))
    (lab.shared / "go").touch()
    whole = "begun\nbegun\n" + numbers
    assert all(reader.finish() == whole for reader in readers)
    assert head.read("job.out") == whole
    assert desk.run("roost", "logs", "--tail", "2", "1").stdout == "99999\n100000\n"

    # And the other way round, from node to node.
    desk.write("greet", "#!/bin/sh\necho hello; echo there >&2\n")
    ran = desk.run("roost", "run", "--wait", "./greet")
    assert (ran.stdout, ran.stderr) == ("hello\n", "there\n")
    assert json.loads(head.run("roost", "logs", "--json", "2").stdout)[0]["stderr"] == "there\n"


def test_transfers_outlast_the_death_of_either_daemon(lab):
    head, n1 = lab.cluster(1)
    data = os.urandom(6 * MIB)
    head.write("input", data)
    for host in head, n1:
        host.box.limit_rate("20mbit")
    received = n1.box.bytes_received()
    head.submit_script("cp input result; echo once", "transfer_input_files = input\noutput = out\nqueue")
    until(lambda: n1.box.bytes_received() > received + MIB)

    # Another job gets by meanwhile.
    head.run("roost", "run", "--wait", "true")
    head.kill("roostd")
    head.run("roost", "status")
    until(lambda: any(".roost-" in name for name in os.listdir(head.dir)))
    n1.kill("roostd")
    n1.run("roost", "status", status=None)
    head.wait()
    assert (head.dir / "result").read_bytes() == data
    assert (head.read("out"), head.history(1, "NumJobStarts")) == ("once\n", ["1"])
    until(lambda: leftovers(head.dir) == [])


@pytest.mark.long
def test_a_partition_in_a_transfer_is_waited_out_and_a_cancel_ends_one(lab):
    head, n1 = lab.cluster(1)
    data = os.urandom(4 * MIB)
    head.write("input", data)
    head.box.limit_rate("1mbit")
    received = n1.box.bytes_received()
    head.submit_script("cp input result", "transfer_input_files = input\nqueue 2")
    until(lambda: n1.box.bytes_received() > received + MIB // 4)
    head.run("roost", "cancel", "1.0")
    until(lambda: head.queue("ProcId") == ["1"])
    n1.box.cut_off()
    until(lambda: "n1" not in lab.names_up())
    head.box.limit_rate("1gbit")
    n1.box.heal()
    head.wait()
    assert (head.dir / "result").read_bytes() == data


def test_in_a_shared_install_files_are_read_and_written_as_their_owner(lab):
    head, node = lab.machine("head"), lab.machine("n1")
    head.configure(f"NUM_CPUS = 0\nLISTEN = {head.box.address}:{PORT}")
    node.root.run(*lab.invitation(by=head.root))
    alice = head.alice
    alice.write("data", "hers\n")
    alice.submit_script(f"cat data; id -u > result; await {lab.shared}/go",
                        "transfer_input_files = data\noutput = out.$(Process)\nqueue 2")
    until(lambda: alice.run("condor_tail", "1.0", status=None).stdout == "hers\n")
    assert head.admin.run("condor_tail", "1.0").stdout == "hers\n"
    assert "alice" in head.bob.run("roost", "logs", "1.0", status=1).stderr
    (lab.shared / "go").touch()
    alice.wait()
    assert alice.read("result") == f"{node.alice.uid}\n" != f"{alice.uid}\n"
    assert {path.stat().st_uid for path in alice.dir.iterdir()} == {alice.uid}
    assert node.alice.run("roost", "logs", "1.1").stdout == "hers\n"
    assert "Permission denied" in node.admin.run("roost", "logs", "1.1", status=1).stderr

    held = alice.submit_script("true", "transfer_input_files = data\nhold = true\nqueue")
    (alice.dir / "data").unlink()
    (alice.dir / "data").symlink_to(head.bob.write("secret", "his\n"))
    alice.run("condor_release", held)
    until(lambda: alice.queue(held, "HoldReasonCode", "HoldReasonSubCode") == ["13 13"])


@pytest.mark.long
def test_results_wait_for_a_submit_host_that_is_cut_off_unless_the_job_is_cancelled(lab):
    head, n1 = lab.cluster(1)
    desk = lab.node("desk", "NUM_CPUS = 0")
    desk.submit_script(f"touch {lab.shared}/up.$1; await {lab.shared}/go; echo done > result.$1",
                       "arguments = $(Process)\nqueue 2")
    until(lambda: tree(lab.shared) == ["up.0", "up.1"])
    desk.box.cut_off()
    (lab.shared / "go").touch()
    until(lambda: "desk" not in lab.names_up())
    head.run("roost", "cancel", "1.1")
    until(lambda: head.queue("ProcId") == ["0"])
    desk.box.heal()
    desk.wait()
    assert (desk.read("result.0"), desk.read("result.1")) == ("done\n", "")


def test_each_run_of_a_gang_gets_the_inputs_and_returns_its_outputs(lab):
    head, n1, n2 = lab.cluster(2, node_settings="NUM_CPUS = 1")
    head.write("data", "for all\n")
    head.submit_script('cat data; echo "$ROOST_NODE" > "from.$_CONDOR_PROCNO"',
                       "universe = parallel\nmachine_count = 2\ntransfer_input_files = data\n"
                       'output = out.$(Node)\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"\nqueue')
    head.wait()
    assert [head.read(f"out.{rank}") for rank in range(2)] == ["for all\n"] * 2
    assert {head.read(f"from.{rank}") for rank in range(2)} == {"n1\n", "n2\n"}

    head.write("rank", '#!/bin/sh\ncp data "copy.$ROOST_NODE"\n')
    head.run("roost", "run", "--nodes", "2", "--wait", "--", "sh", "-c",
             'for node in n1 n2; do "$ROOST_RSH" $node ./rank data; done')
    assert [head.read(f"copy.{node}") for node in ("n1", "n2")] == ["for all\n"] * 2
