"""A profile through the route, the command, the clients and the library."""

import asyncio
import json

import pytest

import tiling_core
from app.schemas.profile import ProfileReport
from tests.corpus import ROOT
from tiling_client import AsyncClient, Client

EXAMPLE = ROOT / "examples/kernel_details.csv"
PART = "Ascend910B4"


def test_every_way_in_gives_the_same_report(server, run):
    text = EXAMPLE.read_text()
    report = tiling_core.profile(text, PART)
    ProfileReport.model_validate(report)
    assert (report["rows"], report["launches"], report["tiled_launches"]) == (7, 6, 4)

    async def awaited():
        async with AsyncClient(server.url) as client:
            return await client.profile(text, PART)

    with Client(server.url) as client:
        assert client.profile(text, PART) == asyncio.run(awaited()) == report
    assert json.loads(run("profile", str(EXAMPLE), "--platform", PART).stdout) == report


@pytest.mark.parametrize("form", ["json", "text", "csv"])
def test_the_command_gives_the_routes_bytes(form, server, http, run):
    # A byte-order mark, and a name in another encoding.
    file = b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"norm_0", b"\xb9\xe9")
    expected = http.post("/profile", params={"platform": PART, "format": form}, content=file)
    for where in ([], ["--url", server.url]):
        done = run("profile", "-", "--platform", PART, "--format", form, *where, stdin=file)
        assert (done.returncode, done.stdout.strip()) == (0, expected.content.strip())


def test_without_a_platform_each_way_lists_the_parts(server, run):
    with Client(server.url) as client, pytest.raises(tiling_core.TilingError) as raised:
        client.profile(EXAMPLE.read_text())
    assert PART in raised.value.errors[0]["allowed"]
    done = run("profile", str(EXAMPLE))
    assert (done.returncode, PART.encode() in done.stdout + done.stderr) == (1, True)


def test_the_example_in_the_docs_is_answered(http):
    content = http.get("/openapi.json").json()["paths"]["/profile"]["post"]["requestBody"][
        "content"
    ]
    (example,) = content["text/csv"]["examples"].values()
    report = http.post("/profile", params={"platform": PART}, content=example["value"]).json()
    assert [group["status"] for group in report["groups"]] == ["tiled", "not_covered", "tiled"]
    assert not any(group.get("warnings") for group in report["groups"])
