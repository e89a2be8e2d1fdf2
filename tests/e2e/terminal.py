"""A real terminal with a shell in it, which tmux provides, for a pool, an account or a host.

    with Terminal(pool, columns=80, rows=24, env={"NO_COLOR": "1"}) as terminal:
        terminal.enter("roost top")
        terminal.expect("Running")                 # a regular expression; returns the match
        terminal.press("Down", "C-c")              # tmux's names for keys
        assert terminal.status() == 0              # waits for the shell's prompt
        terminal.check_restored()
"""

import contextlib
import itertools
import os
import re
import subprocess
import termios
import time

from conftest import PATIENCE, until

PROMPT = r"\[(\d+):(\d+)\]\$"  # The number of the prompt, and the last exit status.
MODES = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{mouse_any_flag}"
numbers = itertools.count()


class Terminal:
    def __init__(self, pool, columns=80, rows=24, env=None):
        self.pool, self.prompts_before = pool, 0
        # Relative to the pool's folder, whose own path may be too long for a socket.
        self.tmux_command = ["tmux", "-u", "-S", f".tmux{next(numbers)}", "-f", "/dev/null"]
        self.server = pool.start(*self.tmux_command, "-D", env={"LANG": "C.UTF-8"},
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(lambda: self.tmux("set", "-g", "status", "off", status=None).returncode == 0)
        settings = {"TERM": "tmux-256color", "LANG": "C.UTF-8", "HISTFILE": "",
                    "PS1": "[$((++prompts)):$?]$ "} | (env or {})
        self.tmux("new-session", "-d", "-x", columns, "-y", rows,
                  "env", *map("=".join, settings.items()), "bash", "--norc", "--noprofile", "--noediting")
        self.status()
        self.tty, self.shell = self.ask("#{pane_tty}"), int(self.ask("#{pane_pid}"))
        self.first_modes = self.modes()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def tmux(self, *words, **options):
        return self.pool.run(*self.tmux_command, "-N", *words, **options)

    def ask(self, tmux_format):
        return self.tmux("display-message", "-p", tmux_format).stdout.strip()

    def type(self, text):
        """Sends the text byte for byte."""
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in os.fsencode(text)))

    def press(self, *keys):
        self.tmux("send-keys", "--", *keys)

    def enter(self, line):
        """Types a line, for the shell or for whatever runs in it."""
        self.prompts_before = max([self.prompts_before, *(number for number, _ in self._prompts())])
        self.type(line + "\r")

    def screen(self, colours=False, history=False):
        """With `history`, also what has scrolled away, and wrapped lines are joined."""
        flags = ["-e", "-N"] * colours + ["-J", "-S", "-"] * history
        return self.tmux("capture-pane", "-p", *flags).stdout

    def wait(self, condition, **options):
        """Returns the first true value that the condition gives for the screen."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition(screen := self.screen(**options))):
            assert time.monotonic() < deadline, f"the screen stayed like this:\n{screen}"
            time.sleep(0.05)
        return value

    def expect(self, pattern, **options):
        return self.wait(lambda screen: re.search(pattern, screen, re.M), **options)

    def expect_no(self, pattern, **options):
        self.wait(lambda screen: not re.search(pattern, screen, re.M), **options)

    def _prompts(self, screen=None):
        found = re.findall(PROMPT, self.screen() if screen is None else screen)
        return [(int(number), int(status)) for number, status in found]

    def status(self):
        """Waits for a prompt later than the last enter(), and returns the exit status that it shows."""
        return self.wait(lambda screen: [prompt for prompt in self._prompts(screen)
                                         if prompt[0] > self.prompts_before])[-1][1]

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def foreground(self):
        """The pid of the command that the shell waits for, or the shell's own."""
        with open(f"/proc/{self.shell}/stat") as stat:
            return int(stat.read().rpartition(") ")[2].split()[5])

    def modes(self):
        """The line's settings; and whether the other screen, the cursor, the keypad and the mouse are on."""
        fd = os.open(f"/proc/{self.shell}/fd/0", os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(fd), self.ask(MODES)
        finally:
            os.close(fd)

    def check_restored(self):
        """Bash itself mends the line's settings after a command that a signal kills or stops."""
        assert self.modes() == self.first_modes

    def hang_up(self):
        """As when a connection drops or a window is closed."""
        if self.server.poll() is None:
            self.server.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.server.wait(PATIENCE)
