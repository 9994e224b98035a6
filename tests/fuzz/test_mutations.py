"""Accepted vectors of every operator, spoiled, through every way in."""

import asyncio
import json
from collections import defaultdict
from functools import cache
from random import Random

import httpx
import pytest
from hypothesis import settings

from app.settings import Settings
from app.web.main import create_app
from tests.corpus import accepted, outcome_of, sample
from tests.fuzz import bodies
from tests.fuzz.mutations import mutate

# Cases for each operator: one in the quick profile, and over a hundred in the long one.
ROUNDS = settings.default.max_examples // 150


@cache
def by_operator():
    groups = defaultdict(list)
    for case in accepted(sample(60)):
        groups[case["op"]].append(case)
    return groups


def draws(rounds=ROUNDS):
    """Give cases of every operator, each with a generator whose seed is shown on a failure."""
    first = 0 if settings.default.derandomize else Random().getrandbits(32)
    for op, cases in by_operator().items():
        for number in range(first, first + rounds):
            print(f"seed: {(seed := f'{op} {number}')}")
            rng = Random(seed)
            yield rng, rng.choice(cases)


@pytest.fixture(scope="module")
def post():
    def refuse_constant(name):
        raise AssertionError(f"{name} is not JSON")

    def call(path, body):
        content = body if isinstance(body, bytes) else json.dumps(body)
        response = runner.run(client.post(path, content=content))
        assert response.status_code in (200, 404, 413, 422), response.text
        assert response.is_success or len(response.content) < 20_000
        is_json = "json" in response.headers["content-type"]
        return (
            json.loads(response.content.decode(), parse_constant=refuse_constant) if is_json else {}
        )

    app = create_app(Settings(max_sweep_points=100, max_request_bytes=2**24))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://app")
    with asyncio.Runner() as runner:
        yield call


def test_tiling_and_explaining(post):
    for rng, case in draws(6 * ROUNDS):
        op, request = case["op"], mutate(rng, case)
        outcome, answer = outcome_of({"op": op, "request": request}), post(f"/tiling/{op}", request)
        if "errors" in outcome:
            assert (answer["code"], answer["errors"]) == (outcome["code"], outcome["errors"])
            continue
        assert answer == outcome
        assert post(f"/explain/{op}", request)["warnings"] == outcome["warnings"]
        for path in (f"/explain/{op}?format=svg", f"/explain/{op}?format=text"):
            assert post(path, request) == {}
        post(f"/tiling/{op}?format=c", request)


def test_decoding(post):
    for rng, case in draws(3 * ROUNDS):
        answer = post(f"/decode/{case['op']}", bodies.decode_body(rng, case))
        assert "errors" in answer or answer["trailing_bytes"] >= 0


def test_diagnosing(post):
    for rng, case in draws():
        answer = post("/diagnose", bodies.diagnose_body(rng, case))
        assert all(fault["decoded"] or fault["notes"] for fault in answer.get("faults", ()))


def test_sweeping(post):
    for rng, case in draws():
        body = bodies.sweep_body(rng, case)
        answer = post("/sweep", body)
        for result in answer.get("results", ()):
            outcomes = [*result["keys"], *result["refused"]]
            assert sum(outcome["points"] for outcome in outcomes) == result["points"]
        post(f"/sweep?format={rng.choice(['csv', 'svg', 'text'])}", body)


def test_profiling(post):
    for rng, case in draws():
        path = f"/profile?platform={bodies.part_of(case)}"
        file = bodies.profile_file(rng, case).encode()
        for group in post(path, file).get("groups", ()):
            if group["status"] == "tiled":
                assert outcome_of(group)["block_dim"] == group["block_dim"]
        post(f"{path}&format={rng.choice(['csv', 'text'])}", file)


def test_the_toolkit_route(post):
    for rng, case in draws(3 * ROUNDS):
        answer = post("/compat/do_op_tiling", bodies.toolkit_body(rng, case))
        data = answer.get("tiling_data")
        assert "errors" in answer or bytes.fromhex(data).hex() == data
