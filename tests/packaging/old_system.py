"""Runs a command as on CentOS 7: an ordinary user, glibc 2.17 alone, and the system calls of Linux 3.10.

Usage: unshare --mount --net --pid --fork /usr/bin/python3 old_system.py ROOT COMMAND [ARGUMENT]...
"""

import ctypes
import errno
import os
import subprocess
import sys

import seccomp

USER, UID = "centos-user", 4217
# On x86_64, Linux 3.10 ends at finit_module. That rules out clone3, pidfds, close_range, statx, getrandom,
# copy_file_range, renameat2, memfd_create, faccessat2, openat2 and more.
NEWER_CALLS = range(314, 512)
CLONE3 = 435


def main(root, *command):
    subprocess.run(["busybox", "ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "proc", "proc", f"{root}/proc"], check=True)
    for folder in ("/dev", "/sys"):
        subprocess.run(["mount", "--rbind", folder, root + folder], check=True)
    libc = ctypes.CDLL(None, use_errno=True)
    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    for number in NEWER_CALLS:
        calls.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    os.chroot(root)
    os.chdir("/home/user")
    os.setgroups([])
    os.setgid(UID)
    os.setuid(UID)
    calls.load()
    assert libc.syscall(CLONE3, 0, 0) == -1 and ctypes.get_errno() == errno.ENOSYS
    os.execve(command[0], command, {"HOME": "/home/user", "PATH": "/bin"})


if __name__ == "__main__":
    main(*sys.argv[1:])
