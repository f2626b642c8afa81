"""Validates every kind of reply, at every revision, against the official MCP schemas.

Usage: check_schemas.py XTOP SCHEMA_FOLDER
"""

import json
import pathlib
import subprocess
import sys

import jsonschema

XTOP, FOLDER = sys.argv[1], pathlib.Path(sys.argv[2])
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
STATELESS = REVISIONS[-1]
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"


class Session:
    def __init__(self, revision):
        self.revision, self.checked = revision, 0
        self.schema = json.loads((FOLDER / f"{revision}.json").read_text())
        self.section = "$defs" if "$defs" in self.schema else "definitions"
        self.server = subprocess.Popen([XTOP, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def exchange(self, line):
        print(line, file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())

    def request(self, method, version=STATELESS, **params):
        if self.revision == STATELESS:
            params["_meta"] = {VERSION_KEY: version, "io.modelcontextprotocol/clientCapabilities": {}}
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def validate(self, value, name):
        schema = {**self.schema, "$ref": f"#/{self.section}/{name}"}
        jsonschema.validators.validator_for(schema)(schema).validate(value)
        self.checked += 1

    def assert_no_extras(self, value, name):
        """The schemas allow unknown keys, so a newer revision's field would pass them."""
        extras = set(value) - set(self.schema[self.section][name]["properties"])
        assert not extras, f"{name} at {self.revision} has {extras}"

    def result(self, definition, method, **params):
        reply = self.exchange(self.request(method, **params))
        self.validate(reply, "JSONRPCMessage")
        self.validate(reply["result"], definition)
        self.assert_no_extras(reply["result"], definition)
        return reply["result"]

    def error(self, code, line):
        reply = self.exchange(line)
        assert reply["error"]["code"] == code, reply
        if reply.get("id", "absent") is None:
            # JSON-RPC requires this null, and the older schemas have no way to allow it.
            assert self.revision <= "2025-06-18", reply
            reply["id"] = 0
        self.validate(reply, "JSONRPCMessage")
        return reply


def check_opening(session):
    if session.revision == STATELESS:
        session.result("DiscoverResult", "server/discover")
        mismatch = session.error(-32022, session.request("tools/list", version="1999-01-01"))
        session.validate(mismatch, "UnsupportedProtocolVersionError")
        session.error(-32601, session.request("ping"))
        listen = session.request("subscriptions/listen", notifications={"toolsListChanged": True})
        session.validate(session.exchange(listen), "SubscriptionsAcknowledgedNotification")
        return
    session.error(-32602, session.request("tools/list"))
    client = {"name": "ci", "version": "1"}
    opening = {"protocolVersion": session.revision, "capabilities": {}, "clientInfo": client}
    session.assert_no_extras(session.result("InitializeResult", "initialize", **opening)["serverInfo"], "Implementation")
    session.error(-32600, session.request("initialize", **opening))
    session.result("Result", "ping")


def check_progress(session):
    """A kill that its target survives reports progress, and then says in `_meta` that it failed."""
    script = ["sh", "-c", "trap '' TERM; echo; read line"]
    with subprocess.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as survivor:
        survivor.stdout.readline()
        request = json.loads(session.request("tools/call", name="process_kill", arguments={"pid": survivor.pid}))
        request["params"].setdefault("_meta", {})["progressToken"] = "kill"
        message = session.exchange(json.dumps(request))
        session.validate(message, "ProgressNotification")
        while "id" not in message:
            message = json.loads(session.server.stdout.readline())
    session.validate(message["result"], "CallToolResult")
    assert message["result"]["_meta"]["xtop/failed"], message


def check_tools(session):
    for tool in session.result("ListToolsResult", "tools/list")["tools"]:
        session.assert_no_extras(tool, "Tool")
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        if "required" not in tool["inputSchema"] and tool["name"] != "config_set":
            result = session.result("CallToolResult", "tools/call", name=tool["name"], arguments={"extra": 1})
            assert len(result["content"]) == 2 and not result["isError"], result
    check_progress(session)
    call = {"method": "tools/call", "name": "process_info"}
    assert session.result("CallToolResult", **call, arguments={"pid": 2**31 - 1})["isError"]
    if session.revision >= "2025-11-25":
        assert session.result("CallToolResult", **call)["isError"]
    else:
        session.error(-32602, session.request(**call))


def check_errors(session):
    session.error(-32602, session.request("tools/call", name="nap"))
    session.error(-32601, session.request("resources/list"))
    session.error(-32600, '{"id":"a"}')
    session.error(-32700, "{")
    batch = f"[{session.request('tools/list')},{session.request('nap')}]"
    if session.revision == "2025-03-26":
        session.validate(session.exchange(batch), "JSONRPCBatchResponse")
    else:
        session.error(-32600, batch)


for revision in REVISIONS:
    session = Session(revision)
    with session.server:
        check_opening(session)
        check_tools(session)
        check_errors(session)
    print(f"{revision}: {session.checked} validations passed")
