"""Reads what a program says of itself: the one source of its man pages and completions."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Entry:
    """A line of a list: `-c, --cpus N` and what it means."""

    term: str
    meaning: str = ""

    @property
    def flags(self) -> list[str]:
        return re.findall(r"(?:^|, )(--?[\w-]+)", self.term)

    @property
    def value(self) -> str:
        """The name of the flag's value, if it takes one."""
        return self.term.split(", -")[-1].partition(" ")[2]

    @property
    def takes_file(self) -> bool:
        return self.value.strip("<>").lower() == "file"


@dataclass
class Section:
    heading: str
    entries: list[Entry]


@dataclass
class Help:
    words: list[str]
    summary: str = ""
    usage: list[str] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    commands: list["Help"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "-".join(self.words)

    @property
    def actions(self) -> list[str]:
        """The words of `[drain | resume]` in its usage."""
        choice = re.search(r"\[([a-z]+(?: \| [a-z]+)+)\]", self.usage[0])
        return choice[1].split(" | ") if choice else []

    @property
    def options(self) -> list[Entry]:
        return [entry for section in self.sections for entry in section.entries if entry.flags]


def parse_entries(lines: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    for line in lines:
        if re.match(r" {2}\S| {6}--", line):
            entries.append(Entry(*re.split(r" {2,}", line.strip(), maxsplit=1)))
        else:
            entries[-1].meaning = f"{entries[-1].meaning} {line.strip()}".strip()
    return entries


def parse(words: list[str], text: str) -> Help:
    page = Help(words)
    for block in text.strip("\n").split("\n\n"):
        first, *rest = lines = block.split("\n")
        if first.startswith("Usage:"):
            page.usage = [line.removeprefix("Usage:").strip() for line in lines]
        elif first.rstrip(":") == "Examples":
            page.examples = [line.removeprefix("  ") for line in rest]
        elif first.startswith("  "):
            page.sections.append(Section("Flags", parse_entries(lines)))
        elif rest and rest[0].startswith("  "):
            page.sections.append(Section(first, parse_entries(rest)))
        elif not page.usage:
            page.summary = " ".join(lines).removesuffix(".")
        else:
            page.paragraphs.append(" ".join(lines))
    if not page.usage:
        raise ValueError(f"`{' '.join(words)} --help` has no line of usage")
    return page


def ask(folder: Path, *words: str) -> Help:
    """The help of a program in the folder, with that of each command which it lists."""
    said = subprocess.run([folder / words[0], *words[1:], "--help"], stdout=subprocess.PIPE, text=True,
                          check=True, env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout
    page = parse(list(words), said)
    if page.usage[0].startswith(f"{words[0]} COMMAND"):
        page.commands = [ask(folder, *words, entry.term)
                         for section in page.sections for entry in section.entries if not entry.flags]
    return page
