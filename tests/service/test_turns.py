"""Where work runs: on the event loop, or in its turn."""

import asyncio
import json
import threading
from itertools import count
from typing import Annotated

import httpx
import pytest
from fastapi import APIRouter, Body, Header
from starlette.requests import ClientDisconnect

from app import batch, operations
from app.operations import Reply
from app.settings import Settings
from app.web.main import create_app
from app.web.responses import Stream
from app.web.route import BodyRoute, BulkRoute
from app.web.turns import Turns
from tests.service.wire import BODY, HEAVY, LINE
from tests.support import example
from tiling_core.model.pacing import checkpoint
from tiling_core.request.pipeline import run


def post(path, content, app=None):
    async def exchange():
        transport = httpx.ASGITransport(app or create_app(Settings()))
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            return await client.post(path, content=content)

    return asyncio.run(exchange())


def schedule(**attrs):
    return json.dumps(HEAVY | {"attrs": HEAVY["attrs"] | attrs}).encode()


@pytest.mark.parametrize(
    ("op", "body", "is_light"),
    [
        ("DiagFlat", BODY, True),
        ("DiagFlat", BODY + b" " * 9000, False),
        ("FlashAttnMetadata", json.dumps(example("FlashAttnMetadata")).encode(), True),
        ("FlashAttnMetadata", schedule(max_seqlen_q=2**20), False),
        ("FlashAttnMetadata", schedule(max_seqlen_q=2**16, max_seqlen_kv=128), False),
    ],
    ids=["small", "large body", "small schedule", "many rows", "many sections"],
)
def test_only_heavy_work_leaves_the_event_loop(monkeypatch, op, body, is_light):
    def run_noting_thread(*arguments):
        tiling = run(*arguments)
        on_the_loop.append(threading.current_thread() is threading.main_thread())
        return tiling

    on_the_loop = []
    monkeypatch.setattr(operations, "run", run_noting_thread)
    monkeypatch.setattr(batch, "run", run_noting_thread)
    alone = post(f"/tiling/{op}", body).json()
    line = b'{"op": "%s", "request": %s}' % (op.encode(), body)
    assert post("/batch", line).json()["result"] == alone
    assert on_the_loop == [is_light, is_light]


def test_a_defect_in_one_line_spoils_no_other(monkeypatch, caplog):
    def run_or_fail(op, request):
        return 1 / 0 if op.name == "Add" else run(op, request)

    monkeypatch.setattr(batch, "run", run_or_fail)
    bad = json.dumps({"id": "bad", "op": "Add", "request": example("Add")}).encode() + b"\n"
    response = post("/batch", LINE + bad + LINE)
    first, failed, last = map(json.loads, response.text.splitlines())
    assert (failed["id"], failed["error"]["code"]) == ("bad", "internal_error")
    assert first["result"] == last["result"]
    assert ("ZeroDivision" in response.text, "ZeroDivision" in caplog.text) == (False, True)


class Caller:
    has_left = False

    async def is_disconnected(self):
        return self.has_left


def test_long_work_lets_others_go_first_and_stops_when_its_client_leaves():
    def endless():
        started.set()
        for _ in count():
            checkpoint()

    async def scene():
        turns, caller = Turns(), Caller()
        long = asyncio.create_task(turns.run(endless, caller, long=True))
        await asyncio.to_thread(started.wait)
        assert await turns.run(lambda: "served", Caller()) == "served"
        caller.has_left = True
        with pytest.raises(ClientDisconnect):
            await long
        with pytest.raises(ClientDisconnect):
            await turns.run(pytest.fail, caller)

    started = threading.Event()
    asyncio.run(scene())


def test_a_bulk_route_takes_long_strings_and_holds_its_slot_while_it_streams():
    app, router = create_app(Settings(max_request_bytes=1000)), APIRouter(route_class=BulkRoute)

    @router.post("/count")
    def count_up(body: Annotated[list[str], Body()]) -> Reply:
        rows = (b"%d,%d\n" % (len(text), app.state.limits.batches) for text in body)
        return Stream(rows, "text/csv")

    app.include_router(router)
    assert post("/count", json.dumps(['",' * 5000, ""]), app).text == "10000,1\n0,1\n"
    assert post("/count", json.dumps([""] * 400), app).json()["code"] == "too_large"
    assert app.state.limits.batches == 0


def test_a_handler_cannot_ask_for_what_the_route_would_not_give():
    def handler(body: Annotated[bytes, Body()], user: Annotated[str, Header()]) -> Reply: ...

    with pytest.raises(TypeError, match="may take only"):
        APIRouter(route_class=BodyRoute).post("/x")(handler)
