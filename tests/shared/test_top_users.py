"""`roost top` with several users."""

import re

from terminal import Terminal


def test_users_have_colours_and_only_their_own_jobs_to_read_and_change(machine):
    for user in (machine.alice, machine.bob):
        user.run("roost", "run", "--cpus=2", "--", "sh", "-c", "echo secret of $(id -un); exec sleep 1000")
    with Terminal(machine.bob) as terminal:
        terminal.enter("roost top")
        terminal.expect(r"^>1\.0 +alice .*\n 2\.0 +bob .*\nWaiting none")
        screen = terminal.screen(colours=True)
        in_bar = re.findall(r"38;5;(\d+)m■+", re.search("CPU.*Mem|CPU.*", screen)[0])
        assert in_bar == [re.search(rf"38;5;(\d+)m■\S* \S*{name}", screen)[1] for name in ("alice", "bob")]
        assert len(set(in_bar)) == 2
        for key, deed in (("c", "cancel it"), ("o", "read its output"), ("h", "hold it")):
            terminal.press(key)
            terminal.expect(f"1.0 is alice's, so you cannot {deed}")

        terminal.press("u", "o")
        terminal.expect("^secret of bob")
        terminal.press("q", "c", "y")
        terminal.expect("Running none")
    assert machine.alice.queue(1, "JobStatus") == ["2"]
