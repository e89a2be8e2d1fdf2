"""Each limit on input that the manual states refuses, by name, within a cap on memory and processor time."""

import contextlib
import gzip
import os
import re
import resource
import socket
import struct
from dataclasses import dataclass
from typing import Callable

import pytest

from conftest import BIN, pool, until  # noqa: F401
from dashboard import Dashboard

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
# A sanitizer reserves terabytes of addresses, and its build is not optimised.
IS_SANITIZED = b"__asan_init" in (BIN / "roost").read_bytes()
PROGRAM = "executable = /bin/true\n"
HELD = f"{PROGRAM}hold = true\n"


@dataclass
class Limit:
    name: str
    most: int
    said: str
    # Writes an input of that size, and returns the command that reads it.
    prepare: Callable
    # By default a thousand times the limit. Inputs that must be written out in full have less.
    far: int = 0
    memory: int = 512 * MIB
    seconds: int = 5

    def cap(self, pid=0):
        resource.prlimit(pid, resource.RLIMIT_CPU, (self.seconds * (60 if IS_SANITIZED else 1),) * 2)
        if not IS_SANITIZED:
            resource.prlimit(pid, resource.RLIMIT_AS, (self.memory,) * 2)


def cases(limits):
    """One that needs more than the usual time is `long`."""
    return pytest.mark.parametrize("limit, size", [
        pytest.param(limit, size, id=f"{limit.name}: {size}",
                     marks=[pytest.mark.long] * (limit.seconds > Limit.seconds))
        for limit in limits for size in (limit.most + 1, limit.far or limit.most * 1000)])


def numbered(pattern, count):
    return "".join(pattern.replace("@", str(n)).replace("^", str(n + 1)) for n in range(count))


def reading(name, *command):
    """Makes a `prepare` of a function that returns the file's text, or several files with that one first."""
    def adapt(make):
        def prepare(user, size):
            made = make(size)
            for path, text in (made if isinstance(made, dict) else {name: made}).items():
                user.write(path, text)
            return command
        return prepare
    return adapt


def typed(*command):
    return lambda user, size: [word(size) if callable(word) else word for word in command]


def padded(name, *command):
    """Past 65 MiB it takes no disk."""
    def prepare(user, size):
        user.write("job.sub", f"{PROGRAM}queue from items\n")
        os.truncate(user.write(name, KIB_LINE * (min(size, 65 * MIB) // KIB + 1)), size)
        return command
    return prepare


REHEARSE = "condor_submit", "-dry-run", "/dev/null", "job.sub"
SUBMIT_DAG = "condor_submit_dag", "-no_submit", "job.dag"
SIMULATE = "roost", "simulate", "--cpus", "4", "log.swf"
submit_file = reading("job.sub", *REHEARSE)
submitted = reading("job.sub", "condor_submit", "job.sub")
settings = reading("../home/roost.conf", "roost", "status")
dag = reading("job.dag", *SUBMIT_DAG)
swf = reading("log.swf", *SIMULATE)


def nodes_file(make):
    return settings(lambda n: {"../home/roost.conf": "NODES_FILE = nodes\n", "../home/nodes": make(n)})


def outlet(*words):
    return typed("roost", "overflow", "add", "slurm", "--cpus=1", "--time=1h", "--commands=/absent", *words)


def inviting(*words):
    def prepare(user, size):
        user.configure("LISTEN = 127.0.0.1:0\n")
        user.run("roost", "status")
        return typed("roost", "invite", *words)(user, size)
    return prepare


def in_pieces(line, count, piece):
    """The main file's text and the files that it includes, which come to `count` of these lines."""
    return ("include : piece\n" * (count // piece) + "include : rest\n",
            {"piece": line * piece, "rest": line * (count % piece)})


def including(line, piece):
    def make(count):
        text, files = in_pieces(line, count, piece)
        return {"job.sub": text, **files}
    return submit_file(make)


def dag_including(line, piece):
    def make(count):
        text, files = in_pieces(line, count, piece)
        return {"job.dag": "JOB A a.sub\n" + text.replace("include :", "INCLUDE"), **files}
    return dag(make)


def repeated(name, text, count):
    """Lines that give a macro that text, so many times, in a few bytes."""
    return f"k = {text * 1000}\n{name} = {'$(k)' * (count // 1000)}{text * (count % 1000)}\n"


def spliced(nodes):
    """In base 1000."""
    files, total = {"level0": "JOB A a.sub\n"}, ""
    for level in range(4):
        files[f"level{level + 1}"] = numbered(f"SPLICE s@ level{level}\n", 1000)
        total += numbered(f"SPLICE t{level}-@ level{level}\n", nodes // 1000 ** level % 1000)
    return {"job.dag": total, **files}


def zipped(line, count):
    """Gzipped pieces may be joined."""
    piece = 4 * MIB // len(line)
    return gzip.compress(line * piece, 1) * (count // piece) + gzip.compress(line * (count % piece), 1)


KIB_LINE = "#" * 1023 + "\n"
SWF_JOB = "1 0 0 60 1"

LIMITS = [
    # configuration.md
    Limit("bytes of a file", 64 * MIB, "64 MiB", padded("job.sub", *REHEARSE)),
    Limit("KiB with includes", 64 * KIB, "64 MiB", including(KIB_LINE, 8 * KIB)),
    Limit("macros", 100_000, "100000", submit_file(lambda n: numbered("m@ = 1\n", n)), far=1_000_000),
    Limit("included files", 10_000, "10000",
          submit_file(lambda n: {"job.sub": "include : a\n" * n, "a": ""}), far=1_000_000),
    Limit("depth of includes", 20, "20", submit_file(
        lambda n: {"job.sub": "include : 0\n", **{str(i): f"include : {i + 1}\n" for i in range(n - 1)},
                   str(n - 1): ""}), far=1000),
    Limit("included statements", 500_000, "500000", including("a = 1\n", 100_000)),
    Limit("depth of if", 100, "100", submit_file(lambda n: "if true\n" * n + "endif\n" * n)),
    Limit("depth of macros", 200, "200", submit_file(
        lambda n: f"{PROGRAM}{numbered('m@ = $(m^)' + chr(10), n)}output = $(m0)\nqueue\n"), far=90_000),
    Limit("bytes of a value", 16 * MIB, "16 MiB",
          submit_file(lambda n: f"{PROGRAM}{repeated('output', 'x', n)}queue\n"), far=GIB),
    Limit("references of a value", 200_000, "200000",
          submit_file(lambda n: f"{PROGRAM}{repeated('output', '$(none)', n)}queue\n")),
    Limit("expressions of a value", 200_000 // 20, "200000",
          submit_file(lambda n: f"{PROGRAM}{repeated('output', '$INT(1+1)', n)}queue\n")),
    Limit("calls of a value", 200_000 // 2000, "200000",
          submit_file(lambda n: f"{PROGRAM}{repeated('output', '$INT(int(1))', n)}queue\n")),
    Limit("slots", 4096, "4096", settings(lambda n: f"NUM_CPUS = 5000\nNUM_SLOTS = {n}\n")),
    Limit("STARTD_ATTRS", 1000, "1000", settings(
        lambda n: f"STARTD_ATTRS = {numbered('a@ ', n)}\n" + numbered("a@ = 1\n", n)), far=50_000),
    Limit("NODE_NAME", 64, "64", settings(lambda n: f"NODE_NAME = {'n' * n}\n")),
    Limit("RENICE_OUTSIDERS", 19, "19", settings(lambda n: f"RENICE_OUTSIDERS = {n}\n")),
    Limit("listed nodes", 10_000, "10000", nodes_file(lambda n: numbered("n@\n", n)), far=1_000_000),
    Limit("nodes of a range", 10_000, "10000", nodes_file(lambda n: f"n[1-{n}]\n")),
    Limit("a node's line", 4096, "4096", nodes_file(lambda n: "n1".ljust(n - 1) + "a\n")),
    Limit("KiB of ranges written out", 2 * KIB, "2 MiB",
          nodes_file(lambda n: f"n[1-{n}] {numbered('property@ ', 100)}\n"), far=9999),
    Limit("a node's GPUs", 1024, "1024", nodes_file(lambda n: f"n1 gpus={n}\n")),
    Limit("a node's resources", 50, "50", nodes_file(lambda n: f"n1 {numbered('r@=1 ', n)}\n"), far=500),

    # submit-files.md, commands.md, mpi.md and scheduling.md
    Limit("jobs", 2_000_000, "2000000", submit_file(lambda n: f"{PROGRAM}queue {n}\n"), far=10 ** 18),
    Limit("jobs of roost run", 2_000_000, "2000000",
          typed("roost", "run", "--range", "1..{}".format, "true")),
    Limit("items of roost run", 2_000_000, "2000000",
          reading("items", "roost", "run", "--from", "items", "echo", "{}")(lambda n: "a\n" * n),
          far=30_000_000),
    Limit("queue statements", 1_000_000, "1000000", submit_file(lambda n: PROGRAM + "queue\n" * n),
          far=10_000_000),
    Limit("sets", 10_000, "10000", submit_file(lambda n: numbered("executable = p@\nqueue\n", n)),
          far=1_000_000),
    Limit("MiB of items", 128, "128 MiB", submit_file(
        lambda n: {"job.sub": PROGRAM + "queue from items\n" * n, "items": "x" * MIB})),
    Limit("bytes of a list", 64 * MIB, "64 MiB", padded("items", *REHEARSE)),
    Limit("items of a list", 4_000_000, "4000000",
          submit_file(lambda n: {"job.sub": f"{PROGRAM}queue from [:1] items\n", "items": "a\n" * n}),
          far=30_000_000),
    Limit("queue variables", 1000, "1000",
          submit_file(lambda n: f"{PROGRAM}queue {numbered('v@ ', n)} from (\na\n)\n")),
    Limit("MiB of a job", 32, "32 MiB", submit_file(
        lambda n: PROGRAM + repeated("m", "$(blanks)", KIB) + f"blanks = $(none){' ' * KIB}$(none)\n"
        + numbered("+A@ = $(m)1\n", n) + "queue\n")),
    Limit("references of a job", 1_000_000, "1000000", submit_file(
        lambda n: PROGRAM + repeated("m", "$(none)", 100_000) + numbered("+A@ = $(m)1\n", n // 100_000 + 1)
        + "queue\n")),
    Limit("steps of a job", 2_000_000, "2000000",
          submit_file(lambda n: f"{PROGRAM}{repeated('m', '1+', n // 2)}rank = $(m)1\nqueue\n"),
          far=16_000_000),
    Limit("bytes of an argument", 128 * KIB - 1, "128",
          submitted(lambda n: f"{PROGRAM}{repeated('arguments', 'x', n)}queue\n"), far=15 * MIB),
    Limit("machine_count", 4096, "4096",
          submitted(lambda n: f"{PROGRAM}universe = parallel\nmachine_count = {n}\nqueue\n"), far=10 ** 18),
    Limit("nodes of roost run", 4096, "4096", typed("roost", "run", "--nodes", str, "true")),
    Limit("changes of hold", 200_000, "200000",
          submitted(lambda n: f"{PROGRAM}hold = $CHOICE(Step,true,false)\nqueue 2 from seq {n // 2 + 1} |"),
          far=1_999_000, seconds=60),
    Limit("nesting of an expression", 200, "200",
          submit_file(lambda n: f"{PROGRAM}rank = {'(' * n}1{')' * n}\nqueue\n")),

    # dags.md
    Limit("a DAG's nodes", 1_000_000, "1000000", dag(spliced)),
    Limit("a DAG's statements", 5_000_000, "5000000", dag_including("DONE A\n", 100_000)),
    Limit("a DAG's KiB", 256 * KIB, str(256 * MIB), dag_including(KIB_LINE, 8 * KIB)),
    Limit("a DAG's MiB in other folders", 256, str(256 * MIB), dag(
        lambda n: {"job.dag": numbered("SPLICE s@ /proc/self/cwd/a DIR d@\n", n), "a": KIB_LINE * KIB})),
    Limit("a DAG file's bytes", 64 * MIB, "64 MiB", padded("job.dag", *SUBMIT_DAG)),
    Limit("a DAG's files", 100_000, "100000",
          dag(lambda n: {"job.dag": numbered("SPLICE s@ /dev/null DIR d@\n", n)}), far=1_000_000),
    Limit("a DAG's depth", 100, "100", dag(
        lambda n: {"job.dag": "INCLUDE 0\n", **{str(i): f"INCLUDE {i + 1}\n" for i in range(n)}, str(n): ""}),
        far=1000),
    Limit("MiB of spliced names", 512, "512 MiB",
          dag(lambda n: {"job.dag": f"SPLICE {'s' * MIB} a\n", "a": numbered("JOB n@ a.sub\n", n)}),
          memory=GIB),

    # torque.md and gridengine.md
    Limit("a script's bytes", 16 * MIB, "16 MiB", padded("job.sh", "qsub", "job.sh")),
    Limit("Torque's tasks", 2_000_000, "2000000", typed("qsub", "-t", "1-{}".format, "/dev/null")),
    Limit("Grid Engine's tasks", 2_000_000, "2000000",
          typed("env", "SGE_ROOT=/absent", "qsub", "-t", "1-{}".format, "-b", "y", "true")),
    Limit("a node's note", 500, "500", typed("pbsnodes", "-N", "x".__mul__, socket.gethostname()),
          far=100_000),

    # simulate.md
    Limit("a log's line", 64 * KIB, "65536", swf(lambda n: zipped(b";", n)), far=GIB),
    Limit("a log's lines", 20_000_000, "20000000", swf(lambda n: zipped(b"\n", n)), far=GIB),
    Limit("a log's KiB", 2 * MIB, "2 GiB", swf(lambda n: zipped(b";" * 1023 + b"\n", n)), far=8 * MIB,
          seconds=30),
    Limit("a log's jobs", 10_000_000, "10000000", swf(lambda n: zipped(f"{SWF_JOB}\n".encode(), n)),
          far=100_000_000, memory=GIB, seconds=60),
    Limit("a log's numbers", 10 ** 10, "10 digits", swf(lambda n: f"{SWF_JOB}\n2 {n} 0 60 1\n{SWF_JOB}\n"),
          far=10 ** 30),
    Limit("simulated nodes", 10_000, "10000", typed("roost", "simulate", "--node", "n[1-{}]".format, "log")),

    # commands.md, overflow.md and usage.md
    Limit("invited nodes", 10_000, "10000", inviting("--nodes", str)),
    Limit("days of an invitation", 366, "366", inviting("--expires", "{}d".format), far=20_000),
    Limit("allocations", 1000, "1000", outlet("--max", str, "campus")),
    Limit("an outlet's name", 40, "40", outlet("x".__mul__)),
    Limit("periods", 10_000, "10000", typed("roost", "usage", "--by=hour", "--since", "{}h".format),
          far=400_000),
]


@cases(LIMITS)
def test_a_command_refuses(pool, limit, size):  # noqa: F811
    done = pool.run(*limit.prepare(pool, size), status=None, preexec_fn=limit.cap)
    assert_refused(done, limit)


def assert_refused(done, limit):
    assert done.returncode in (1, 2), done.stderr[-2000:]
    # The line that is quoted might hold the number too.
    words = [line for line in done.stderr.splitlines() if not re.match(r" *\d* \|", line)]
    assert re.search(rf"(?<!\d){re.escape(limit.said)}(?!\d)", "\n".join(words)), done.stderr[-2000:]
    assert len(done.stderr) < 4 * KIB


@contextlib.contextmanager
def capped_daemon(user, limit):
    """It has one held job, and must outlive what it is asked."""
    user.submit(f"{HELD}queue\n")
    daemon, = user.processes("roostd")
    limit.cap(daemon)
    yield
    assert user.queue(1, "JobStatus") == ["5"] and user.processes("roostd") == [daemon]


def in_submits(make, most_at_once):
    """The pool's first job counts too. All but the last submit are made, or as many as the pool takes."""
    def prepare(user, size):
        for left in range(size - 1, 0, -most_at_once):
            user.write("job.sub", make(min(left, most_at_once)))
            if left <= most_at_once or user.run("condor_submit", "job.sub", status=None).returncode != 0:
                return "condor_submit", "job.sub"
    return prepare


@cases([
    Limit("a user's jobs", 10_000_000, "10000000", in_submits(f"{HELD}queue {{}}\n".format, 2_000_000),
          memory=GIB),
    Limit("a user's sets", 200_000, "200000", in_submits(
        lambda n: HELD + numbered("executable = /bin/true$(none@:)\nqueue\n", n), 10_000),
        memory=2 * GIB, seconds=120),
    Limit("a user's MiB", 2048, "2048 MiB", in_submits(lambda n: f"{HELD}a = {'x' * n * MIB}\nqueue\n", 60),
          memory=4 * GIB, seconds=120),
    Limit("kB of notes", 256 * MIB // 1000, "256 MiB", submitted(
        lambda n: f"{HELD}log = job.log\nsubmit_event_notes = $INT(Process,%0999d).\nqueue {n}\n"),
        far=2_000_000, memory=GIB, seconds=30),
    Limit("a reason", 4000, "4000", typed("condor_rm", "-reason", "x".__mul__, "1"), far=100_000, memory=GIB),
])
def test_the_pool_refuses_a_command_and_goes_on(pool, limit, size):  # noqa: F811
    with capped_daemon(pool, limit):
        assert_refused(pool.run(*limit.prepare(pool, size), status=None), limit)


def costly(command):
    """The job's A0 takes at least that many steps."""
    def prepare(user, size):
        levels = (size // 4).bit_length()
        return numbered("+A@ = A^ + A^\n", levels) + f"+A{levels} = 1 + 0\n{command}\n"
    return prepare


def linked_tree(user, size):
    """In base 10, of links to folders, so that it takes no disk."""
    for level in range(1, 9):
        (user.dir / f"level{level}").mkdir()
        for digit in range(10):
            (user.dir / f"level{level}/{digit}").symlink_to(f"../level{level - 1}")
    user.write("level0", "")
    (user.dir / "tree").mkdir()
    for level in range(9):
        for digit in range(size // 10 ** level % 10):
            (user.dir / f"tree/{level}-{digit}").symlink_to(f"../level{level}")
    return "should_transfer_files = YES\ntransfer_input_files = tree\n"


@cases([
    Limit("steps of a request", 100_000, "100000 steps", costly("request_cpus = A0 * 0 + 1"), memory=GIB),
    Limit("steps of requirements", 100_000, "100000 steps", costly("requirements = A0 > 0"), memory=GIB),
    Limit("steps of a rank", 100_000, "100000 steps", costly("rank = A0"), memory=GIB),
    Limit("steps of a policy", 100_000, "100000 steps", costly("on_exit_hold = A0 < 0"), memory=GIB),
    Limit("files of a transfer", 2_000_000, "2000000 files", linked_tree, far=900_000_000, memory=GIB,
          seconds=60),
])
def test_a_job_is_held(pool, limit, size):  # noqa: F811
    # The whole pool inherits the cap from the command that starts it.
    pool.submit(f"{PROGRAM}{limit.prepare(pool, size)}queue\n", preexec_fn=limit.cap)
    until(lambda: pool.queue("JobStatus") not in (["1"], ["2"]))
    assert f"limit of {limit.said}" in "".join(pool.queue("HoldReason"))


def evaluating(make):
    return reading("ad", "classad_eval", "-quiet", "-my-file", "ad", "a0")(make)


def doubling(first, step, size):
    """An ad in which a0 is `size` times `first`, or up to twice that."""
    levels = (size - 1).bit_length()
    return f"[{numbered(f'a@ = {step};', levels)} a{levels} = {first}]"


@cases([
    Limit("steps", 1_000_000, "error", evaluating(lambda n: doubling("1", "a^ + a^", n)), far=2 ** 60),
    Limit("depth", 1000, "error", evaluating(lambda n: f"[{numbered('a@ = a^;', n)} a{n} = 1]"), far=100_000),
    Limit("KiB of strings", 32 * KIB, "error",
          evaluating(lambda n: doubling(f'"{"x" * KIB}"', "strcat(a^, a^)", n)), far=2 ** 60),
    Limit("moves of a pattern", 20, "error",
          evaluating(lambda n: f'[a0 = regexp("^(a|a)*$", "{"a" * n}b")]')),
    Limit("length of a pattern", 10_000, "error", evaluating(lambda n: f'[a0 = regexp("{"a" * n}", "a")]')),
])
def test_an_evaluation_gives_error(pool, limit, size):  # noqa: F811
    assert pool.run(*limit.prepare(pool, size), preexec_fn=limit.cap).stdout == f"{limit.said}\n"


def field(number, content):
    """As protobuf writes it."""
    length, size = b"", len(content)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def frame(payload):
    return struct.pack("<I", len(payload)) + payload


def connect(user):
    folder = os.open(user.home / "local", os.O_PATH)  # The whole path may be too long for a socket.
    line = socket.socket(socket.AF_UNIX)
    line.connect(f"/proc/self/fd/{folder}/roostd.sock")
    os.close(folder)
    return line


def receive(line):
    length, = struct.unpack("<I", line.recv(4, socket.MSG_WAITALL))
    return line.recv(length, socket.MSG_WAITALL)


def claiming(first_byte):
    """The daemon must refuse before the rest comes."""
    return lambda size: struct.pack("<I", size) + first_byte + bytes(64)


SUBMIT, LIST_SETS, GET_SUBMISSIONS, ACT = 2, 3, 4, 6
EDIT_SET_1 = b"\x08\x06" + field(2, field(1, b"\x08\x01"))
RETRY = b"\x08\x07"


def set_range(number):
    return field(1, b"\x08" + bytes([number & 127 | 128, number >> 7 & 127 | 128, number >> 14]))


@cases([
    Limit("a submit", 256 * MIB, "256 MiB", claiming(field(SUBMIT, b"")[:1]), far=2 * GIB - 1, memory=GIB),
    Limit("another request", 16 * MIB, "16 MiB", claiming(field(LIST_SETS, b"")[:1]), far=255 * MIB,
          memory=GIB),
    Limit("ids", 1_000_000, "1000000", lambda n: frame(field(LIST_SETS, field(1, b"\x01" * n))),
          far=15 * MIB, memory=GIB),
    Limit("a job's edits", 256 * KIB, "256 KiB", lambda n: frame(field(
        ACT, EDIT_SET_1 + field(6, field(1, b"A") + field(2, b'"' + b"x" * n + b'"')))),
        far=15 * MIB, memory=GIB),
    Limit("sets of a look-up", 10_000, "10000",
          lambda n: frame(field(GET_SUBMISSIONS, field(1, b"\x01" * n))), far=1_000_000, memory=GIB),
    Limit("sets of a retry", 10_000, "10000",
          lambda n: frame(field(ACT, RETRY + field(2, b"".join(map(set_range, range(2, n + 2)))))),
          far=1_000_000, memory=GIB),
])
def test_the_daemon_refuses_and_goes_on(pool, limit, size):  # noqa: F811
    with capped_daemon(pool, limit), connect(pool) as line:
        line.sendall(limit.prepare(size))
        assert limit.said.encode() in receive(line)


def unfinished_submits(user, lines, mib):
    for left in range(mib, 0, -100):
        line = lines.enter_context(connect(user))
        try:
            line.sendall(claiming(field(SUBMIT, b"")[:1])(200 * MIB) + bytes(min(left, 100) * MIB))
        except ConnectionError:  # The reason is waiting to be read.
            break
    return receive(line)


def unread_answers(user, lines, mib):
    user.submit(f"{HELD}unused = {'x' * 4 * MIB}\nqueue\n")
    for _ in range(mib // 4 + 2):
        line = lines.enter_context(connect(user))
        line.sendall(frame(field(GET_SUBMISSIONS, b"\x08\x02")))
        if b"limit" in line.recv(200, socket.MSG_PEEK):
            break
    return receive(line)


@cases([
    Limit("MiB of unfinished requests", 320, "320 MiB", unfinished_submits, memory=2 * GIB),
    Limit("MiB of unread answers", 320, "320 MiB", unread_answers, memory=GIB),
])
def test_the_daemon_holds_only_so_much_for_a_user(pool, limit, size):  # noqa: F811
    with capped_daemon(pool, limit), contextlib.ExitStack() as lines:
        assert limit.said.encode() in limit.prepare(pool, lines, size)[:200]


@cases([
    Limit("head", 16 * KIB, "431", lambda n: f"GET /{'x' * n}", far=64 * KIB, memory=2 * GIB),
    Limit("body", 16 * KIB, "413", "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n".format,
          far=2 ** 62, memory=2 * GIB),
])
def test_the_web_server_refuses_and_goes_on(pool, limit, size):  # noqa: F811
    with Dashboard(pool) as web, web.connect() as line:
        limit.cap(web.process.pid)
        line.sendall(limit.prepare(size).encode())
        answer = line.makefile("rb").read().decode()
        assert answer.startswith(f"HTTP/1.1 {limit.said} ") and "16 KiB" in answer
        assert web.get("/session")["user"]
