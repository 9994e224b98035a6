"""Spoiled bodies for the routes that take more than a request, each made from an accepted case."""

import base64

from tests.clients.test_toolkit import toolkit_call
from tests.core.test_decode import FORMS
from tests.fault_logs import fault_log, kernel_of
from tests.flows.recordings import ABSENT, row, slot, written
from tests.fuzz.mutations import WORDS, integer, mutate, places, size, spoil
from tiling_core.model.dtypes import BITS
from tiling_core.model.formats import FORMATS
from tiling_core.request.registry import find_operator

_EXPRESSIONS = ["T", "T", "T", "B * T", "T - B", "-T", "64 // (T - B)", "T * T * T", "(T", "U"]
_CELLS = ["", "N/A", "-1", "nan", "inf", "1e308", "1e-320", "9" * 30, ";", '"', "=1", *WORDS[2:7]]


def part_of(case):
    platform = case["request"]["platform"]
    return platform if isinstance(platform, str) else platform["name"]


def _sometimes_spoiled(rng, body):
    return body if rng.randrange(4) else spoil(rng, body)


def _damaged(rng, case):
    """Give the case's tiling data, with some of its figures overwritten."""
    data = bytearray(base64.b64decode(case["expect"]["tiling_data"])[:8000])
    for _ in range(rng.choice([0, 1, 1, 2, 5, 40])):
        width = rng.choice([1, 4, 4, 8])
        start = rng.randint(0, len(data) // rng.choice([1, 4])) // width * width
        data[start : start + width] = (integer(rng) % 256**width).to_bytes(width, "little")
    return bytes(data)


def _cut(rng, text):
    start = rng.randint(0, len(text))
    return text if rng.randrange(3) else text[:start] + text[start + rng.randint(1, 9) :]


def decode_body(rng, case):
    data = _damaged(rng, case)
    optional = {
        "tiling_key": case["expect"].get("tiling_key"),
        "block_dim": rng.choice([case["expect"].get("block_dim"), size(rng)]),
        "request": rng.choice([case["request"], mutate(rng, case)]),
        "platform": part_of(case),
        "offset": 0,
    }
    body = {name: value for name, value in optional.items() if rng.randrange(3)}
    body["tiling_data"] = _cut(rng, rng.choice([*FORMS.values()])(data + bytes(-len(data) % 8)))
    return _sometimes_spoiled(rng, body)


def diagnose_body(rng, case):
    key, block_dim = (
        case["expect"].get(name) if rng.randrange(5) else size(rng)
        for name in ("tiling_key", "block_dim")
    )
    log = fault_log(kernel_of(case["op"], key), _damaged(rng, case), block_dim)
    body = {"log": _cut(rng, log), "platform": rng.choice([None, *[part_of(case)] * 3])}
    return _sometimes_spoiled(rng, body)


def toolkit_body(rng, case):
    call = toolkit_call(case["op"], case["request"], case["expect"]["outputs"])
    call["extra_params"] = {"_op_aicore_num": 4, "_op_vectorcore_num": "8"}
    return spoil(rng, call)


def sweep_body(rng, case):
    request = mutate(rng, case)
    platforms = [request.pop("platform", None), "Ascend910B4"]
    integers = [(node, key) for node, key in places(request) if type(node[key]) is int]
    old = rng.choice([node[key] for node, key in integers] or [1])
    expression = rng.choice(_EXPRESSIONS)
    for node, key in integers:
        if node[key] == old:
            node[key] = expression
    for node, key in [*places(request)]:
        if key == "value" and rng.randrange(4) == 0:
            node[key] = {"count": rng.choice(["B", "T"]), "start": expression, "step": integer(rng)}
    first, step = integer(rng), size(rng)
    span = {"from": first, "to": first + 3 * step, "step": step}
    body = {
        "platforms": platforms,
        "vars": {"B": [1, size(rng)], "T": rng.choice([span, [old], [old, first, size(rng)]])},
        "launches": [{"id": rng.choice([*WORDS[2:5], 7]), "op": case["op"], "request": request}],
    }
    return _sometimes_spoiled(rng, body)


def _slots(rng, ports, given, resized):
    slots = []
    for port in ports:
        tensors = given.get(port.name) or []
        if not tensors and rng.randrange(3):
            slots.append(ABSENT)
        for tensor in tensors if isinstance(tensors, list) else [tensors]:
            shape = tensor.get("shape")
            if shape is None:
                shape = [len(tensor["value"])] if isinstance(tensor["value"], list) else []
            shape = [resized.get(length, length) for length in shape]
            slots.append(slot(tensor["dtype"], *shape, format=tensor.get("format", "ND")))
    if slots and rng.randrange(3) == 0:
        place = rng.randrange(len(slots))
        shape, dtype, format = slots[place]
        other_shape = ",".join(str(size(rng)) for _ in range(rng.randrange(9)))
        slots[place : place + 1] = rng.choice(
            [
                [(other_shape, dtype, format)],
                [(other_shape, dtype, "FRACTAL_NZ")],
                [("", dtype, format)],
                [(shape, rng.choice([*BITS]), format)],
                [(shape, dtype, rng.choice(FORMATS))],
                [slots[place]] * rng.choice([0, 2, 40]),
                [ABSENT],
            ]
        )
    return slots


def profile_file(rng, case):
    signature = find_operator(case["op"]).signature
    inputs, outputs = case["request"].get("inputs", {}), case["expect"]["outputs"]
    lengths = [node[key] for node, key in places(outputs) if type(node[key]) is int]
    resized = {rng.choice(lengths or [1]): size(rng) for _ in range(rng.randrange(3))}
    cells = row(
        case["op"],
        _slots(rng, signature.inputs, inputs, resized),
        _slots(rng, signature.outputs, outputs, resized),
        block_dim=size(rng),
    )
    if rng.randrange(5) == 0:
        cells[rng.randrange(len(cells))] = rng.choice(_CELLS)
    file = written(cells, cells)
    return file if rng.randrange(5) else _cut(rng, file)
