"""`roost top` on a cluster's node."""

from terminal import Terminal


def test_it_shows_all_nodes_and_the_output_of_a_job_on_another(lab):
    head, n1, n2 = lab.cluster(2)
    head.run("roost", "run", "--on", "n2", "--", "sh", "-c", "echo hello from afar; exec sleep 1000")
    with Terminal(n1) as terminal:
        terminal.enter("roost top")
        terminal.expect(r"^n1 (.*\n)+n2 .*\n CPU +■(.*\n)+>1\.0 .* n2 ")
        terminal.press("o")
        terminal.expect("^hello from afar")
        head.run("roost", "drain", "n1")
        terminal.press("q")
        terminal.expect("^n1 +drained")
