"""Jobs that keep their own account of where they ran, in a folder that no fault reaches."""

from collections import defaultdict

from conftest import until

# Every process of a run inherits the lock, so it is free only once the last of them has gone.
PROGRAM = """#!/bin/sh
job=$1 ledger={ledger}
await() {{ until [ -e "$ledger/$1" ]; do sleep 0.05; done; }}
exec 9>"$ledger/$job.lock"
flock -n 9 || echo "doubled $job $ROOST_NODE" >>"$ledger/entries"
echo "started $job $ROOST_NODE" >>"$ledger/entries"
{work}
echo "$job $ROOST_NODE" >"result.$job"
echo "ended $job $ROOST_NODE" >>"$ledger/entries"
"""


class Ledger:
    def __init__(self, lab, host, work="await go"):
        """Its jobs are submitted from the host's own folder, so that their results must be sent back."""
        self.host, self.folder = host, lab.shared / "ledger"
        self.folder.mkdir()
        (self.folder / "entries").touch()
        host.write("job.sh", PROGRAM.format(ledger=self.folder, work=work))

    def submit(self, lines="queue"):
        common = "executable = job.sh\narguments = $(Cluster).$(Process)\nlog = job.log\n"
        return self.host.submit(common + lines)

    def nodes(self, kind):
        """For each job, the nodes on which it has made such an entry, in order."""
        found = defaultdict(list)
        for line in (self.folder / "entries").read_text().rpartition("\n")[0].splitlines():
            entry, job, node = line.split()
            if entry == kind:
                found[job].append(node)
        return dict(found)

    def await_start(self, job, times=1):
        """Returns the node."""
        return until(lambda: self.nodes("started").get(job, [])[times - 1:])[0]

    def release(self):
        (self.folder / "go").touch()

    def finish(self):
        """Lets the jobs end, and returns the node whose result each has delivered."""
        self.release()
        self.host.wait()
        assert self.nodes("doubled") == {}
        results = dict(path.read_text().split() for path in self.host.dir.glob("result.*"))
        assert results == {job: nodes[-1] for job, nodes in self.nodes("started").items()}
        assert [job for job in results if self.host.events(job).split().count("005") != 1] == []
        return results
