"""Mail and commands are sent by their owner, and by nobody with more rights."""

from conftest import until
from mails import Mailbox


def test_they_run_as_the_owner_and_the_command_is_private(machine):
    alice, bob = machine.alice, machine.bob
    box = Mailbox(alice)
    alice.run("roost", "run", "--notify", "--notify-command", "echo $(id -un) $HOME > x; mv x who # secret",
              "false")
    mail = box.next()
    assert (mail.account, mail.arguments[2:]) == ("alice", ["alice"])
    assert until(lambda: alice.read("who")) == f"alice {alice.env['HOME']}\n"

    alice.submit("executable = /bin/true\nurl = secret\nnotify_command = /bin/false $(url)\nqueue\n")
    until(lambda: "status 1" in alice.run("roost", "show", 2).stdout.partition("Not sent")[2])
    assert alice.run("condor_history", "-l").stdout.count("secret") == 2
    assert "secret" not in bob.run("condor_history", "-l").stdout + machine.journal()
