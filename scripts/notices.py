#!/usr/bin/env python3
"""Print the notices for a release archive, given `cargo metadata` on standard input."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICE_FILES = ("licen", "copying", "notice", "unlicense")
RULE = "=" * 100


def linked_crates(metadata: dict[str, Any]) -> list[dict[str, Any]]:
    """The crates that end up in the program, which leaves out those of tests and build scripts."""
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    found: set[str] = set()
    waiting = [metadata["resolve"]["root"]]
    while waiting:
        for dependency in nodes[waiting.pop()]["deps"]:
            if dependency["pkg"] not in found and any(use["kind"] is None for use in dependency["dep_kinds"]):
                found.add(dependency["pkg"])
                waiting.append(dependency["pkg"])
    return [package for package in metadata["packages"] if package["id"] in found]


def main() -> None:
    mit = (ROOT / "LICENSE-MIT").read_text(encoding="utf-8")
    lines = [
        "The pose models are MediaPipe's, Copyright Google LLC, under the Apache License 2.0 (see LICENSE-APACHE).",
        "The demo's videos are credited in docs/credits.md.",
        RULE,
        "ONNX Runtime\n\nCopyright (c) Microsoft Corporation\n\n" + mit[mit.index("Permission") :],
        "Its own third-party notices: https://github.com/microsoft/onnxruntime/blob/main/ThirdPartyNotices.txt",
        RULE,
        "Rust crates\n",
    ]
    users: dict[str, list[str]] = defaultdict(list)
    for crate in linked_crates(json.load(sys.stdin.buffer)):
        lines.append(f"{crate['name']} {crate['version']}: {crate['license']} {crate['repository'] or ''}")
        for path in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if path.is_file() and path.name.lower().startswith(NOTICE_FILES):
                users[path.read_text(encoding="utf-8", errors="replace").strip()].append(crate["name"])
    lines += [f"{RULE}\n{', '.join(crates)}\n\n{text}" for text, crates in users.items()]
    sys.stdout.buffer.write("\n".join(lines).encode())


if __name__ == "__main__":
    main()
