"""Raw connections to a test's own server, and what the server has counted and logged."""

import http.client
import json
import socket
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support import example

BODY = json.dumps(example("DiagFlat")).encode()
LINE = json.dumps({"op": "DiagFlat", "request": example("DiagFlat")}).encode() + b"\n"
# About 100 MiB, and some tenths of a second.
HEAVY = {
    "platform": "Ascend950PR_9589",
    "attrs": {
        "num_heads_q": 512,
        "num_heads_kv": 512,
        "head_dim": 128,
        "batch_size": 1,
        "max_seqlen_q": 2**25,
        "max_seqlen_kv": 2**25,
        "mask_mode": 3,
    },
}


def post(path, body, *headers, length=None):
    lines = [f"POST {path} HTTP/1.1", "Host: x", f"Content-Length: {length or len(body)}", *headers]
    return "\r\n".join([*lines, "", ""]).encode() + body


def connect(server, sent=b""):
    """The small window keeps the kernel from taking a whole answer off the server's hands."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(30)
    connection.connect(("127.0.0.1", server.port))
    connection.sendall(sent)
    return connection


def answer(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def refusal(connection):
    status, body = answer(connection)
    problem = json.loads(body)
    assert problem["status"] == status
    return status, problem["code"], problem["detail"]


def until_closed(connection):
    return b"".join(iter(lambda: connection.recv(2**16), b""))


def events(server, name):
    records = (json.loads(line) for line in server.log.read_text().splitlines() if line[0] == "{")
    return [record for record in records if record["event"] == name]


def counted(server, route, status):
    families = text_string_to_metric_families(httpx.get(f"{server.url}/metrics").text)
    return sum(
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == "ascend_tiling_requests_total"
        if (sample.labels["route"], sample.labels["status"]) == (route, str(status))
    )


def peak_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
