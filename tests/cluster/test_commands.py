"""What administrators and users see of a cluster, from the controller and from its nodes."""

import json
import os
import pty
import re
import shlex
import stat

from conftest import ROOT, until

from .lab import PORT

AWAIT = "touch {0}/started; until [ -e {0}/go ]; do sleep 0.05; done"


def roost(host, *words, **options):
    return host.run("roost", *words, **options).stdout


def report(host, *words, **options):
    return json.loads(roost(host, *words, "--json", **options))


def refusal(host, *words):
    return host.run("roost", *words, status=1).stderr


def states(host):
    return {node["name"]: node["state"] for node in report(host, "nodes")}


def start_a_job(lab, host, *flags):
    """It runs until there is a file `go` in the shared folder."""
    job = roost(host, "run", *flags, "sh", "-c", AWAIT.format(lab.shared), cwd=lab.shared).strip()
    until((lab.shared / "started").exists)
    (lab.shared / "started").unlink()
    return job


def invite_at_a_terminal(user, answer):
    keyboard, inside = pty.openpty()
    process = user.start("roost", "invite", stdin=inside, stderr=inside)
    os.write(keyboard, answer.encode())
    out, _ = process.communicate()
    screen = os.read(keyboard, 1 << 16).decode()
    os.close(inside)
    os.close(keyboard)
    return process.returncode, out, screen


def test_a_personal_pool_is_told_what_to_set_and_a_flag_sets_it(lab):
    head, node = lab.host("head"), lab.host("n1", "MACHINE_RESOURCE_GPUs = 2")
    settings = head.home / "roost.conf"
    settings.write_bytes(before := b"COUNT_OUTSIDERS = false\r\nNUM_CPUS = 3 \\")
    said = refusal(head, "invite")
    assert f"LISTEN = {head.box.address}:9620\n" in said and str(settings) in said
    assert "it has no port" in refusal(head, "invite", "--listen", "head")
    said = refusal(head, "invite", "--listen", f"{node.box.address}:{PORT}")
    assert "was not added" in said and "old settings stay" not in said
    assert settings.read_bytes() == before

    address = f"{head.box.address}:{PORT}"
    invited = head.run("roost", "invite", "--listen", address, "--nodes", "2", "--expires", "90m")
    assert "good for 2 nodes" in invited.stdout and "(1h30m)" in invited.stdout
    assert "loopback" not in invited.stderr
    assert settings.read_bytes() == before + f"\r\n\r\nLISTEN = {address}\r\n".encode()
    assert report(head, "invite", "--listen", address)["address"] == address
    assert "already listens" in refusal(head, "invite", "--listen", f"{head.box.address}:1")

    line = invited.stdout.splitlines()[-1]
    assert "hexadecimal" in refusal(node, *shlex.split(line[:-1])[1:])
    assert "2 CPUs, 4G of memory and 2 GPUs" in node.run("sh", "-c", line).stdout
    assert [(each["name"], each["state"], each["role"], each["cpus"]["total"])
            for each in report(head, "nodes")] == [("head", "up", "controller", 3), ("n1", "up", "submit", 2)]


def test_a_line_that_is_written_but_not_applied_is_enough_and_loopback_is_pointed_out(lab):
    head = lab.host("head")
    roost(head, "status")
    head.configure(f"LISTEN = 127.0.0.1:{PORT}")
    invited = head.run("roost", "invite")
    assert "only this machine can use the invitation" in invited.stderr
    assert report(head, "doctor")["health"]["link"]["verdict"] == "note"
    lab.host("twin", beside=head).run(*shlex.split(invited.stdout.splitlines()[-1]))
    assert states(head) == {"head": "up", "twin": "up"}


def test_a_shared_install_offers_to_set_listen(lab):
    head, node = lab.machine("head"), lab.machine("n1")
    settings = head.path("/etc/roost/roost.conf")
    before = settings.read_text()
    line = f"LISTEN = {head.box.address}:9620"
    assert "only root and the members" in refusal(head.alice, "invite")
    said = refusal(head.admin, "invite")
    assert line in said and "/etc/roost/roost.conf" in said and "sudo roost invite --listen" in said
    assert line in refusal(head.root, "invite")
    for answer in ("n\n", "\4"):
        assert invite_at_a_terminal(head.root, answer)[0] == 1
    assert settings.read_text() == before

    status, out, screen = invite_at_a_terminal(head.root, "\n")
    assert status == 0 and f"Add `{line}` to /etc/roost/roost.conf? [Y/n]" in screen
    assert settings.read_text() == f"{before}\n{line}\n"
    assert "n1 has joined" in node.root.run("sh", "-c", out.splitlines()[-1]).stdout
    assert states(node.alice) == {"head": "up", "n1": "up"}
    assert "only root" in refusal(head.admin, "backup", "pool.backup")


def test_nodes_are_drained_resumed_and_removed_from_any_submit_host(lab):
    head, n1, n2 = lab.cluster(2)
    assert "did you mean `n1`" in refusal(head, "nodes", "drain", "n2", "N1")
    assert "did you mean `roost nodes remove`" in refusal(head, "nodes", "rm", "n1")
    assert "name the nodes" in refusal(head, "nodes", "remove")
    assert "no use for --force" in refusal(head, "nodes", "drain", "--force", "n1")
    assert set(states(head).values()) == {"up"}

    drained = n1.run("roost", "drain", "--reason", "new fan")
    assert "Draining n1" in drained.stdout and "--all" in drained.stderr
    assert states(n2) == {"head": "up", "n1": "drained", "n2": "up"}
    job = start_a_job(lab, n1)
    for host in (head, n1):
        assert re.search(r"^n1 +drained .*new fan", roost(host, "status"), re.M)
        assert re.search(r"^n2 +up +submit +1/2 ", roost(host, "nodes"), re.M)
        assert re.search(rf"^{job} +running .* n2 ", roost(host, "queue", job), re.M)
    shown = report(n2, "show", job)
    assert (shown["machines"], shown["submitted_on"], shown["ran_apart"]) == (["n2"], "n1", False)
    assert "another machine is still drained" in head.run("roost", "resume").stderr

    refusal(head, "nodes", "remove", "n2")
    waiter = n1.start("roost", "nodes", "drain", "n2", "--wait")
    assert waiter.stdout.readline().startswith("Draining n2")
    (lab.shared / "go").touch()
    assert waiter.wait() == 0
    assert re.search(rf"^{job} +succeeded .* n2 ", roost(n1, "history"), re.M)
    assert "no job" in n1.run("roost", "run", "true").stderr

    assert "Removed n2" in roost(n1, "nodes", "remove", "n2")
    roost(head, "nodes", "resume", "--all")
    roost(n1, "wait")
    assert states(head) == {"head": "up", "n1": "up"}
    assert "n1 has left" in roost(n1, "leave")
    assert states(n1) == {"n1": "up"}


def test_a_gang_and_a_job_that_ran_apart_from_its_folder_are_shown_so(lab):
    head, n1, n2 = lab.cluster(2)
    roost(head, "run", "--wait", "true")
    assert report(head, "show")["ran_apart"] and "does not share the folder" in roost(n1, "show")

    gang = start_a_job(lab, n1, "--nodes", "2")
    shown = report(n2, "show", gang)
    assert (sorted(shown["machines"]), shown["slots"]) == (["n1", "n2"], 2)
    assert "2 nodes, each with cpus 1" in roost(n2, "show", gang)
    assert f" {shown['machine']}+1 " in roost(head, "queue", gang)
    assert sorted(head.run("condor_status", "-claimed", "-af", "Machine").stdout.split()) == ["n1", "n2"]
    claims = n2.run("condor_status", "-claimed", "-af", "ClientMachine", "RemoteUser").stdout
    assert set(claims.splitlines()) == {f"n1 {n2.queue('User')[0]}"}
    n1.submit_script("true", "universe = parallel\nmachine_count = 9\narguments = in$(Node)\nqueue")
    assert "'in$(Node)'" in roost(n1, "queue")
    assert "1 job still runs" in roost(head, "drain", "--all")


def test_a_command_runs_on_the_nodes_that_it_names(lab):
    head, n1, n2, n3 = lab.cluster(3)
    for name in ("n1", "n2", "n3"):
        assert roost(n1, "run", "--on", name, "--wait", "printenv", "ROOST_NODE") == name + "\n"
    roost(head, "run", "--nodes", "2", "--on", "n3,", "--on", "n2", "--wait", "true")
    assert sorted(report(head, "show")["machines"]) == ["n2", "n3"]
    assert "did you mean `n" in refusal(head, "run", "--on", "n1,n22", "true")
    assert "names of nodes" in refusal(head, "run", "--on", "", "true")
    for slip in ("--host", "--nodes"):
        assert "--on" in refusal(head, "run", slip, "n1", "true")
    for slip in (["--drain", "n1"], ["n1", "drain"]):
        assert "roost nodes drain" in refusal(head, "nodes", *slip)

    roost(head, "nodes", "remove", "n3")
    until(lambda: "roost invite" in n3.run("roost", "doctor", status=None).stdout)


def test_every_command_tells_of_a_node_that_is_out_of_contact(lab):
    head, n1 = lab.cluster(1, "NUM_CPUS = 0\nJOB_DEFAULT_LEASE_DURATION = 1h", "MACHINE_RESOURCE_GPUs = 1")
    kept, cancelled = start_a_job(lab, head, "--gpus", "1"), start_a_job(lab, head)
    assert re.search(r"^n1 .* job 1\.0 ", roost(head, "gpus"), re.M)
    assert report(n1, "doctor")["health"]["link"]["verdict"] == "ok"
    n1.box.cut_off()
    head.kill("roost-link")  # The controller would take some twenty seconds to notice by itself.
    until(lambda: states(head)["n1"] == "away")

    for words in (["queue"], ["queue", kept], ["show", kept], ["why", kept]):
        assert re.search(r"no contact with n1.* lease ends in (59m|1h)", roost(head, *words)), words
    assert "no contact with n1" in head.start("roost", "wait", kept).stderr.readline()
    assert re.search(r"^n1 +away +0 of 2 .*out of contact", roost(head, "status"), re.M)
    assert report(head, "nodes", "n1")[0]["leases_end_at"]
    assert report(head, "gpus", "n1")["machines"][0]["gpus"][0]["state"] == "away"
    assert "n1: out of contact" in report(head, "doctor", status=1)["health"]["nodes"]["finding"]
    assert "n1" not in lab.names_up()
    assert head.run("condor_status", "n1", "-af", "Name").stdout == ""
    absent = head.run("condor_status", "-absent", "-af", "Machine", "Absent").stdout
    assert set(absent.splitlines()) == {"n1 true"}
    assert "Went Absent" in head.run("condor_status", "-absent").stdout
    assert "no contact with n1" in head.run("roost", "cancel", cancelled).stderr

    n1.kill("roost-link")
    until(lambda: n1.run("roost", "doctor", status=None).returncode == 1)
    checkup = report(n1, "doctor", status=1)
    link = checkup["health"]["link"]
    assert link["verdict"] == "fault" and head.listen in link["finding"]
    assert checkup["detected"]["machine"]["finding"].startswith("n1: ") and checkup["limits"]

    assert "Declared n1 dead" in roost(head, "nodes", "dead", "n1")
    assert states(head)["n1"] == "dead"
    shown = report(head, "show", kept)
    assert shown["state"] == "waiting" and "n1" in shown["lost_because"]
    assert report(head, "show", cancelled)["state"] == "cancelled"


def test_condors_commands_and_a_node_that_is_no_submit_host(lab):
    head, n1 = lab.cluster(1)
    worker = lab.host("worker")
    assert "nobody can submit" in worker.run(*lab.invitation("--no-submit")).stdout
    assert report(n1, "nodes", "worker")[0]["role"] == "execute"
    assert "execute-only" in report(worker, "doctor")["health"]["link"]["finding"]

    for name in ("head", "n1", head.listen):
        assert "Schedd: head" in n1.run("condor_q", "-name", name).stdout
    n1.run("condor_rm", "-name", "worker", "-all", status=1)
    assert set(n1.run("condor_status", "-direct", "worker", "-af", "Machine").stdout.split()) == {"worker"}
    assert "on that machine" in n1.run("condor_reconfig", "-name", "head", status=1).stderr
    assert head.listen in n1.run("condor_config_val", "CORES_KEPT_PER_GPU").stderr
    assert head.run("condor_config_val", "CORES_KEPT_PER_GPU").stderr == ""

    script = n1.write("elsewhere.sh", "#!/opt/only-on-other-nodes/python\n")
    assert "warning" in n1.run("roost", "run", "--hold", script).stderr


def test_a_backup_is_private_and_whole_and_a_move_that_cannot_be_written_moves_nothing(lab):
    head, n1 = lab.cluster(1)
    successor = lab.host("next")
    address = f"{successor.box.address}:{PORT}"
    job = start_a_job(lab, n1)
    for target in ("no-such-folder/pool", ".", "/dev/null", head.home / "state/queue.db"):
        refusal(head, "backup", target, "--move-to", address)
    assert "no node could dial" in refusal(head, "backup", "pool", "--move-to", f"0.0.0.0:{PORT}")
    head.run("sh", "-c", f"trap '' XFSZ; ulimit -f 1; exec roost backup pool --move-to {address}", status=1)
    refusal(n1, "backup", "pool")
    assert list(head.dir.iterdir()) == list(n1.dir.iterdir()) == []
    assert report(head, "status")["trouble"] is None

    file = lab.shared / "pool.backup"
    size = report(head, "backup", file)["size"]
    assert (stat.S_IMODE(file.stat().st_mode), file.stat().st_size) == (0o600, size)
    daemon = report(head, "status")["pid"]
    assert "has nodes" in refusal(head, "restore", file)
    refusal(head, "restore", head.write("notes.txt", "no backup"))
    assert report(head, "status")["pid"] == daemon

    assert "roost restore pool.backup" in roost(head, "backup", file, "--move-to", address)
    assert report(successor, "restore", file) == {"file": str(file), "is_started": True}
    until(lambda: states(successor).get("n1") == "up")
    (lab.shared / "go").touch()
    roost(n1, "wait", job)
    assert report(successor, "show", job)["starts"] == 1


def test_the_manuals_recipe_sends_each_job_to_a_slot_of_its_kind(lab):
    blocks = (ROOT / "docs/cluster.md").read_text().split("```")[1::2]
    of_node, of_controller = (re.sub(r"LISTEN.*", "", block) for block in blocks[-2:])
    head, _ = lab.cluster(1, of_controller, of_node + "MACHINE_RESOURCE_GPUs = 2")
    for line in ("+CpuIntensity = 90\n+IOIntensity = 10", "+GpuIntensity = 90\nrequest_GPUs = 1",
                 "+IOIntensity = 90"):
        head.submit_script("true", f"{line}\nqueue")
    head.wait()
    slots = [int(re.match(r"slot(\d+)", head.history(str(job), "LastRemoteHost")[0])[1]) for job in (1, 2, 3)]
    assert slots[0] <= 8 and slots[1] in (9, 10) and slots[2] in (11, 12)
