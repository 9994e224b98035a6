"""The dtypes, the ways to pair channels, and the rules that several rotary embeddings have."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape

FLOATS = ("float16", "float32", "bfloat16")

_LARGEST_HEAD_ON_A5 = 1024


class Pairing(NamedTuple):
    """Which channels turn together. Ascend950 holds a head in `parts`, each padded by itself."""

    name: str
    parts: int

    @property
    def multiple(self) -> int:
        """What the number of rotated channels must be a multiple of."""
        return max(self.parts, 2)


HALF, INTERLEAVE, QUARTER = Pairing("half", 2), Pairing("interleave", 1), Pairing("quarter", 4)


def sin_faults(call: Call) -> list[Fault]:
    cos, sin = call.inputs["cos"], call.inputs["sin"]
    if sin.shape == cos.shape:
        return []
    return [shape_fault(sin, f"have the shape of cos, {show_shape(cos.shape)}")]


def a5_head_faults(tensor: Tensor, pairing: Pairing) -> list[Fault]:
    head_size = tensor.shape[-1]
    if head_size <= _LARGEST_HEAD_ON_A5 and head_size % pairing.multiple == 0:
        return []
    rule = (
        f"end in a head size of at most {_LARGEST_HEAD_ON_A5} that is a multiple of "
        f"{pairing.multiple}, for the mode {pairing.name} on Ascend950"
    )
    return [shape_fault(tensor, rule)]


def output_faults(call: Call, name: str, rotated: Tensor) -> list[Fault]:
    """Only Ascend950 checks the shape of a given output."""
    if call.outputs is None or call.outputs[name].shape == rotated.shape:
        return []
    rule = f"have the shape of the input {rotated.name}, {show_shape(rotated.shape)}"
    return [shape_fault(call.outputs[name], rule)]
