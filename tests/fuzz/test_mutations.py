"""Accepted vectors of every operator, spoiled in small ways, through every way in."""

import asyncio
import base64
import copy
import json
from collections import defaultdict
from functools import cache

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.settings import Settings
from app.web.main import create_app
from tests.clients.test_toolkit import toolkit_call
from tests.core.test_decode import FORMS
from tests.corpus import accepted, outcome_of, sample
from tiling_core.model.dtypes import BITS
from tiling_core.request.registry import operator_names

EDGES = [
    sign * 2**bits + nudge
    for bits in (0, 7, 15, 24, 31, 32, 56, 62, 63, 64)
    for nudge in (-1, 0, 1)
    for sign in (1, -1)
]
NUMBERS = st.sampled_from(EDGES) | st.integers(-9, 300)
WORDS = [
    "",
    "inf",
    "-inf",
    "nan",
    "\ud800",
    "\x00",
    "a/b~",
    "x" * 3000,
    "TND",
    "PA_NZ",
    "BNSD",
    "Ascend310P3",
    *BITS,
]
SCALARS = NUMBERS | st.sampled_from(
    [None, True, False, 0.5, -0.0, 1e38, 1e308, 5e-324, 10**400, *WORDS]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*WORDS[:8], "shape", "name"]), inner, max_size=2)
    ),
    max_leaves=4,
)
MANY = settings(max_examples=max(settings.default.max_examples, 700))


@cache
def by_operator():
    groups = defaultdict(list)
    for case in accepted(sample(60)):
        groups[case["op"]].append(case)
    return groups


# The operators with the most code of their own come up more often.
OFTEN = [
    "FlashAttn",
    "FlashAttnMetadata",
    "LinSpace",
    "Addr",
    "Select",
    "ReduceSum",
    "Power",
    "Fills",
]
CASES = (st.sampled_from(operator_names()) | st.sampled_from(OFTEN)).flatmap(
    lambda op: st.integers(0, len(by_operator()[op]) - 1).map(by_operator()[op].__getitem__)
)


def places(node):
    for key in list(node)[:12] if isinstance(node, dict) else range(min(len(node), 8)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate(data, original):
    body = copy.deepcopy(original)
    for _ in range(data.draw(st.integers(1, 3))):
        if not (options := list(places(body))):
            break
        numbers = [(node, key) for node, key in options if type(node[key]) in (int, float)]
        # Most changes keep the form, so as to reach the tilers behind its check.
        if numbers and data.draw(st.integers(0, 2)):
            node, key = numbers[data.draw(st.integers(0, len(numbers) - 1))]
            node[key] = data.draw(NUMBERS)
            continue
        node, key = options[data.draw(st.integers(0, len(options) - 1))]
        action = data.draw(st.sampled_from(["replace", "replace", "remove", "wrap"]))
        if action == "remove":
            del node[key]
        else:
            node[key] = [node[key]] if action == "wrap" else data.draw(VALUES)
    return body


@pytest.fixture(scope="module")
def post():
    def refuse_constant(name):
        raise AssertionError(f"{name} is not JSON")

    def call(path, body):
        response = runner.run(client.post(path, content=json.dumps(body)))
        assert response.status_code in (200, 404, 422), response.text
        assert response.is_success or len(response.content) < 20_000
        is_json = "json" in response.headers["content-type"]
        return (
            json.loads(response.content.decode(), parse_constant=refuse_constant) if is_json else {}
        )

    client = httpx.AsyncClient(
        transport=httpx.ASGITransport(create_app(Settings())), base_url="http://app"
    )
    with asyncio.Runner() as runner:
        yield call


@MANY
@given(data=st.data(), case=CASES)
def test_tiling_and_explaining(post, data, case):
    op, request = case["op"], mutate(data, case["request"])
    outcome, answer = outcome_of({"op": op, "request": request}), post(f"/tiling/{op}", request)
    if "errors" in outcome:
        assert (answer["code"], answer["errors"]) == (outcome["code"], outcome["errors"])
        return
    assert answer == outcome
    assert post(f"/explain/{op}", request)["warnings"] == outcome["warnings"]
    post(f"/explain/{op}?format=svg", request)
    post(f"/tiling/{op}?format=c", request)


@MANY
@given(data=st.data(), case=CASES, form=st.sampled_from(list(FORMS)))
def test_decoding(post, data, case, form):
    expect = case["expect"]
    raw = base64.b64decode(expect["tiling_data"])[:8000]
    dump = FORMS[form](raw + bytes(-len(raw) % 8))
    start = data.draw(st.integers(0, len(dump)))
    body = {name: expect[name] for name in ("tiling_key", "block_dim")}
    body |= {
        "tiling_data": dump[:start] + dump[start + data.draw(st.integers(0, 9)) :],
        "offset": 0,
        "encoding": None,
        "request": case["request"],
    }
    answer = post(f"/decode/{case['op']}", mutate(data, body))
    assert "errors" in answer or answer["trailing_bytes"] >= 0


@MANY
@given(data=st.data(), case=CASES)
def test_the_toolkit_route(post, data, case):
    call = toolkit_call(case["op"], case["request"], case["expect"]["outputs"])
    call["extra_params"] = {"_op_aicore_num": 4, "_op_vectorcore_num": "8"}
    answer = post("/compat/do_op_tiling", mutate(data, call))
    assert "errors" in answer or bytes.fromhex(answer["tiling_data"]).hex() == answer["tiling_data"]
