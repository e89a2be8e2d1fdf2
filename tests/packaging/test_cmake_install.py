"""`cmake --install` of the build that $ROOST_BIN belongs to, and of a fresh clone."""

import os
import re
import shutil

import pytest

from conftest import BIN, ROOT, pool  # noqa: F401
from installed import output_of, run_sweep


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BIN.parent, "--prefix", prefix)
    return prefix


def test_the_sweep_runs_from_the_prefix(pool, prefix):  # noqa: F811
    run_sweep(pool, prefix)


def test_units_name_the_prefix_and_nothing_lands_outside_it(tmp_path):
    output_of("cmake", "--install", BIN.parent, "--prefix", "/opt/r", env=os.environ | {"DESTDIR": tmp_path})
    assert [*tmp_path.iterdir(), *tmp_path.glob("opt/*")] == [tmp_path / "opt", tmp_path / "opt/r"]
    units = "".join(unit.read_text() for unit in tmp_path.glob("opt/r/lib/systemd/system/*"))
    programs = re.findall(r"^ExecStart=/(\S+) --system$", units, re.M)
    assert len(programs) == 2 and all(os.access(tmp_path / program, os.X_OK) for program in programs)


def test_every_flag_of_every_command_is_in_its_man_page(prefix):
    commands = [[link.name] for link in BIN.iterdir() if link.is_symlink()]
    overview = output_of(BIN / "roost", "help")
    commands += [["roost", name] for name in re.findall(r"^  ([a-z]+)  ", overview, re.M)]
    assert ["roost", "run"] in commands and ["condor_q"] in commands
    for words in commands:
        page = (prefix / f"share/man/man1/{'-'.join(words)}.1").read_text().replace(r"\-", "-")
        said = output_of(BIN / words[0], *words[1:], "--help")
        flags = re.findall(r"^ +(?:-\w, )?(--?[a-z-]+)", said, re.M)
        assert [flag for flag in flags if flag not in page] == [], words


def test_every_setting_is_in_the_man_page(prefix):
    page = output_of("man", "--local-file", prefix / "share/man/man5/roost.conf.5")
    settings = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/configuration.md").read_text(), re.M)
    assert "NUM_CPUS" in settings and [name for name in settings if name not in page] == []


def complete_in_bash(share, line):
    script = ('. "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1));'
              '$(complete -p "$1" | sed "s/.* -F //; s/ .*//"); echo "${COMPREPLY[@]}"')
    return output_of("bash", "-c", script, "-", share / "bash-completion/completions" / line.split()[0],
                     *line.split()).split()


def complete_in_fish(share, line):
    said = output_of("fish", "--no-config", "-c", "source $argv[1]; complete --do-complete $argv[2]",
                     share / f"fish/vendor_completions.d/{line.split()[0]}.fish", line,
                     env={"PATH": f"{BIN}:/usr/bin:/bin", "HOME": share.parent})
    return [row.split("\t")[0] for row in said.splitlines()]


def complete_in_zsh(share, line):
    """zsh completes only on a terminal, so this types the line into one, and has the result printed."""
    script = r"""
        zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; bindkey -e"
        zpty -w shell "$2"$'\t\C-aprint -r -- BEGIN"" \C-e ""END'
        zpty -r shell said '*BEGIN * END*'; print -r -- ${${said##*BEGIN }% END*}"""
    return output_of("zsh", "-f", "-c", script, "-", share / "zsh/site-functions", line,
                     timeout=120).split()[-1:]


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
@pytest.mark.parametrize("line, word", [
    ("roost hist", "history"), ("roost help canc", "cancel"), ("roost run --memo", "--memory"),
    ("roost wait 3 --thro", "--through-holds"), ("roost nodes dr", "drain"),
    ("condor_q -noba", "-nobatch")])
def test_shells_complete_commands_and_flags(prefix, complete, line, word):
    assert complete(prefix / "share", line) == [word]


@pytest.fixture(scope="module")
def prefix_of_a_clone(tmp_path_factory):
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    output_of("git", "clone", f"file://{ROOT}", clone)
    output_of("cmake", "--preset", "release", "-DROOST_WERROR=ON", cwd=clone)
    output_of("cmake", "--build", "--preset", "release", cwd=clone)
    output_of("cmake", "--install", clone / "build/release", "--prefix", prefix)
    shutil.rmtree(clone)
    return prefix


@pytest.mark.long
def test_the_sweep_runs_from_a_build_of_a_clone(pool, prefix_of_a_clone):  # noqa: F811
    run_sweep(pool, prefix_of_a_clone)
