"""The lab that scripts/demo-pool shows: its machines, and what its people do in five hours."""

from dataclasses import dataclass

MINUTES = 300
USERS = ("alice", "bob", "carol", "dave", "erin")


@dataclass(frozen=True)
class Machine:
    name: str
    cpus: int
    gib: int
    cards: int = 0
    card_model: str = ""
    card_gib: int = 0


@dataclass(frozen=True)
class Program:
    """What it books, for how long, and which part of each booking it uses."""
    name: str
    arguments: str
    minutes: int
    cpus: int = 1
    gib: int = 2
    gpus: int = 0
    busy: float = 0.95
    filled: float = 0.7
    gpu_busy: float = 0.9
    gpu_gib: int = 0
    fails: float = 0


@dataclass(frozen=True)
class Submit:
    minute: int
    user: str
    name: str
    program: Program
    jobs: int = 1
    lines: str = ""


@dataclass(frozen=True)
class Outsider:
    machine: str
    user: str
    program: Program
    card: int = 0


# The first is the controller.
MACHINES = (
    Machine("head", 16, 64),
    Machine("gpu1", 32, 256, 4, "NVIDIA A100 80GB", 80),
    Machine("gpu2", 16, 128, 2, "NVIDIA RTX A5000", 24),
    Machine("cpu1", 48, 192),
    Machine("cpu2", 48, 192),
)

RESNET = Program("train.py", "--config runs/$(Process).yaml", 85, 6, 32, 1, busy=0.8, gpu_gib=19)
FINETUNE = Program("finetune.py", "--base llama-8b --epochs 3", 900, 8, 96, 1, busy=0.35, gpu_busy=0.98,
                   gpu_gib=71)
NOTEBOOK = Program("jupyter-lab", "--no-browser", 900, 2, 16, 1, busy=0.03, filled=0.2, gpu_busy=0.02,
                   gpu_gib=3)
ALIGN = Program("bwa", "mem -t 8 hg38.fa sample$(Process).fq", 50, 8, 24, fails=0.12)
DYNAMICS = Program("gmx", "mdrun -deffnm replica$(Process)", 170, 16, 16, busy=0.99, filled=0.4)
BOOTSTRAP = Program("Rscript", "bootstrap.R $(Process)", 28, 2, 16, busy=0.5, filled=0.15, fails=0.05)
ASSEMBLE = Program("spades.py", "--meta -o soil", 200, 40, 180)
SEGMENT = Program("segment.py", "--scan $(Process)", 30, 4, 16, 1, gpu_busy=0.6, gpu_gib=11)
STEP = Program("step.sh", "$(JOB)", 45, 2, 8, busy=0.85)
PROGRAMS = {program.name: program
            for program in (RESNET, FINETUNE, NOTEBOOK, ALIGN, DYNAMICS, BOOTSTRAP, ASSEMBLE, SEGMENT, STEP)}

DAG = "pipeline.dag"
STORY = (
    Submit(0, "carol", "lysozyme-md", DYNAMICS, 5),
    Submit(0, "erin", "segment-scans", SEGMENT, 10),
    Submit(10, "dave", "bootstrap", BOOTSTRAP, 24),
    Submit(20, "bob", "llama-finetune", FINETUNE, lines="gpus_minimum_memory = 60G"),
    Submit(45, "alice", "resnet-sweep", RESNET, 40),
    Submit(70, "erin", "notebook", NOTEBOOK),
    Submit(90, "bob", "align-cohort", ALIGN, 60),
    Submit(140, "alice", DAG, STEP),
    Submit(200, "dave", "bootstrap-2", BOOTSTRAP, 200, "max_materialize = 4"),
    Submit(235, "erin", "segment-rerun", SEGMENT, 3, "hold = true"),
    Submit(265, "carol", "soil-assembly", ASSEMBLE),
)

OUTSIDERS = (
    Outsider("head", "dave", Program("MATLAB", "", 0, cpus=3, gib=9)),
    Outsider("gpu2", "carol", Program("python", "", 0, gib=5, gpus=1, gpu_busy=0.7, gpu_gib=14), card=1),
)


def dag_text() -> str:
    samples = [f"{step}_{sample}" for step in ("trim", "map") for sample in "abc"]
    nodes = ["fetch", *samples, "index", "merge", "call", "qc", "report"]
    edges = ["fetch CHILD trim_a trim_b trim_c index",
             *(f"trim_{sample} index CHILD map_{sample}" for sample in "abc"),
             "map_a map_b map_c CHILD merge", "merge CHILD call qc", "call qc CHILD report"]
    return "".join([*(f"JOB {node} job.sub\n" for node in nodes), *(f"PARENT {edge}\n" for edge in edges)])
