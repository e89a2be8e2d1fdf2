"""Writes man pages, from a program's help or from the little Markdown that docs/ uses."""

import re
from collections.abc import Iterator

from help_text import Help


def escape(text: str) -> str:
    for plain, escaped in [("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ('"', r"\(dq"),
                           ("^", r"\(ha"), ("~", r"\(ti")]:
        text = text.replace(plain, escaped)
    text = re.sub(r"[^\0-\x7f]", lambda letter: rf"\[u{ord(letter[0]):04X}]", text)
    return rf"\&{text}" if text.startswith(".") else text


def bold(text: str) -> str:
    # A word that is too long for a line needs places to break.
    pieces = re.findall(r".*?\S{40}|.+", text)
    return r"\fB" + r"\:".join(map(escape, pieces)) + r"\fR"


def prose(text: str) -> str:
    text = re.sub(r"\[([^][]+)\]\([\w./#-]+\)", r"\1", text)
    pieces = re.split(r"(`[^`]+`|\*\*.+?\*\*)", text.strip())
    return "".join(bold(piece.strip(piece[0]).replace("`", "")) if index % 2 else escape(piece)
                   for index, piece in enumerate(pieces))


def verbatim(lines: list[str]) -> list[str]:
    return [".PP", ".RS 2", ".EX", *map(escape, lines), ".EE", ".RE"]


def page(name: str, section: int, summary: str, body: Iterator[str], see_also: list[str]) -> str:
    return "\n".join([
        f'.TH {escape(name.upper())} {section} "" roost "roost manual"', ".nh", ".ad l",
        ".SH NAME", rf"{escape(name)} \- {escape(summary.replace('`', ''))}",
        *body,
        ".SH SEE ALSO", ", ".join(map(escape, see_also)), ""])


def from_help(command: Help) -> Iterator[str]:
    yield ".SH SYNOPSIS"
    for line in command.usage:
        yield from [escape(line), ".br"]
    if command.paragraphs:
        yield ".SH DESCRIPTION"
    for paragraph in command.paragraphs:
        yield from [".PP", prose(paragraph)]
    for section in command.sections:
        yield f".SH {escape(section.heading.upper())}"
        for entry in section.entries:
            yield from [".TP", bold(entry.term), prose(entry.meaning)]
    if command.examples:
        yield from [".SH EXAMPLES", *verbatim(command.examples)]


def from_table(rows: list[str]) -> Iterator[str]:
    """A row becomes a paragraph under its first cell, since a terminal is too narrow for the table."""
    headings, _, *body = ([cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]
                          for row in rows)
    for term, *cells in body:
        yield from [".TP", prose(term)]
        for heading, cell in zip(headings[1:], cells):
            if cell:
                yield from [prose(f"{heading}: {cell}" if heading and len(cells) > 1 else cell), ".br"]


def from_markdown(text: str) -> Iterator[str]:
    yield ".SH DESCRIPTION"
    for index, part in enumerate(re.split(r"^ *```.*\n", text, flags=re.MULTILINE)):
        if index % 2:
            yield from verbatim(part.splitlines())
            continue
        for block in filter(None, map(str.strip, re.split(r"\n\n|\n(?=- |\d+\. )", part))):
            joined = " ".join(map(str.strip, block.splitlines()))
            if heading := re.fullmatch(r"(#+) (.*)", joined):
                title = heading[2].replace("`", "")
                if heading[1] != "#":
                    yield f".SH {escape(title.upper())}" if heading[1] == "##" else f".SS {escape(title)}"
            elif block.startswith("|"):
                yield from from_table(block.splitlines())
            elif item := re.fullmatch(r"(-|\d+\.) (.*)", joined):
                yield from [r".IP \(bu 2" if item[1] == "-" else f".IP {item[1]} 4", prose(item[2])]
            else:
                yield from [".PP", prose(joined)]
