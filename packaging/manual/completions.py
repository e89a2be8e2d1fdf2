"""Writes completions of a program's commands, actions and flags. Other operands complete as file names."""

from collections.abc import Iterator
from shlex import quote

from help_text import Entry, Help


def flags_of(command: Help) -> str:
    return " ".join(flag for option in command.options for flag in option.flags)


def bash(program: Help) -> Iterator[str]:
    names = " ".join(command.words[-1] for command in program.commands)
    yield f"_{program.name}() {{"
    yield f"  local word=${{COMP_WORDS[COMP_CWORD]}} flags={quote(flags_of(program))} operands=''"
    yield "  COMPREPLY=()"
    yield '  [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && return'
    if program.commands:
        yield "  case $COMP_CWORD:${COMP_WORDS[1]} in"
        yield f"    1:* | 2:help) operands={quote(names)} ;;"
        for command in program.commands:
            flags = f"flags={quote(flags_of(command))}"
            if command.actions:
                yield f"    2:{command.words[-1]}) {flags} operands={quote(' '.join(command.actions))} ;;"
            yield f"    *:{command.words[-1]}) {flags} ;;"
        yield "  esac"
    yield "  [[ $word == -* ]] && operands=$flags"
    yield '  mapfile -t COMPREPLY < <(compgen -W "$operands" -- "$word")'
    yield "}"
    yield f"complete -o bashdefault -o default -F _{program.name} {program.name}"


def zsh_arguments(command: Help) -> str:
    specifications = []
    for option in command.options:
        meaning = option.meaning.replace("\\", "\\\\").replace("[", r"\[").replace("]", r"\]")
        value = f":{option.value}:{'_files' if option.takes_file else ' '}" if option.value else ""
        specifications += [f"*{flag}[{meaning}]{value}" for flag in option.flags]
    if command.actions:
        specifications.append(f"1:action:({' '.join(command.actions)})")
    return " \\\n      ".join(["_arguments -S", *map(quote, [*specifications, "*:file:_files"])])


def zsh(program: Help) -> Iterator[str]:
    yield f"#compdef {program.name}"
    if not program.commands:
        yield zsh_arguments(program)
        return
    yield "local -a subcommands=("
    yield from (f"  {quote(f'{command.words[-1]}:{command.summary}')}" for command in program.commands)
    yield ")"
    yield "shift words"
    yield "(( CURRENT-- ))"
    yield "case $CURRENT:$words[1] in"
    yield "  1:* | 2:help) _describe command subcommands ;;"
    for command in program.commands:
        yield f"  *:{command.words[-1]}) {zsh_arguments(command)} ;;"
    yield "esac"


def fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", r"\'") + "'"


def fish_option(option: Entry) -> str:
    words = [f"-l {flag[2:]}" if flag.startswith("--") else f"{'-s' if len(flag) == 2 else '-o'} {flag[1:]}"
             for flag in option.flags]
    if option.value:
        words.append("-r" if option.takes_file else "-x")
    return " ".join([*words, "-d", fish_quote(option.meaning)])


def fish(program: Help) -> Iterator[str]:
    complete = f"complete -c {program.name}"
    yield from (f"{complete} {fish_option(option)}" for option in program.options)
    for command in program.commands:
        name = command.words[-1]
        yield (f"{complete} -f -n '__fish_is_first_arg; or __fish_prev_arg_in help' -a {name}"
               f" -d {fish_quote(command.summary)}")
        if command.actions:
            yield f"{complete} -f -n '__fish_prev_arg_in {name}' -a {fish_quote(' '.join(command.actions))}"
        for option in command.options:
            yield f"{complete} -n 'contains -- {name} (commandline -opc)[2]' {fish_option(option)}"
