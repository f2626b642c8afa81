"""Packs a wheel's binary as an archive and as a bundle too. Usage: assemble.py WHEEL OUT"""

import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IS_WINDOWS = sys.platform == "win32"
BINARY = "xtop.exe" if IS_WINDOWS else "xtop"
COMPLETIONS = {"bash": "xtop.bash", "zsh": "_xtop", "fish": "xtop.fish", "powershell": "_xtop.ps1"}


def output(*command):
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def dependencies_licences():
    """The licence texts of the crates that are linked in, which ask to travel with the binary."""
    tree = output("cargo", "tree", "--locked", "-p", "xtop-headless", "-e", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(output("cargo", "metadata", "--locked", "--format-version", "1"))["packages"]
    for crate in crates:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            yield f"==== {crate['name']} {crate['version']}: {crate['license']} ===="
            for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
                if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE")):
                    yield file.read_text(encoding="utf-8")


def fill(folder, wheel):
    """What the archive and the bundle have in common."""
    with zipfile.ZipFile(wheel) as contents:
        (script,) = (name for name in contents.namelist() if name.endswith(f"/scripts/{BINARY}"))
        (folder / BINARY).write_bytes(contents.read(script))
    (folder / BINARY).chmod(0o755)
    for name in ("README.md", "LICENSE-MIT", "LICENSE-APACHE"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "docs", folder / "docs")
    (folder / "LICENSE-THIRD-PARTY").write_text("\n\n".join(dependencies_licences()), encoding="utf-8")


def archive(folder, out):
    (folder / "completions").mkdir()
    for shell, name in COMPLETIONS.items():
        script = subprocess.check_output([folder / BINARY, "completions", shell])
        (folder / "completions" / name).write_bytes(script)
    kind = "zip" if IS_WINDOWS else "gztar"
    return Path(shutil.make_archive(out / folder.name, kind, folder.parent, folder.name, owner="root", group="root"))


def bundle(folder, version, out):
    tools = json.loads(output(folder / BINARY, "tools", "--json"))
    launch = {"command": f"${{__dirname}}/{BINARY}", "args": ["mcp", "--read-only=${user_config.read_only}"]}
    manifest = json.loads(Path(__file__).with_name("manifest.json").read_text()) | {
        "version": version,
        "server": {"type": "binary", "entry_point": BINARY, "mcp_config": launch},
        "tools": [{"name": tool["name"], "description": tool["title"]} for tool in tools],
        "compatibility": {"platforms": [sys.platform]},
    }
    path = out / f"{folder.name}.mcpb"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as contents:
        contents.writestr("manifest.json", json.dumps(manifest, indent=2))
        for file in [folder / BINARY, *sorted(folder.glob("LICENSE-*"))]:
            contents.write(file, file.name)
    return path


def main(wheel, out):
    version = wheel.name.split("-")[1]
    name = f"xtop-{version}-{platform.system()}-{platform.machine()}".lower()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        fill(folder, wheel)
        packages = [Path(shutil.copy(wheel, out)), archive(folder, out), bundle(folder, version, out)]
    sums = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in packages)
    (out / f"{name}.sha256").write_bytes(sums.encode())
    print(sums, end="")


main(*map(Path, sys.argv[1:]))
