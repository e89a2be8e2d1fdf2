"""NODES_FILE on one machine, properties in queues, and pbsnodes. tests/cluster has several machines."""

import json
import xml.etree.ElementTree as XML

from cards import Cards
from conftest import until

SETTINGS = "NUM_CPUS = 4\nMEMORY = 8192\nNODE_NAME = here.lab\nNODES_FILE = nodes\n"


def listing(pool, text, settings=""):
    """Returns what `roost reconfigure` has to say."""
    (pool.home / "nodes").write_bytes(text.encode())
    pool.configure(SETTINGS + settings)
    return pool.run("roost", "reconfigure", status=None)


def nodes(pool, *words):
    """What pbsnodes lists, which must be the same as text and as XML."""
    found = {}
    for block in pool.run("pbsnodes", *words).stdout.split("\n\n")[:-1]:
        name, *lines = block.split("\n     ")
        found[name] = dict(line.split(" = ", 1) for line in lines)
    root = XML.fromstring(pool.run("pbsnodes", "-x", *words).stdout)
    assert [[child.tag for child in node] for node in root] == [["name", *node] for node in found.values()]
    return found


def machine(pool, *attributes):
    return pool.run("condor_status", "-compact", "-af", *attributes).stdout.split()


def test_the_file_gives_counts_and_properties_until_it_is_changed(pool):
    said = listing(pool, "\ufeff# the lab\r\n\r\nHERE NP = 3\tgpus=2 big  scopes=1 # ours\r\n"
                         'n[08-10,3].lab:ts np=8 properties=ib,big note="a b" ttl=3\r\ngpu1 gpu ttl=4',
                   'NodeProperties = "ssd, BIG"\nSTARTD_ATTRS = NodeProperties\n')
    assert [line.split(": warning: ")[0][-7:] + line.split("`")[1] for line in said.stderr.splitlines()
            if "warning" in line] == ["nodes:4:ts", "nodes:4note", "nodes:4ttl"]
    assert machine(pool, "Cpus", "GPUs", "scopes", "NodeProperties") == ["3", "2", "1", "big,ssd,gpu"]
    found = nodes(pool)
    assert [(name, node["state"], node["np"], node["properties"]) for name, node in found.items()] == [
        ("here.lab", "free", "3", "big,ssd,gpu"),
        *((f"n{n}.lab", "down", "8", "ib,big") for n in ("08", "09", "10", "3")),
        ("gpu1", "down", "1", "gpu")]
    assert found["here.lab"]["gpus"] == "2" and "gpus" not in found["gpu1"]
    assert list(nodes(pool, ":GPU", "N3")) == ["here.lab", "gpu1", "n3.lab"]
    assert "yet to join" in pool.run("roost", "doctor", status=None).stdout

    pool.submit_script("echo $CUDA_VISIBLE_DEVICES >card.$1; await go",
                       "arguments = $(Process)\nrequest_gpus = 1\nqueue 3")
    until(lambda: pool.read("card.0") + pool.read("card.1") == "0\n1\n")
    assert nodes(pool, "here")["here.lab"]["jobs"] == "0/1[0].here.lab,1/1[1].here.lab"
    pool.submit_script("await go")
    here = until(lambda: [node for node in nodes(pool).values() if node["state"] == "job-exclusive"])[0]
    assert here["status"].endswith(",jobs=1[0].here.lab 1[1].here.lab 2.here.lab")
    assert pool.run("pbsnodes", "-l", "active").stdout == "here.lab             job-exclusive\n"
    assert pool.queue("1.2", "JobStatus") == ["1"]

    listing(pool, "localhost np=6 gpus=3\n")
    assert until(lambda: pool.read("card.2")) == "2\n"
    pool.write("go", "")
    pool.wait()
    listing(pool, "")
    assert pool.run("condor_status", "-af", "Cpus", "GPUs", 'NodeProperties == ""').stdout == "4 0 true\n"


def test_a_broken_file_is_refused_with_its_line_and_the_old_one_stays(pool):
    listing(pool, "here np=2\n")
    pool.run("roost", "status")
    for line, words in [("here.lab", "listed already, on line 1"), ("a np=four", "whole number"),
                        ("a np=", "not empty"), ("a np=1 np=2", "twice"), ("a gpu=2", "did you mean `gpus`"),
                        ("a gpus=2000", "0 to 1024"), ("a[3-1]", "backwards"), ("a[1-3", "not a range"),
                        ("a[1-2]b[1-2]", "not a range"), ("a[0-4000000000]", "10000 nodes"),
                        ("a[1-9000] " + "p" * 60 + " q" * 100, "2 MiB"), ("a " + "p " * 3000, "4096 bytes"),
                        ("a,np=4", "begin the line"), ("a $(x)\x1b", "not a property"),
                        ("a\u00a0np=4", "no-break space")]:
        said = listing(pool, f"here np=3\n\n{line}\n")
        assert said.returncode == 1 and "nodes:3: error" in said.stderr and words in said.stderr, line
        assert "\x1b" not in said.stderr
    (pool.home / "nodes").unlink()
    assert "roost.conf:4: error" in pool.run("roost", "reconfigure", status=1).stderr
    assert machine(pool, "Cpus") == ["2"]


def test_a_count_takes_the_first_real_cards_and_invents_none(pool):
    cards = Cards(pool)
    first, second = cards.add(), cards.add()
    for line, offered in [("gpu", [first, second]), ("gpus=1", [first]), ("gpus=3", [first, second])]:
        listing(pool, f"here {line}\n")
        assert [card.strip(",") for card in machine(pool, "DetectedGPUs")] == offered
    assert "less than its line says" in pool.run("roost", "doctor", status=None).stdout
    assert "gpu_product_name=NVIDIA RTX A5000" in nodes(pool)["here.lab"]["gpu_status"]

    listing(pool, "here np=8 gpus=0 big\n", "NUM_SLOTS = 2\n")
    assert pool.run("condor_status", "-af", "Cpus", "NodeProperties").stdout == "2 big,gpu\n" * 2
    assert "several slots" in pool.run("roost", "doctor", status=None).stdout


def test_a_queue_for_gpu_nodes_books_a_card_where_there_are_any(pool):
    def card_of_a_job_in(queue):
        return pool.run("roost", "run", "--wait", "--queue", queue, "printenv", "CUDA_VISIBLE_DEVICES").stdout

    queues = ("QUEUE_gpu = properties=GPU\nQUEUE_free = properties=gpu default_gpus=0\n"
              "QUEUE_cpu = properties=!gpu\n")
    listing(pool, "here gpu\n", queues)
    assert card_of_a_job_in("gpu") == "10000\n"
    listing(pool, "here gpus=1\n", queues)
    assert [card_of_a_job_in("gpu"), card_of_a_job_in("free")] == ["0\n", "10000\n"]
    waiting = pool.submit_script("true", "batch_queue = cpu\nqueue")
    assert "queue cpu" in pool.run("roost", "why", waiting).stdout
    listing(pool, "here\n", queues)
    pool.wait()


def test_offline_is_a_drain_and_notes_stay_text_and_outlast_it(pool):
    listing(pool, "here\nlater ib\n")
    note = "<fan> & \"x\"\nstate = free\x1b"
    pool.run("pbsnodes", "-o", "-N", note, "localhost", ":ib")
    pool.run("roost", "stop")
    assert json.loads(pool.run("roost", "nodes", "--json").stdout)[0]["state"] == "drained"
    assert pool.run("pbsnodes", "-l").stdout == f"{'here.lab':21}offline\n{'later':21}down,offline\n"
    assert nodes(pool)["later"]["note"] == '<fan> & "x"\\nstate = free\\x1b'
    assert XML.fromstring(pool.run("pbsnodes", "-x").stdout).findtext("Node/note").startswith(note[:-1])
    pool.submit_script("true")

    pool.run("pbsnodes", "-N", "new", "here")
    pool.run("pbsnodes", "-A", " fan", "here")
    assert pool.queue("JobStatus") == ["1"]
    pool.run("pbsnodes", "-c", "here")
    pool.wait()
    assert pool.run("pbsnodes", "-nl", "up").stdout == f"{'here.lab':21}{'free':27}new fan\n"
    pool.run("pbsnodes", "-rN", "n", ":ALL")
    pool.run("roost", "drain", "--reason", "kernel")
    pool.run("pbsnodes", "-o", "here")
    assert pool.run("pbsnodes", "-ln").stdout == f"{'here.lab':21}{'offline':27}kernel\n{'later':21}down\n"

    assert "Unknown node" in pool.run("pbsnodes", "-c", "here", "nowhere", status=1).stderr
    assert pool.run("pbsnodes", "-q", ":none", status=1).stderr == ""
    for words in ("-c", "-n", "-d here", "-m sleep here", "-z"):
        said = pool.run("pbsnodes", *words.split(), status=None)
        assert said.returncode != 0 and words[:2] in said.stderr.splitlines()[0]
    assert nodes(pool)["here.lab"]["state"] == "offline"
    assert "PBSPro" not in pool.run("pbsnodes", "--version").stdout


def test_a_restore_brings_the_file_back(pool):
    listing(pool, "here np=7\n")
    pool.run("roost", "backup", "pool.bak")
    pool.run("roost", "stop")
    (pool.home / "nodes").unlink()
    assert "nodes.restored" in pool.run("roost", "restore", "pool.bak").stdout
    assert machine(pool, "Cpus") == ["7"]
