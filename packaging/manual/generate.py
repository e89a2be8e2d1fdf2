"""Writes the man pages and shell completions, as OUTPUT/COMPONENT/ trees to be installed under share/."""

import argparse
import re
import shutil
from pathlib import Path

import completions
import help_text
import man_pages

DOCS = Path(__file__).resolve().parents[2] / "docs"
TOPICS = [
    ("roost.conf", 5, "settings of a roost pool", "configuration.md"),
    ("roost-submit-files", 5, "how to describe jobs to roost", "submit-files.md"),
    ("roost-expressions", 7, "the ClassAd language", "expressions.md"),
    ("roostd", 8, "installing and running roost's daemons", "install.md"),
]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def documented_use(name: str) -> str:
    """The help of another scheduler's command has no summary. A table in docs/ may."""
    tables = "".join(page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*-commands.md")))
    row = re.search(rf"^\| [^|]*`{name}`[^|]* \| ([^|]+) \|$", tables, re.MULTILINE)
    return re.sub(r"\[(.+?)\]\(.+?\)", r"\1", row[1]) if row else "a command of the roost batch queue"


def write_program(share: Path, program: help_text.Help, see_also: list[str]) -> None:
    for command in [program, *program.commands]:
        summary = command.summary.removeprefix(f"{command.name} ") or documented_use(command.name)
        others = see_also if command is program else [f"{program.name}(1)"]
        write(share / f"man/man1/{command.name}.1",
              man_pages.page(command.name, 1, summary, man_pages.from_help(command), others))
    for path, lines in [(f"bash-completion/completions/{program.name}", completions.bash(program)),
                        (f"zsh/site-functions/_{program.name}", completions.zsh(program)),
                        (f"fish/vendor_completions.d/{program.name}.fish", completions.fish(program))]:
        write(share / path, "\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the folder of the built programs")
    parser.add_argument("output", type=Path)
    parser.add_argument("links", nargs="*", metavar="COMPONENT:NAME", help="another name of roost's")
    arguments = parser.parse_args()
    shutil.rmtree(arguments.output, ignore_errors=True)

    share = arguments.output / "manual"
    roost = help_text.ask(arguments.bin, "roost")
    write_program(share, roost, [*(f"{command.name}(1)" for command in roost.commands),
                                 *(f"{name}({section})" for name, section, _, _ in TOPICS)])
    for name, section, summary, source in TOPICS:
        body = man_pages.from_markdown((DOCS / source).read_text(encoding="utf-8"))
        write(share / f"man/man{section}/{name}.{section}",
              man_pages.page(name, section, summary, body, ["roost(1)"]))
    for component, name in (link.split(":") for link in arguments.links):
        write_program(arguments.output / component, help_text.ask(arguments.bin, name), ["roost(1)"])


if __name__ == "__main__":
    main()
