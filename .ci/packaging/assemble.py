"""Packs a wheel's binary as an archive and as a bundle too. Usage: assemble.py WHEEL OUT"""

import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]
IS_WINDOWS = sys.platform == "win32"
BINARY = "xtop.exe" if IS_WINDOWS else "xtop"
COMPLETIONS = {"bash": "xtop.bash", "zsh": "_xtop", "fish": "xtop.fish", "powershell": "_xtop.ps1"}


def fill(folder, wheel):
    """What the archive and the bundle have in common."""
    with zipfile.ZipFile(wheel) as contents:
        for name in map(PurePosixPath, contents.namelist()):
            if name.parent.name in ("scripts", "licenses"):
                (folder / name.name).write_bytes(contents.read(str(name)))
    (folder / BINARY).chmod(0o755)
    shutil.copy(ROOT / "README.md", folder)
    shutil.copytree(ROOT / "docs", folder / "docs")


def archive(folder, out):
    (folder / "completions").mkdir()
    for shell, name in COMPLETIONS.items():
        script = subprocess.check_output([folder / BINARY, "completions", shell])
        (folder / "completions" / name).write_bytes(script)
    kind = "zip" if IS_WINDOWS else "gztar"
    return Path(shutil.make_archive(out / folder.name, kind, folder.parent, folder.name, owner="root", group="root"))


def bundle(folder, version, out):
    tools = json.loads(subprocess.check_output([folder / BINARY, "tools", "--json"]))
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
