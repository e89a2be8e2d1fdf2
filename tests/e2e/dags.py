"""DAGs whose jobs and scripts keep a ledger."""

import re

from conftest import until

# Writes its words down, and exits with the first. One that is no number is a file to wait for.
STEP = """#!/bin/sh
end=$1; shift
echo "$*" >>"{ledger}"
case $end in [0-9]*) exit "$end" ;; kill) kill -9 $$ ;; esac
until [ -e "$end" ]; do sleep 0.02; done
"""
NODE = "executable = step\narguments = $(end:0) $(JOB) $(words:)\nqueue $(jobs:1)\n"


class Dag:
    """x.dag in a pool's working folder. `nodes` are JOB lines of node.sub, which runs `step`."""

    def __init__(self, pool, nodes, lines=""):
        self.pool = pool
        pool.write("step", STEP.format(ledger=pool.dir / "ledger"))
        pool.write("node.sub", NODE)
        pool.write("x.dag", "".join(f"JOB {node} node.sub\n" for node in nodes.split()) + lines + "\n")

    def submit(self, *flags):
        out = self.pool.run("condor_submit_dag", *flags, "x.dag").stdout
        self.id = int(re.search(r"submitted to cluster (\d+)", out)[1])
        return self

    def finish(self):
        """The driver's exit status."""
        until(lambda: self.pool.history(self.id, "ClusterId"))
        return int(re.search(r"EXITING WITH STATUS (\d+)\n$", self.log())[1])

    def run(self, *flags):
        return self.submit(*flags).finish()

    def log(self):
        return self.pool.read("x.dag.dagman.out")

    def ledger(self):
        return self.pool.read("ledger").splitlines()

    def await_step(self, *steps):
        until(lambda: set(steps) <= set(self.ledger()))

    def driver(self, other_than=None):
        """Its pid."""
        def find():
            found = re.fullmatch(r"PID = (\d+)\n", self.pool.read("x.dag.lock"))
            return found and int(found[1]) != other_than and int(found[1])
        return until(find)

    def rescued(self, name="x.dag.rescue001"):
        return sorted(re.findall(r"^DONE (.*)", self.pool.read(name), re.M))
