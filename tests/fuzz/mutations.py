"""Ways to spoil a body. Most keep its form, so as to reach the tilers behind the checks."""

import json
import math
from itertools import accumulate, cycle, islice

from tiling_core.model.dtypes import BITS
from tiling_core.model.formats import FORMATS
from tiling_core.model.platforms import all_platforms
from tiling_core.request.form import REQUEST_FIELDS
from tiling_core.request.registry import find_operator

SMALL = [0, 0, 1, 1, 1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 64, 127, 128, 255, 256, 257, 512, 1024]
PRIMES = [4099, 65_537, 1_000_003, 2**31 - 1, 2**32 - 5, 2**40 - 87, 2**47 - 115, 2**61 - 1]
POWERS = [12, 15, 16, 17, 20, 24, 28, 30, 31, 31, 32, 32, 33, 40, 47, 55, 62, 63]
# These have the most divisors for their size.
COMPOSITES = [55_440, 720_720, 735_134_400, 963_761_198_400]
FLOATS = [0.0, -0.0, 0.5, -1.0, 1e-45, 5e-324, 65_520.0, 1e38, -3e38, 1e308, "inf", "-inf", "nan"]
WORDS = ["", "\ud800", "\x00", "a/b~", "<&>*/", "x" * 3000, "²", "TND", "PA_NZ", "BNSD", "none"]
CORES = [1, 1, 2, 3, 7, 24, 32, 36, 37, 64, 65, 72, 128, 1023, 1024]
UB_BYTES = [256, 257, 1024, 4096, 8192, 16_384, 32_768, 65_536, 131_072, 2**20, 2**24]


def size(rng):
    kind = rng.randrange(8)
    if kind < 3:
        return rng.choice(SMALL)
    if kind == 3:
        return rng.choice(PRIMES + COMPOSITES)
    if kind == 4:
        return rng.getrandbits(rng.randint(1, 40))
    return 2 ** rng.choice(POWERS) + rng.choice([-16, -1, 0, 0, 0, 1])


def integer(rng):
    return rng.choice([size(rng), size(rng), -size(rng), rng.randint(-9, 9)])


def anything(rng, depth=2):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return [anything(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 5:
        return {rng.choice([*WORDS, "shape", "name"]): anything(rng, depth - 1)}
    others = [None, True, False, 2**64, 10**400, rng.choice([*BITS])]
    return rng.choice([[integer(rng)], FLOATS, WORDS, others][kind])


def places(node):
    for key in list(node)[:12] if isinstance(node, dict) else range(min(len(node), 8)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def spoil(rng, original):
    """Copy any JSON body, with up to three of its places changed, whatever they mean."""
    body = json.loads(json.dumps(original))
    for _ in range(rng.randint(1, 3)):
        if not (options := list(places(body))):
            break
        numbers = [(node, key) for node, key in options if type(node[key]) in (int, float)]
        if numbers and rng.randrange(3):
            node, key = rng.choice(numbers)
            node[key] = integer(rng)
            continue
        node, key = rng.choice(options)
        if rng.randrange(4):
            node[key] = rng.choice([[node[key]], anything(rng), anything(rng)])
        else:
            del node[key]
    return body


def _tensors(request):
    ports = [*request["inputs"].values(), *request.get("outputs", {}).values()]
    return [tensor for port in ports for tensor in (port if isinstance(port, list) else [port])]


def _shapes(request):
    return [t["shape"] for t in _tensors(request) if "shape" in t and "value" not in t]


def _lists(request):
    """Give the lengths, axes, offsets and other lists of numbers."""
    values = [*(tensor.get("value") for tensor in _tensors(request)), *request["attrs"].values()]
    return [value for value in values if isinstance(value, list)]


def _some(rng, items):
    """Give one of the items, or none if there are none."""
    return rng.sample(items, min(len(items), 1))


def one_dimension(rng, request, _):
    for shape in _some(rng, [shape for shape in _shapes(request) if shape]):
        shape[rng.randrange(len(shape))] = size(rng)


def tied_dimension(rng, request, _):
    """Change a size in all tensors at once, and perhaps its multiples, values and attributes."""
    rows = _shapes(request)
    for old in _some(rng, [length for shape in rows for length in shape]):
        new, with_multiples = size(rng), old > 1 and rng.randrange(3) == 0
        if rng.randrange(3):
            rows += _lists(request)
            for name, value in request["attrs"].items():
                if type(value) is int and value == old > 1:
                    request["attrs"][name] = new
        for row in rows:
            for place, length in enumerate(row):
                if type(length) is int and length == old:
                    row[place] = new
                elif type(length) is int and with_multiples and length % old == 0:
                    row[place] = length // old * new


def tied_axis(rng, request, _):
    axis, new = rng.choice([0, 0, 1, -1, -1, -2, -3]), size(rng)
    shapes = [shape for shape in _shapes(request) if -len(shape) <= axis < len(shape)]
    for old in _some(rng, [shape[axis] for shape in shapes]):
        for shape in shapes:
            if shape[axis] == old:
                shape[axis] = new


def rank(rng, request, _):
    shapes = _shapes(request)
    for chosen in _some(rng, shapes):
        start, removed = rng.randint(0, len(chosen)), rng.choice([0, 0, 1, 25])
        added = [rng.choice([1, 2, 3]) for _ in range(rng.choice([0, 1, 1, 2, 5, 7, 13, 22]))]
        alike = [shape for shape in shapes if len(shape) == len(chosen)]
        for shape in rng.choice([[chosen], alike]):
            shape[start : start + removed] = added


def value_list(rng, request, _):
    for values in _some(rng, _lists(request)):
        count = rng.choice([len(values)] * 6 + [0, 1, len(values) + 1, 300, 5000])
        one_changed = [*values]
        if values:
            one_changed[rng.randrange(len(values))] = integer(rng)
        values[:] = rng.choice(
            [
                one_changed,
                one_changed,
                values[::-1],
                values[1:],
                [*islice(cycle(values), count)],
                [integer(rng)] * count,
                [*accumulate([size(rng)] * count)],
                [rng.choice(SMALL) for _ in range(count)],
            ]
        )
    for tensor in _tensors(request):
        value = tensor.get("value")
        if isinstance(value, list) and len(value) != math.prod(tensor.get("shape", ())):
            tensor.pop("shape", None)


def more_sequences(rng, request, _):
    """Repeat the sequences or groups, with the counts and totals in the shapes kept in step."""
    shapes, grown = _shapes(request), {}
    times, lengths = rng.choice([2, 3, 16, 100, 1000, 30_000]), {n for s in shapes for n in s}
    for tensor in _tensors(request):
        values = tensor.get("value")
        if not isinstance(values, list) or not 0 < len(values) * times <= 2**17:
            continue
        if not all(type(value) is int for value in values):
            continue
        tensor.pop("shape", None)
        total = sum(values)
        if values == sorted(values) and values[-1] in lengths:
            start, total = values[:1] if values[0] == 0 else [], values[-1]
            values = values[len(start) :]
            tensor["value"] = start + [lap * total + n for lap in range(times) for n in values]
        else:
            tensor["value"] = values * times
        grown |= {len(values): len(values) * times, total: total * times}
    for shape in shapes:
        if shape:
            shape[0] = grown.get(shape[0], shape[0])


def scalar_value(rng, request, _):
    for tensor in _some(rng, [tensor for tensor in _tensors(request) if "value" in tensor]):
        value = tensor.pop("value")
        if rng.randrange(4):
            tensor["value"] = integer(rng) if "int" in tensor["dtype"] else rng.choice(FLOATS)
            tensor.pop("shape", None)
        else:
            tensor.setdefault("shape", [len(value)] if isinstance(value, list) else [])


def tensor_list(rng, request, signature):
    count = rng.choice([0, 1, 2, 3, 33, 65, 129, 2049])
    ports = [("inputs", port.name) for port in signature.inputs if port.many]
    ports += [("outputs", port.name) for port in signature.outputs if port.many]
    for part, name in rng.choice([ports, _some(rng, ports)]):
        if given := request.get(part, {}).get(name):
            tensors = given if isinstance(given, list) else [given]
            repeated = [tensors[n % len(tensors)] for n in range(count)]
            request[part][name] = json.loads(json.dumps(repeated))


def optional_input(rng, request, signature):
    for port in _some(rng, [port for port in signature.inputs if not port.required]):
        if request["inputs"].pop(port.name, None) is None:
            for like in _some(rng, _tensors(request)):
                shape = like.get("shape", [])
                request["inputs"][port.name] = {
                    "dtype": rng.choice(port.dtypes or [like["dtype"], "float32"]).split(":")[0],
                    "shape": rng.choice([[*shape], shape[-1:], shape[:1], [1], [0], []]),
                }


def layout(rng, request, _):
    for tensor in _some(rng, _tensors(request)):
        if rng.randrange(3):
            tensor["format"] = rng.choice(["ND", "FRACTAL_NZ", "FRACTAL_NZ", rng.choice(FORMATS)])
        if rng.randrange(2):
            outer = [size(rng) for _ in range(rng.randrange(4))]
            tensor["storage_shape"] = outer + rng.choice([[], [16, 16], [16, 32]])


def dtype(rng, request, _):
    tensors, new = _tensors(request), rng.choice([*BITS, "float16", "float32", "int8", "int64"])
    for chosen in _some(rng, tensors):
        alike = [tensor for tensor in tensors if tensor["dtype"] == chosen["dtype"]]
        for tensor in rng.choice([[chosen], alike]):
            tensor["dtype"] = new


def attribute(rng, request, signature):
    for attr in _some(rng, signature.attrs):
        draw = {
            "int": lambda: integer(rng),
            "float": lambda: rng.choice(FLOATS),
            "bool": lambda: rng.choice([True, False]),
            "string": lambda: rng.choice(WORDS),
        }[attr.type.removeprefix("list_")]
        if attr.type.startswith("list_"):
            request["attrs"][attr.name] = [draw() for _ in range(rng.randrange(5))]
        else:
            request["attrs"][attr.name] = rng.choice(attr.choices) if attr.choices else draw()


def platform(rng, request, _):
    given = request["platform"]
    part = request["platform"] = given if isinstance(given, dict) else {"name": given}
    ub_bytes = rng.choice([rng.choice(UB_BYTES), rng.randint(256, 2 ** rng.randint(9, 19))])
    changes = {
        "name": rng.choice([*all_platforms()]),
        "aic_cores": rng.choice(CORES),
        "aiv_cores": rng.choice(CORES),
        "ub_bytes": ub_bytes,
    }
    part.update(rng.sample([*changes.items()], rng.randint(1, 2)))


def deterministic(_rng, request, _signature):
    request["deterministic"] = not request.get("deterministic")


MUTATIONS = [
    *[tied_dimension, tied_axis] * 3,
    *[one_dimension, attribute, platform, value_list] * 2,
    *[more_sequences, scalar_value, tensor_list, optional_input],
    *[rank, layout, dtype, deterministic],
]


def mutate(rng, case):
    """Copy an accepted case's request, with or without its outputs, and make a few changes."""
    request = {"inputs": {}, "attrs": {}, **case["request"]}
    if rng.randrange(4) == 0:
        request["outputs"] = case["expect"].get("outputs", {})
    elif rng.randrange(2):
        request.pop("outputs", None)
    # Faults come in the order of the fields, and `tile` has its own.
    request = {name: request[name] for name in REQUEST_FIELDS if name in request}
    request, signature = json.loads(json.dumps(request)), find_operator(case["op"]).signature
    for mutation in rng.choices(MUTATIONS, k=rng.randint(1, 5)):
        mutation(rng, request, signature)
    return request if rng.randrange(12) else spoil(rng, request)
