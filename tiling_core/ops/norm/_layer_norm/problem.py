"""A layer norm once its axes are known, and the members that all of its structs have."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.signature import Attr
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.norm._dtypes import DIGITS, MIXES
from tiling_core.ops.norm._shapes import Matrix
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, Scalar
from tiling_core.wire.structs import Member

EPSILON = Attr("epsilon", "float", "added to the variance", 1e-5)

# A meaning and a source each, for members whose names and types differ by struct.
ROWS = ("rows", "problem.x.rows")
LENGTH = ("elements in a row", "problem.x.length")
PADDED = ("elements in a row that is padded to 32 bytes", "problem.x.padded")
COEFFICIENT = Member(FLOAT, "coefficient", "1 / the length of a row", "problem.x.mean_factor")


class Problem(NamedTuple):
    """The parameters are gamma and beta. Without either, their dtype counts as float32."""

    x: Matrix
    parameter_dtype: str
    lacks_gamma: bool
    lacks_beta: bool
    epsilon: float

    @property
    def parameter_bytes(self) -> int:
        return BYTES[self.parameter_dtype]

    @property
    def parameters(self) -> int:
        return 2 - self.lacks_gamma - self.lacks_beta

    def key_from(self, base: int) -> int:
        return _mix_key(base, self.x.dtype, self.parameter_dtype)


def make_problem(call: Call, x: Matrix) -> Problem:
    gamma, beta = call.inputs.get("gamma"), call.inputs.get("beta")
    for given in (gamma, beta):
        if given and given.elements != x.length:
            message = (
                f"{given.name} is {show_shape(given.shape)}, but the kernel reads "
                f"{counted(x.length, 'element')} of it, as many as a row of x has"
            )
            call.warnings.append(SHAPE_MISMATCH.warning(message))
    first = gamma or beta
    dtype = first.dtype if first else "float32"
    return Problem(x, dtype, gamma is None, beta is None, call.attrs["epsilon"])


def _mix_key(base: int, x: str, parameters: str) -> int:
    return base + 10 * DIGITS[x] + DIGITS[parameters]


def keys_by_mix(base: int, way: str) -> PlainKey:
    """Declare the keys whose last two digits name the dtypes of x and of the parameters."""
    return PlainKey(
        {
            _mix_key(base, x, parameters): f"{way}, for {x} with {parameters} parameters"
            for x, parameters in MIXES
        }
    )


def epsilon_member(name: str) -> Member:
    return Member(FLOAT, name, "added to the variance", "problem.epsilon")


def absence_members(kind: Scalar) -> list[Member]:
    return [
        Member(kind, "nullptrGamma", "1 without gamma", "problem.lacks_gamma"),
        Member(kind, "nullptrBeta", "1 without beta", "problem.lacks_beta"),
    ]
