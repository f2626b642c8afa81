"""Prints the licences of the crates that are linked in, which ask to travel with the binary."""

import json
import subprocess
import sys
from pathlib import Path


def cargo(*arguments):
    return subprocess.check_output(["cargo", *arguments, "--locked", "--quiet"], encoding="utf-8")


tree = cargo("tree", "-p", "xtop-headless", "--edges", "normal,no-proc-macro", "--prefix", "none")
linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
sys.stdout.reconfigure(encoding="utf-8")
for crate in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
    if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
        print(f"==== {crate['name']} {crate['version']}: {crate['license']} ====\n")
        for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE")):
                print(file.read_text(encoding="utf-8"))
