"""Requests, as the toolkit's compilers would pass them to `do_op_tiling`."""

from tiling_core.model.dtypes import canonical_dtype
from tiling_core.model.formats import canonical_format, usual_storage
from tiling_core.model.values import NON_FINITE, round_float
from tiling_core.request.registry import find_operator

LAUNCH = ("tiling_key", "block_dim", "workspaces", "schedule_mode", "local_memory_size")


def _nulled(name, value):
    """Send a value as the toolkit does: each non-finite float as a null with a description."""
    if isinstance(value, list):
        words = [item if item in NON_FINITE else None for item in value]
        items = [None if word else item for word, item in zip(words, value, strict=True)]
        return {name: items, f"{name}_null_desc": words} if any(words) else {name: value}
    return {name: None, f"{name}_null_desc": value} if value in NON_FINITE else {name: value}


def _held_exactly(item, dtype):
    """The toolkit rounds in its own way, so give it what a request's value is rounded to."""
    is_rounded = dtype in ("float16", "bfloat16") and type(item) in (int, float)
    return round_float(item, dtype) if is_rounded else item


def _described(tensor):
    if isinstance(tensor, list):
        return [*map(_described, tensor)]
    dtype = canonical_dtype(tensor["dtype"], "")
    form = canonical_format(tensor.get("format", "ND"), "")
    fields, shape = {"dtype": dtype, "format": form, "ori_format": "ND"}, tensor.get("shape")
    if (value := tensor.get("value")) is not None:
        items = value if isinstance(value, list) else [value]
        fields |= _nulled("const_value", [_held_exactly(item, dtype) for item in items])
        shape = [len(items)] if shape is None else shape
    stored = tensor.get("storage_shape") or [*usual_storage(shape, dtype, form)]
    if "strides" in tensor:
        fields |= {"is_view": True, "stride": tensor["strides"]}
    return fields | {"shape": stored, "ori_shape": shape, "param_name": "p"}


def _positional(ports, tensors):
    return [tensors.get(port.name) and _described(tensors[port.name]) for port in ports]


def toolkit_call(op, request, outputs=None):
    """Give the body of POST /compat/do_op_tiling."""
    signature, outputs = find_operator(op).signature, request.get("outputs") or outputs
    attrs = [{"name": n, **_nulled("value", v)} for n, v in request.get("attrs", {}).items()]
    return {
        "platform": request["platform"],
        "optype": op,
        "inputs": _positional(signature.inputs, request.get("inputs", {})),
        "outputs": _positional(signature.outputs, outputs) if outputs else None,
        "attrs": [*attrs, {"name": "ascendc_op_para_size", "dtype": "int", "value": 2097152}] * 2,
        "compile_info": {"_pattern": "x"},
        "extra_params": {"op_name": "n", "deterministic": request.get("deterministic", False)},
    }


def is_launched(op):
    return any(wire.key for wire in find_operator(op).wires)
