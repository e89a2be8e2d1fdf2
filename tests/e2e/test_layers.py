"""Holds every #include and import under src/ to the roost_library lines of src/CMakeLists.txt."""

import re
from pathlib import Path

import pytest

SRC = Path(__file__).resolve().parents[2] / "src"
THIRD_PARTY = {
    "asio": "lib::asio", "hwloc": "lib::hwloc", "nlohmann": "lib::json",
    "pcre2": "lib::pcre2", "spdlog": "lib::spdlog", "sqlite3": "lib::sqlite", "zlib": "lib::zlib",
    "grpcpp": "lib::grpc", "absl": "lib::grpc", "openssl": "lib::ssl", "boost": "lib::beast",
}
DECLARATION = r"^roost_library\((\S+?)(?:\s+USES\s([^)]*?))?(?:\s+LINKS\s([^)]*))?\)"
DECLARED = re.findall(DECLARATION, (SRC / "CMakeLists.txt").read_text(), re.M)
USES = {folder: uses.split() for folder, uses, _ in DECLARED}
LINKS = {folder: links.split() for folder, _, links in DECLARED}


def references(folder, pattern):
    return [(file.name, name) for file in sorted((SRC / folder).glob("*.*"))
            for name in re.findall(pattern, file.read_text(), re.M)]


def test_every_folder_of_sources_is_declared():
    folders = {str(file.parent.relative_to(SRC)) for file in SRC.rglob("*.*") if file.parent != SRC}
    assert folders - {"apps", "web/pages"} <= set(USES)


def test_a_folder_uses_only_folders_above_it():
    above = set()
    for folder, uses in USES.items():
        assert set(uses) <= above, folder
        above.add(folder)


@pytest.mark.parametrize("folder", USES)
def test_a_folder_includes_only_what_it_declares(folder):
    ours = references(folder, r'^\s*(?:#\s*include|import(?: public)?)\s*"(.+?)"')
    theirs = references(folder, r"^\s*#\s*include\s*<(\w+)")
    allowed = [folder, *USES[folder]]
    assert [(file, name) for file, name in ours if name.rpartition("/")[0] not in allowed] == []
    assert [(file, name) for file, name in theirs
            if name in THIRD_PARTY and THIRD_PARTY[name] not in LINKS[folder]] == []


def test_the_keeper_stands_on_no_parser_database_or_network_library():
    reached = ["keeper"]
    for folder in reached:
        reached += [used for used in USES[folder] if used not in reached]
    assert sorted(reached) == ["keeper", "launch", "os", "text"]
    assert [library for folder in reached for library in LINKS[folder]] == []
