"""Fails if sibling modules import each other in a ring.

Usage: check_imports.py SOURCE_FOLDER...
"""

import collections
import graphlib
import pathlib
import re
import sys

PATH = re.compile(r"\b(crate|super(?:::super)*)::(\{[^;]*?\}(?=;)|\w+(?:::\w+)*)")


def imports(file, module):
    """The modules that a file names, each as a tuple of names from the crate's root."""
    code = re.sub(r"//.*", "", file.read_text().split("#[cfg(test)]\nmod tests {")[0])
    for start, rest in PATH.findall(code):
        base = () if start == "crate" else module[: len(module) - start.count("super")]
        for path in re.sub(r"::\{[^}]*\}", "", rest).strip("{}").split(","):
            yield base + tuple(path.strip().split("::"))


for folder in map(pathlib.Path, sys.argv[1:]):
    files = {file: file.relative_to(folder).with_suffix("").parts for file in folder.rglob("*.rs")}
    modules = {file: parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts for file, parts in files.items()}
    known = set(modules.values())
    graph = collections.defaultdict(set)
    for file, module in modules.items():
        for target in imports(file, module):
            shared = next((i for i, (a, b) in enumerate(zip(module, target)) if a != b), None)
            if shared is not None and target[: shared + 1] in known:
                graph["::".join(module[: shared + 1])].add("::".join(target[: shared + 1]))
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        sys.exit(f"{folder}: {' -> '.join(reversed(error.args[1]))}")
    print(f"{folder}: {sum(map(len, graph.values()))} imports between modules, and no ring")
