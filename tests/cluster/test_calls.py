"""Calls between any two nodes, which the controller joins."""

import os

from conftest import until


def submit_copy(host, node, name):
    """A job on that node, which sends its input back under another name."""
    return host.submit_script(f"cp {name} {name}.$ROOST_NODE", f"""
        should_transfer_files = YES
        transfer_input_files = {name}
        requirements = Machine == "{node}"
        queue""")


def test_files_pass_between_any_two_nodes(lab):
    hosts = lab.cluster(2, "")
    for host in hosts:
        host.write("data", os.urandom(3 << 20))
        for other in hosts:
            submit_copy(host, other.name, "data")
    for host in hosts:
        host.wait()
        for other in hosts:
            assert (host.dir / f"data.{other.name}").read_bytes() == (host.dir / "data").read_bytes()


def test_a_large_transfer_holds_up_no_start_and_ends_with_its_node(lab):
    head, login, n2 = lab.cluster(2)
    login.box.limit_rate("8mbit")
    login.write("large", os.urandom(200 << 20))  # It would take longer than the test may.
    submit_copy(login, "n2", "large")
    until(lambda: n2.box.bytes_received() > 1 << 20)

    login.write("small", "text")
    login.run("roost", "wait", submit_copy(login, "n2", "small"))
    assert login.read("small.n2") == "text"
    assert login.queue("1", "JobStatus") == ["2"]

    def is_sending():
        return "answer" in login.box.shell("ps -o args= -p \"$1\"", ",".join(map(str, login.box.processes())))

    assert is_sending()
    head.run("roost", "nodes", "remove", "--force", "n2")
    until(lambda: not is_sending())
