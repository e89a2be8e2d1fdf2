"""The portable tarball, on this system and on a stand-in for CentOS 7."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import old_system
from conftest import BIN, PATIENCE, ROOT, pool  # noqa: F401
from installed import output_of, packaged, run_sweep

GLIBC_LIBRARIES = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0",
                   "librt.so.1", "libutil.so.1"}


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any folder")
    [tarball] = packaged("roost-*-linux-x86_64.tar.gz")
    output_of("tar", "--extract", "--file", tarball, "--directory", folder)
    [top] = folder.iterdir()
    return top


def test_bin_holds_every_program_and_link(top):
    assert {path.name for path in BIN.iterdir()} == {path.name for path in (top / "bin").iterdir()}
    assert all(path.resolve(strict=True).parent == top / "bin" for path in (top / "bin").iterdir())
    for library, holder in {"libprotobuf": "Google", "libgrpc": "Apache", "libssl": "OpenSSL"}.items():
        assert holder in (top / f"share/doc/roost/licences/{library}.txt").read_text()


def test_programs_need_glibc_2_17_and_nothing_else(top):
    for program in {path.resolve() for path in (top / "bin").iterdir()}:
        headers = output_of("objdump", "--private-headers", program)
        needed = set(re.findall(r"NEEDED +(\S+)", headers))
        assert needed <= GLIBC_LIBRARIES and ("libc.so.6" in needed or program.suffix == ".so"), program
        assert all(int(minor) <= 17 for minor in re.findall(r"GLIBC_2\.(\d+)", headers)), program


def test_the_sweep_runs_on_this_system(pool, top):  # noqa: F811
    run_sweep(pool, top)


@pytest.fixture
def on_old_system(top, tmp_path):
    """Runs a shell script there, in a copy of the example, and returns what it prints."""
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"], capture_output=True).returncode:
        pytest.skip("only root can make the namespaces for a chroot")
    fetched = subprocess.run([ROOT / "scripts/fetch-old-glibc"], capture_output=True, text=True)
    if fetched.returncode:
        pytest.skip(fetched.stderr)

    root, home = tmp_path / "root", tmp_path / "root/home/user"
    shutil.copytree(Path(fetched.stdout.strip(), "lib64"), root / "lib64", symlinks=True)
    shutil.copytree(top, root / "opt/my roost", symlinks=True)
    shutil.copytree(top / "share/doc/roost/examples/ising", home)
    for folder in ("bin", "dev", "etc", "proc", "sys", "tmp"):
        (root / folder).mkdir()
    (root / "tmp").chmod(0o1777)
    os.chown(home, old_system.UID, old_system.UID)
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\n")
    (root / "etc/passwd").write_text(f"{old_system.USER}:x:{old_system.UID}:{old_system.UID}::/home/user:\n")
    (root / "etc/group").write_text(f"users:x:{old_system.UID}:\n")
    shutil.copy("/bin/busybox", root / "bin")
    for name in ("cat", "dd", "mkdir", "sh", "sleep", "tail"):
        (root / "bin" / name).symlink_to("busybox")

    def run(script):
        script = f'PATH="/opt/my roost/bin:$PATH"\n{script}\nroost stop >&2'
        # The pool ends with the namespace's first process.
        return output_of("unshare", "--mount", "--net", "--pid", "--kill-child", "/usr/bin/python3",
                         old_system.__file__, root, "/bin/sh", "-ec", script, timeout=PATIENCE)

    run.home = home
    return run


def test_the_sweep_runs_on_an_old_system(on_old_system):
    output_of("g++", "-std=c++20", "-O2", "-static", "-o", "ising", "ising.cpp", cwd=on_old_system.home)
    said = on_old_system("""
        mkdir results
        condor_submit sweep.sub >&2
        condor_wait results/sweep.log >&2
        condor_history -af Owner ExitCode""")
    assert said.splitlines() == [f"{old_system.USER} 0"] * 16
    assert float((on_old_system.home / "results/1.50.out").read_text().split()[1]) > 0.9


def test_transfer_errors_and_removal_work_on_an_old_system(on_old_system):
    said = on_old_system("""
        echo data >in
        echo 'cat in >out' >job.sh
        condor_submit -terse executable=/bin/sh arguments=job.sh transfer_executable=false log=log \\
          should_transfer_files=YES transfer_input_files=in,job.sh /dev/null -queue 1 >&2
        condor_wait log >&2
        cat out
        condor_submit missing.sub 2>&1 || echo refused
        classad_eval -quiet 'regexp("^a", "ab") && random(2) < 2'
        roost run --time 1s --wait -- sh -c 'sleep 1000 & sleep 1000' >&2 || echo $?
        roost simulate --history --cpus 1 >&2""")
    assert re.fullmatch(r"data\n.*missing\.sub.*refused\ntrue\n124\n", said, re.S)


def test_a_node_joins_and_runs_a_job_on_an_old_system(on_old_system):
    said = on_old_system("""
        mkdir head node
        echo 'LISTEN = 127.0.0.1:7667\nNUM_CPUS = 0' >head/roost.conf
        echo 'NODE_NAME = n1' >node/roost.conf
        export ROOST_HOME=$PWD/head
        ROOST_HOME=$PWD/node sh -c "$(roost invite | tail -n 1)" >&2
        roost run --wait -- sh -c 'echo $ROOST_NODE'""")
    assert said == "n1\n"


def test_the_views_a_session_and_a_notification_work_on_an_old_system(on_old_system):
    said = on_old_system("""
        busybox mkfifo told address
        roost shell -- sh -c 'echo in a job'
        roost run --notify-command 'echo $ROOST_NOTIFY_STATE >told' -- sh -c : >&2
        cat told
        roost run --hold --name later -- sh -c : >&2
        roost top | busybox grep -o later
        roost web --port 0 >address &
        read -r url <address
        busybox wget -qO- "${url%/*}/api/v1/sets" | busybox grep -o '"name": "later"'""")
    assert said.splitlines() == ["in a job", "succeeded", "later", '"name": "later"']


def test_the_pilot_serves_on_an_old_system(on_old_system):
    """No Slurm runs there, so three scripts stand in for it. tests/peers has the real one."""
    said = on_old_system(r"""
        mkdir bin; busybox --install -s bin; PATH=$PATH:$PWD/bin
        echo '#!/bin/sh
            case $1 in --parsable) ;; *) exit ;; esac
            for word; do case $word in --job-name=*) echo "7|RUNNING|9:00|0:01|n|p|None|${word#*=}" ;; esac
            done >~/queue
            { sh "$word"; : >~/queue; } >/dev/null 2>&1 &
            echo 7' >bin/sbatch
        printf '#!/bin/sh\ncat ~/queue' >bin/squeue
        printf '#!/bin/sh\n' >bin/scancel
        chmod +x bin/sbatch bin/squeue bin/scancel; : >queue
        export ROOST_HOME=$PWD/pool; mkdir pool; echo 'NUM_CPUS = 0' >pool/roost.conf
        roost overflow add slurm old --cpus 1 --time 10m --listen 127.0.0.1:7667 >&2
        roost run --wait -- sh -c 'echo $ROOST_NODE'
        """)
    assert said == "old-1\n"
