"""`roost top`, in a real terminal."""

import os
import re
import signal
from pathlib import Path

import pytest
from cards import Cards
from conftest import process_state, until
from terminal import Terminal


def run(pool, name, *flags, script="exec sleep 1000"):
    pool.run("roost", "run", "--name", name, *flags, "--", "sh", "-c", script)


def rows(screen):
    """Their ids. An outsider's line may begin with a number too: a uid that has no name."""
    lists = re.sub(r"^Outside the queue.*?(?=^Running)", "", screen, flags=re.M | re.S)
    return re.findall(r"^[ >](\d[\d.]*) ", lists, re.M)


def states(pool):
    return pool.queue("ClusterId", "JobStatus")


@pytest.fixture
def terminal(pool):
    with Terminal(pool) as terminal:
        yield terminal


def test_it_shows_bookings_cards_outsiders_use_and_reasons_at_any_size(pool, terminal):
    pool.configure("NUM_CPUS = 64\nMEMORY = 8192\nOUTSIDER_GRACE = 1\n")
    cards = Cards(pool)
    *_, last = (cards.add() for _ in range(8))
    outsider = pool.start("tail", "-f", "/dev/null")
    cards.put(outsider.pid, last, memory=9000, load=40)
    run(pool, "train", "--gpus=1", "--cpus=40", "--memory=2G", script="./on-card $$ 4096 90; exec sleep 1000")
    run(pool, "sweep", "--cpus=30", "--range=1..3")

    terminal.enter("roost top")
    terminal.expect(r"^>1\.0 +\w+ +train .* 0\.\d/40 +\S+/2G +0\.90/1 ")
    terminal.expect(r"CPU +■+□*·+ 40/64")
    terminal.expect(r"GPU0 +■+ \w+ +90% +4(\.\d)?G.*GPU1 +·+ free")
    terminal.expect(r"GPU7 +□+ \w+ +40%")
    terminal.expect(rf"Outside the queue.*\n(.*\n)*.* tail +pid {outsider.pid} .*GPU7")
    terminal.expect(r"^ 2 +\w+ +sweep +3 .*(CPUs|cores)")
    outsider.kill()

    terminal.resize(180, 50)
    terminal.expect(r"\A(.*\n){49}.*q Quit")
    terminal.expect(r"^Running 1 job ─{140,}")
    for size in ((1, 1), (12, 3), (200, 2), (3, 60), (30, 9)):
        terminal.resize(*size)
        terminal.press("n", "q", "?", "q", "Down", "i", "End", "q", "c", "n")
    terminal.resize(80, 24)
    terminal.expect(r"\A(.*\n){23}.*q Quit")
    terminal.press("q")
    assert terminal.status() == 0
    terminal.check_restored()


def test_a_long_reason_gets_its_rows_on_a_crowded_screen(pool, terminal):
    pool.configure("NUM_CPUS = 16\n")
    run(pool, "crowd", "--range=1..16")
    run(pool, "hyperparameter-search", "--cpus=1000")
    terminal.enter("roost top")
    terminal.expect(r"Running 16 (.*\n)*.*never +it asks for 1000 CPUs,\s+and\s+the\s+machine\s+has\s+16$")


def test_filters_sorting_and_a_long_queue(pool, terminal):
    run(pool, "zebra", "--memory=100M")
    run(pool, "apple", "--memory=1G", script="hoard=$(seq 1000000); sleep 1000")
    pool.submit("executable = /bin/true\nhold = true\nbatch_name = first\nqueue")
    for number in range(90):
        run(pool, f"later-{number}", "--hold")
    terminal.enter("roost top")
    terminal.wait(lambda screen: rows(screen)[:3] == ["1.0", "2.0", "3.0"])
    terminal.press("End")
    terminal.expect(r"^>93\.0 .*later-89 .*held")
    terminal.press("s", "s")
    terminal.wait(lambda screen: rows(screen)[:2] == ["2.0", "1.0"] and "NAME▲" in screen)
    terminal.press("S")
    terminal.wait(lambda screen: rows(screen)[:3] == ["1.0", "2.0", "13.0"])
    terminal.press("M")
    terminal.wait(lambda screen: rows(screen)[:2] == ["2.0", "1.0"] and "MEMORY▼" in screen)
    terminal.type("/LATER-77é\x7f\r")
    terminal.wait(lambda screen: rows(screen) == ["81.0"] and "filter: LATER-77" in screen)
    terminal.press("Escape")
    terminal.expect("zebra")


def test_a_change_asks_first_and_hits_the_job_that_was_selected(pool, terminal):
    run(pool, "short", script="until [ -e go ]; do sleep 0.05; done")
    run(pool, "doomed")
    run(pool, "spared")
    terminal.enter("roost top")
    terminal.expect(r"^ 3\.0 (.*\n)*Waiting none")
    terminal.press("Down", "k")
    terminal.expect(r"Cancel job 2\.0 \(doomed\)\?")
    terminal.press("Enter")
    terminal.expect("Nothing was changed")
    terminal.press("c")
    pool.write("go", "")
    terminal.wait(lambda screen: rows(screen) == ["2.0", "3.0"] and ">2.0" in screen)
    terminal.press("y")
    terminal.expect(r"^>3\.0(.*\n)* Cancelled 1 job")
    assert states(pool) == ["3 2"]

    terminal.press("h", "y")
    terminal.expect(r"^>3\.0 .*held: via roost top")
    terminal.press("r")
    until(lambda: states(pool) == ["3 2"])

    run(pool, "sweep", "--range=1..5")
    terminal.expect(r"^ 4 .*sweep +2 ")
    terminal.press("Tab", "c")
    terminal.expect(r"Cancel set 4 \(sweep\)\? 3 running, 2 waiting")
    terminal.press("w")
    until(lambda: states(pool) == ["3 2"] + ["4 2"] * 3)


def test_output_is_followed_and_stays_text(pool, terminal):
    pool.write("noise", b"\x1b[31mred\x1b[0m \x1b]2;title\x07 \xff \xe2\x80\xae \xe6\x97\xa5\n10%\r100%\n")
    script = "seq 500; cat noise; until [ -e go ]; do sleep 0.05; done; echo later >&2; sleep 1000"
    pool.run("roost", "run", "--", "env", "A=\x1b[2J\n", "sh", "-c", script)
    terminal.enter("roost top")
    terminal.expect(r"^>1\.0 .*env (.*\n)*Waiting none")
    terminal.press("Enter")
    terminal.expect(r"^500\nred \\x1b\]2;title\\x07 � � 日\n100%$")
    pool.write("go", "")
    terminal.expect("^100%\nlater$")
    terminal.press("Home")
    terminal.expect("^1\n2\n")
    top = terminal.foreground()
    reader = int(Path(f"/proc/{top}/task/{top}/children").read_text())
    os.kill(reader, signal.SIGSTOP)  # As if its file system hung.
    terminal.press("q", "i")
    terminal.expect(r"roost show 1\.0(.*\n)+.*running")
    until(lambda: not process_state(reader))


def test_the_mouse_selects_and_a_sets_output_stays_fresh(pool, terminal):
    run(pool, "sweep", "--range=1..5", script="until [ -e go ]; do sleep 0.05; done; echo news; sleep 1000")
    terminal.enter("TERM=xterm-256color roost top")
    terminal.expect(r"^ 1\.3 (.*\n)* 1 .*sweep")
    terminal.type("\x1b[M q!")  # A click in an older form than terminfo promises, which is no q.
    terminal.type("\x1b[<65;5;5M")  # The wheel.
    terminal.expect(r"^>1\.3 ")

    def has_clicked_the_set(screen):  # Outsiders that come and go move the rows.
        row = screen[:re.search(r"^.1 .*sweep", screen, re.M).start()].count("\n") + 1
        terminal.type(f"\x1b[<0;5;{row}M\x1b[<0;5;{row}m")
        return re.search("^>1 ", screen, re.M)

    terminal.wait(has_clicked_the_set)
    terminal.press("o")
    terminal.expect("nothing yet")
    pool.write("go", "")
    terminal.expect(r"==> 1\.3 (.*\n)+news")


def test_outside_use_is_drawn_on_a_full_node_where_it_costs_nothing(pool):
    pool.configure("NUM_CPUS = 1\nMEMORY = 1024\nCOUNT_OUTSIDERS = false\n")
    run(pool, "full", "--memory=1G")
    pool.start("python3", "-c", "import time; hoard = b'x' * (600 << 20); time.sleep(1000)")
    until(lambda: re.search(r"Mem +\w+!+ 1G/1G", pool.run("roost", "top", env={"LC_ALL": "C"}).stdout))


@pytest.mark.parametrize("command", ["roost top", "env --ignore-signal=CHLD roost top"])
def test_open_output_starts_no_daemon_and_goes_on_when_one_is_back(pool, terminal, command):
    run(pool, "steady", script="echo before; until [ -e go ]; do sleep 0.05; done; echo after; sleep 1000")
    terminal.enter(command)
    terminal.expect(r"^>1\.0 (.*\n)*Waiting none")
    terminal.press("o")
    terminal.expect("^before$")
    os.kill(*pool.processes("roostd"), signal.SIGKILL)
    terminal.expect("^roost: the pool was stopped")
    assert pool.processes("roostd") == []
    pool.write("go", "")
    pool.run("roost", "queue")
    terminal.expect("^before\nafter$")


def test_it_outlasts_a_daemon_that_hangs_or_stops_and_starts_none(pool, terminal):
    run(pool, "steady")
    terminal.enter("roost top")
    terminal.expect("steady")
    pool.run("roost", "stop")
    terminal.expect("The pool was stopped")
    terminal.press("o")
    terminal.expect("until the pool is back")
    assert pool.processes("roostd") == []
    run(pool, "newer")
    terminal.wait(lambda screen: "newer" in screen and "stopped" not in screen)

    [daemon] = pool.processes("roostd")
    os.kill(daemon, signal.SIGSTOP)
    try:
        terminal.expect("The pool has not answered for")
        terminal.press("?")
        terminal.expect("^Keys")
        terminal.press("q", "q")
        assert terminal.status() == 0
    finally:
        os.kill(daemon, signal.SIGCONT)


def test_the_terminal_is_given_back_however_it_ends(pool, terminal):
    def start():
        # Under sh, since bash would mend the line's settings itself.
        terminal.enter("sh -c 'ulimit -c 0; roost top; exit $?'")
        terminal.expect("Running none")
        shell = terminal.foreground()
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT):
        os.kill(start(), number)
        assert terminal.status() == 128 + number
        terminal.check_restored()

    start()
    terminal.press("C-z")
    assert terminal.status() == 128 + signal.SIGTSTP
    terminal.wait(lambda _: terminal.modes() == terminal.first_modes)
    terminal.enter("fg")
    terminal.expect("Running none")
    terminal.press("C-c")
    assert terminal.status() == 0
    terminal.check_restored()

    terminal.enter("(trap '' HUP; exec roost top)")
    terminal.expect("Running none")
    top = terminal.foreground()
    terminal.hang_up()
    until(lambda: not process_state(top))


def test_plain_terminals_and_none(pool, terminal):
    run(pool, "日本", "--cpus=2")
    user = pool.queue("Owner")[0]
    terminal.enter("TERM=vt100 roost top")
    terminal.expect("q Quit")
    terminal.press("q")
    assert terminal.status() == 0 and "Quit" not in terminal.screen()

    terminal.enter("clear; NO_COLOR=1 LC_ALL=C TERM=of-the-future roost top")
    terminal.expect(rf"CPU +{user[0]}+!*\.* 2/4(.*\n)*>1\.0 +{user} +\?\?\?\? ")
    screen = terminal.screen(colours=True)
    assert screen.isascii() and not re.search(r"\[(38;|3[0-7]m)", screen)

    printed = pool.run("roost", "top", env={"LANG": "C.UTF-8"}).stdout
    assert re.search(rf"^ 1\.0 +{user} +日本 ", printed, re.M) and "\x1b" not in printed
    assert rows(pool.run("roost", "top", "--mine", "--filter", "else").stdout) == []
    for flag, value, complaint in (("--sort", "size", "one of id, user"), ("--interval", "0s", "--interval"),
                                   ("--user", "no-such", "there is no user")):
        assert complaint in pool.run("roost", "top", flag, value, status=1).stderr
