"""A user's session with dask-jobqueue. The argument is the dialect."""

import os
import sys

import dask
from dask_jobqueue import HTCondorCluster, PBSCluster, SGECluster
from distributed import Client, KilledWorker
from patience import raises, until

CLUSTER, OWN_OPTIONS, HOLD, NONSENSE = {
    "htcondor": (HTCondorCluster, {"disk": "10MB"}, {"hold": "true"}, {"priority": "((("}),
    "torque": (PBSCluster, {}, ["-h"], ["-l walltime=soon"]),
    "gridengine": (SGECluster, {}, ["-h"], ["-l h_rt=soon"]),
}[sys.argv[1]]


def start_cluster(**options):
    return CLUSTER(cores=1, memory="1GB", nanny=False, log_directory="logs",
                   scheduler_options={"host": "127.0.0.1", "dashboard_address": None, "dashboard": False},
                   worker_extra_args=["--host", "127.0.0.1", "--no-dashboard"], **OWN_OPTIONS, **options)


def scale(cluster, jobs):
    """Returns once the submit or cancel commands have, and raises what they raise."""
    async def settle():
        cluster.scale(jobs=jobs)
        await cluster
    cluster.sync(settle)


dask.config.set({"distributed.scheduler.allowed-failures": 0})

with start_cluster() as cluster, Client(cluster) as client:
    # Job 1 does some work, and then dies of a task.
    scale(cluster, 1)
    assert client.submit(sum, client.map(lambda n: n * n, range(10))).result() == 285
    [first] = cluster.workers
    assert raises(ZeroDivisionError, client.submit(divmod, 1, 0).result)
    assert raises(KilledWorker, client.submit(os._exit, 3).result)

    # Job 2 takes over, until it is cancelled under the client.
    scale(cluster, 2)
    assert client.submit(abs, -7).result() == 7
    [second] = cluster.workers.keys() - {first}
    cluster.sync(cluster.workers[second].close)
    until(lambda: not client.nthreads())

# Job 3 never starts, and scaling down removes it.
with start_cluster(job_extra_directives=HOLD) as cluster:
    scale(cluster, 1)
    scale(cluster, 0)

# A job that is refused is an error in the client, with our reason.
with start_cluster(job_extra_directives=NONSENSE) as cluster:
    refused = CLUSTER.job_cls(cluster.scheduler_address, **cluster._job_kwargs)
    error = raises(RuntimeError, lambda: cluster.sync(refused.start))
    assert any(cause in str(error) for cause in ("priority", "walltime", "h_rt"))
