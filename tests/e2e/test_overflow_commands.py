"""What `roost overflow` does with no cluster at hand. tests/peers has it on real ones."""

import json

import pytest

ADD = ["add", "slurm", "campus", "--cpus", "2", "--time", "10m"]


@pytest.mark.parametrize("words, said", [
    (["slurm", "campus"], "did you mean `roost overflow add`"),
    (["rm", "campus"], "did you mean `roost overflow remove`"),
    (["--pause"], "did you mean `roost overflow pause`"),
    (["pause"], "name the outlet"),
    (["remove", "a\x1b[2J\u202e"], r"you have no outlet `a\x1b[2J\u202e`"),
    (["list", "campus"], "there is no outlet `campus`"),
    (["list", "--max", "2"], "has no use for --max"),
    (["add", "campus", *ADD[3:]], "give the cluster's engine"),
    (["add", "slrum", *ADD[2:]], "did you mean `slurm`"),
    (["add", "slurm", "$(x) y", *ADD[3:]], "letters"),
    (ADD[:5], "say with --time"),
    ([*ADD, "--time", "240"], "a unit too"),
    ([*ADD, "--mem=lots"], "--memory takes a size"),
    ([*ADD, "--max", "0"], "from 1 to 1000"),
    ([*ADD, "--max", "1001"], "000"),
    ([*ADD, "--gpus", "0.5"], "--gpus takes a whole number"),
    ([*ADD, "--partition", "short"], "did you mean `--submit-arg`"),
    ([*ADD, "--submit-arg"], "needs a value"),
    ([*ADD, "--prefix", "env", "A=1"], "A prefix goes in quotes"),
    ([*ADD, "--via", "env 'A=1"], "each ' is closed"),
    ([*ADD, "--prefix", "true; env"], "no shell runs --prefix"),
    ([*ADD, "--prefix", " "], "--prefix takes a command"),
    ([*ADD, "--address", "*:9620"], "nobody can dial that"),
    ([*ADD, "--listen", "127.0.0.1:0"], "a port that stays the same"),
    ([*ADD, "--commands", "/nowhere"], "sbatch"),
    ([*ADD, "--prefix", r"""sh -c 'echo "$0|$1" >&2; exit 3' a\ b "c\"d" """], 'a b|c"d'),
])
def test_a_mistake_is_named_and_changes_nothing(pool, words, said):
    settings = (pool.home / "roost.conf").read_text()
    assert said in pool.run("roost", "overflow", *words, status=1).stderr
    assert (pool.home / "roost.conf").read_text() == settings


def test_a_pool_without_outlets_says_so_only_when_asked(pool):
    listed = pool.run("roost", "overflow")
    assert listed.stdout == "" and "roost overflow add" in listed.stderr
    assert json.loads(pool.run("roost", "overflow", "list", "--json").stdout) == []
    assert json.loads(pool.run("roost", "status", "--json").stdout)["overflow"] == []
    assert "OUTLET" not in pool.run("roost", "status").stdout
