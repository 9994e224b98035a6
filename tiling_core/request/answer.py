"""A tiling as the fields of the answer to POST /tiling/{op}."""

from typing import Any

from tiling_core.model.catalog import CANN_VERSION
from tiling_core.model.formats import ND
from tiling_core.model.tensors import Tensor
from tiling_core.request.pipeline import Tiling

# `tiling_data` is still bytes.
Answer = dict[str, Any]


def answer(tiling: Tiling, decoded: bool) -> Answer:
    launch, platform = tiling.launch, tiling.call.platform
    key, key_fields = launch.key or (None, {})
    fields = {
        "op": tiling.op.name,
        "cann_version": CANN_VERSION,
        "platform": {
            "name": platform.name,
            "aic_cores": platform.aic_cores,
            "aiv_cores": platform.aiv_cores,
            "ub_bytes": platform.ub_bytes,
        },
        "tiling_key": key,
        "key_fields": key_fields,
        "block_dim": launch.block_dim,
        "schedule_mode": launch.schedule_mode,
        "local_memory_size": launch.local_memory_size,
        "workspaces": launch.workspaces,
        "tiling_data": tiling.data,
        "struct": launch.struct.name or None,
        "decoded": launch.struct.decode(tiling.data) if decoded else None,
        "outputs": outputs_of(tiling),
        "warnings": tiling.call.warnings,
    }
    if not decoded:
        del fields["decoded"]
    return fields


def outputs_of(tiling: Tiling) -> dict[str, Any]:
    """Give the outputs that the request gave, or else the inferred ones."""
    given, lists = tiling.call.outputs, tiling.call.output_lists
    if given is not None:
        return {
            name: [*map(_echo, lists[name])] if name in lists else _echo(tensor)
            for name, tensor in given.items()
        }
    outputs: dict[str, Any] = {}
    for name, output in (tiling.inferred or {}).items():
        if isinstance(output, list):
            outputs[name] = [{"shape": [*shape], "dtype": dtype} for shape, dtype in output]
        else:
            outputs[name] = {"shape": [*output[0]], "dtype": output[1]}
    return outputs


def _echo(tensor: Tensor) -> dict[str, Any]:
    fields = {"shape": [*tensor.shape], "dtype": tensor.dtype}
    return fields if tensor.format == ND else fields | {"format": tensor.format}
