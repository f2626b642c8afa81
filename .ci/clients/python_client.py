"""Drives `xtop mcp` with the official Python SDK, 1.x or 2.x, and checks it against ps, free and df.

Usage: python_client.py XTOP
"""

import asyncio
import contextlib
import importlib.metadata
import json
import subprocess
import sys

import mcp

SDK = importlib.metadata.version("mcp")
SERVER = mcp.StdioServerParameters(command=sys.argv[1], args=["mcp"])

LISTING = subprocess.check_output([sys.argv[1], "tools"], text=True)
TOOLS = [line for line in LISTING.splitlines() if line[:1].isalpha()]


@contextlib.asynccontextmanager
async def connect(mode):
    """Yields a client and the revision that it negotiated."""
    if SDK.startswith("1."):
        async with mcp.stdio_client(SERVER) as streams, mcp.ClientSession(*streams) as session:
            yield session, (await session.initialize()).protocolVersion
    else:
        async with mcp.Client(SERVER, mode=mode) as client:
            yield client, client.protocol_version


def words(*command):
    return subprocess.check_output(command, text=True).split()


async def call_every_tool(client, child):
    arguments = {
        "processes_search": {"pattern": "^sleep$"},
        "process_info": {"pid": child.pid},
        "process_kill": {"pid": child.pid},
        "threshold_set": {"cpu": 80, "mem": 80, "disk": 80},
        "config_set": {"theme": "dark"},
        "folder_usage": {"path": "/etc"},
    }
    answers = {}
    for tool in (await client.list_tools()).tools:
        result = await client.call_tool(tool.name, arguments.get(tool.name, {}))
        result = result.model_dump(by_alias=True)
        assert not result["isError"] and result["structuredContent"], result
        answers[tool.name] = json.loads(result["content"][0]["text"])
    return answers


async def check(mode, revision):
    with subprocess.Popen(["sleep", "30"]) as child:
        async with connect(mode) as (client, negotiated):
            assert negotiated == revision, negotiated
            rss, ppid, user = words("ps", "-o", "rss=,ppid=,user=", "-p", str(child.pid))
            answers = await call_every_tool(client, child)
    assert list(answers) == TOOLS, answers
    assert answers["process_kill"]["killed"] and child.returncode == -15

    info = answers["process_info"]
    assert (info["mem_bytes"], info["ppid"], info["user"]) == (int(rss) * 1024, int(ppid), user), info
    summary, memory = answers["system_summary"], words("free", "-b")
    total, available = int(memory[7]) / 2**30, int(memory[12]) / 2**30
    assert abs(summary["mem_total_gb"] - total) < 0.01, summary
    assert abs(summary["mem_used_gb"] - (total - available)) < 0.5, summary
    assert abs(summary["processes"] - len(words("ps", "-eo", "pid="))) < 20, summary
    root = next(disk for disk in answers["disks_usage"] if disk["mount"] == "/")
    size, percent = words("df", "-B1", "--output=size,pcent", "/")[2:]
    assert root["total_bytes"] == int(size) and abs(root["used_pct"] - int(percent[:-1])) <= 1, root
    print(f"Python SDK {SDK}, {mode}, {negotiated}: {len(answers)} tools called")


asyncio.run(check("legacy", "2025-11-25"))
if not SDK.startswith("1."):
    asyncio.run(check("auto", "2026-07-28"))
    asyncio.run(check("2026-07-28", "2026-07-28"))
