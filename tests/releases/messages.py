"""The fields of all messages. Stores, records, backups and older nodes know them only by their numbers."""

import re
import subprocess

from conftest import ROOT


def descriptors():
    """As nested dictionaries, in which each value is a list."""
    sources = sorted(str(path.relative_to(ROOT / "src")) for path in ROOT.glob("src/*/*.proto"))
    compiled = subprocess.check_output(["protoc", "-o/dev/stdout", *sources], cwd=ROOT / "src")
    text = subprocess.check_output(["protoc", "--decode=google.protobuf.FileDescriptorSet",
                                    "google/protobuf/descriptor.proto"], input=compiled).decode()
    open_parts = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            open_parts.pop()
        elif line.endswith(" {"):
            open_parts[-1].setdefault(line[:-2], []).append(part := {})
            open_parts.append(part)
        else:
            name, _, value = line.partition(": ")
            open_parts[-1][name] = [value.strip('"')]
    return open_parts[0]["file"]


def within(scope, part):
    for kind in "message_type", "nested_type", "enum_type":
        for inner in part.get(kind, []):
            yield from within(f"{scope}.{inner['name'][0]}", inner)
    for member in part.get("field", []) + part.get("value", []):
        kind = " ".join(member.get("label", []) + member.get("type_name", member.get("type", [])))
        kind = re.sub(r"LABEL_OPTIONAL |LABEL_|TYPE_", "", kind)
        yield f"{scope}.{member['name'][0]} = {member['number'][0]} {kind}".rstrip()


def fields():
    """`roost.launch.RunState.run = 1 UINT64`, and likewise the values of enums."""
    return {line for file in descriptors() for line in within(file["package"][0], file)}
