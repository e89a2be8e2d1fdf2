"""classad_eval's command line. The language itself is tested in tests/unit/classad."""

import pytest


# HTCondor 25.7.2 prints the same for each of these.
@pytest.mark.parametrize("arguments, lines", [
    ([], []),
    (["1+1"], ["[  ]", "2"]),
    (["a = 2", "a * 2", "a", "b=3", "b"], ["[ a = 2 ]", "4", "2", "[ a = 2; b = 3 ]", "3"]),
    (["[a=1;b=2]", "a+b"], ["[ a = 1; b = 2 ]", "3"]),
    (["a=1;b=2", "b"], ["[ a = 1; b = 2 ]", "2"]),
    (["a=1", "a", "-quiet", "a=2", "a"], ["[ a = 1 ]", "1", "2"]),
    (["-quiet", "a == 1", "a =?= 1", "-1", "-x"], ["undefined", "false", "-1", "undefined"]),
    (["-quiet", "1.5", "1/0", 'real("inf")', r'"a\n"', 'split("a b")'],
     ["1.500000000000000E+00", "error", 'real("INF")', r'"a\n"', '{ "a","b" }']),
    (["-file", "my.ad", "b"], ["[ a = 1; b = a + 1 ]", "2"]),
    (["-my-file", "list.ad", "a"], ["[ a = 5 ]", "5"]),
    (["-quiet", "-target-file", "my.ad", "TARGET.b", "b", "MY.b"], ["2", "2", "undefined"]),
    (["-quiet", "x=b", "-target-file", "my.ad", "x"], ["2"]),
])
def test_prints_what_htcondor_prints(pool, arguments, lines):
    pool.write("my.ad", "[a=1;b=a+1]")
    pool.write("list.ad", "{\n[a=5]\n,[a=6]\n}\n")
    done = pool.run("classad_eval", *arguments)
    assert (done.stdout.splitlines(), done.stderr) == (lines, "")


def test_reads_the_first_ad_of_a_long_listing(pool):
    pool.write("job.ad", '\ufeffA = 1\r\nPath = "x\\y"\r\n\r\nB = 2\r\n')
    done = pool.run("classad_eval", "-quiet", "-my-file", "job.ad", "A", "size(Path)", "B")
    assert done.stdout.splitlines() == ["1", "3", "undefined"]


def test_stops_at_a_broken_expression_and_marks_the_place(pool):
    done = pool.run("classad_eval", "-quiet", "1", "2 + * 3", "4", status=1)
    assert done.stdout == "1\n"
    assert "\n  2 + * 3\n      ^" in done.stderr


@pytest.mark.parametrize("arguments, message", [
    (["-file"], "-file needs a file's name"),
    (["-file", "none.ad"], "'none.ad': No such file"),
    (["-target-file", "broken.ad"], "broken.ad:2: "),
    (["-quite", "1"], "did you mean -quiet?"),
    (["(" * 201 + "1" + ")" * 201], "200"),
])
def test_refuses_bad_input(pool, arguments, message):
    pool.write("broken.ad", "a = 1\nb = * 2\n")
    done = pool.run("classad_eval", *arguments, status=1)
    assert done.stdout == ""
    assert message in done.stderr


def test_debug_shows_attributes_on_standard_error(pool):
    done = pool.run("classad_eval", "-quiet", "-debug", "a = 1 + 1", "a > MY.b")
    assert done.stdout == "undefined\n"
    assert sorted(done.stderr.splitlines()) == ["MY.b --> undefined", "a --> 2"]


def test_help_starts_no_daemon(pool):
    assert "-target-file" in pool.run("classad_eval", "-help").stdout
    assert pool.processes() == []
