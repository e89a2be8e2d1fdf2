"""People submit and query from any node, and their event logs are written where they are."""

from conftest import until
from mails import Mailbox

from .lab import PORT
from .test_joining import nodes

WHOLE_LIFE = "000 001 005"


def life_of(host, job):
    """Without the events that a run on another node may add: transfers and sizes."""
    return " ".join(event for event in host.events(job).split() if event not in ("006", "040"))


def submit_held(host, jobs=1):
    return host.submit(f"executable = /bin/true\nlog = job.log\nhold = true\nqueue {jobs}\n")


def submit_waiter(host, flag, lines="queue"):
    """Its log is in the host's own folder. All that it needs to run is shared."""
    return host.submit(
        f"executable = /bin/sh\ntransfer_executable = false\ninitialdir = {flag.parent}\n"
        f"log = {host.dir}/job.log\n"
        f"arguments = \"-c 'until [ -e {flag} ]; do sleep 0.02; done'\"\n{lines}\n")


def test_a_log_is_on_its_submit_host_when_the_submit_returns(lab):
    head, n1, n2 = lab.cluster(2)
    for number in range(1, 11):
        assert submit_held(n1) == number
        assert n1.events(f"{number}.0").startswith("000")
    assert head.read("job.log") == n2.read("job.log") == ""
    assert len(n2.queue("ClusterId")) == 10

    waiting = n1.start("condor_wait", "job.log")
    n2.run("condor_rm", "-all")
    assert waiting.wait() == 0
    assert n1.events("10.0").endswith("009")


def test_each_record_appears_once_whatever_befalls_the_submit_host(lab):
    head = lab.controller("NUM_CPUS = 4\nJOB_DEFAULT_LEASE_DURATION = 8")
    login = lab.node("login", "NUM_CPUS = 0")

    def cut_off():
        login.box.cut_off()
        until(lambda: nodes(head)["login"]["state"] == "away")

    def restart_controller():
        head.kill("roostd")
        head.run("roost", "status")

    for fault in (cut_off, lambda: login.kill("roostd", "roost-worker"), restart_controller):
        flag = lab.shared / f"go-{len(head.history('ClusterId'))}"
        number = submit_waiter(login, flag, "queue 4")
        until(lambda: all(life_of(login, f"{number}.{job}") == "000 001" for job in range(4)))
        fault()
        flag.touch()
        head.run("roost", "wait", number)  # Nobody's answer waits for the log.
        login.box.heal()
        login.run("roost", "status")
        login.wait()
    assert {life_of(login, f"{number}.{job}") for number in (1, 2, 3) for job in range(4)} == {WHOLE_LIFE}


def test_the_controller_writes_the_logs_of_a_submit_host_that_is_removed(lab):
    head, n1 = lab.cluster(1)
    head.dir = n1.dir = lab.shared
    submit_held(head)
    submit_held(n1)
    n1.run("roost", "stop")
    head.run("condor_rm", "-all")
    head.run("roost", "nodes", "remove", "n1")
    head.wait()
    assert head.events("2.0") == head.events("1.0")


def test_nobody_submits_or_queries_from_a_node_that_was_not_invited_to(lab):
    head = lab.controller("NUM_CPUS = 0")
    worker = lab.node("worker", flags=["--no-submit"])
    for command in (["roost", "queue"], ["roost", "run", "--", "true"], ["roost", "invite"]):
        assert "submit" in worker.run(*command, status=1).stderr
    head.dir = lab.shared
    assert head.run("roost", "run", "--wait", "--", "sh", "-c", "echo $ROOST_NODE").stdout == "worker\n"


def test_users_of_a_shared_install_are_matched_by_name(lab):
    head, login = lab.machine("head"), lab.machine("login")
    head.configure(f"LISTEN = {head.box.address}:{PORT}")
    assert "only root" in head.alice.run("roost", "invite", status=1).stderr
    invitation = lab.invitation(by=head.admin)
    assert "only root" in login.alice.run(*invitation, status=1).stderr
    login.root.run(*invitation)

    assert login.alice.uid != head.alice.uid
    submit_held(login.alice)
    assert head.bob.run("condor_q", "-allusers", "-af", "Owner").stdout == "alice\n"
    assert (login.alice.dir / "job.log").stat().st_uid == login.alice.uid
    login.bob.run("condor_rm", "1", status=1)
    assert "no account called carol" in login.add_user("carol").run("roost", "queue", status=1).stderr

    # The controller's groups say who is an administrator.
    login.path("/etc/group").write_text(login.path("/etc/group").read_text().replace(":admin\n", ":bob\n"))
    login.bob.run("roost", "nodes", "drain", "head", status=1)
    login.admin.run("condor_rm", "1")
    login.alice.wait()


def test_mail_leaves_from_the_submit_host_once_that_is_back(lab):
    head = lab.controller("NUM_CPUS = 4")
    login = lab.node("login", "NUM_CPUS = 0")
    box = Mailbox(login)
    login.submit("executable = /bin/true\nnotification = Always\nhold = true\nqueue 3\n")
    login.box.cut_off()
    head.run("condor_rm", 1)
    login.box.heal()
    mail = box.next()
    assert mail["Subject"].endswith("has ended: 3 cancelled") and "On login:" in mail.text
