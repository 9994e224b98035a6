"""Which form a call has: the rules on dtypes, attributes and the lengths of the lists."""

from collections.abc import Iterator

from tiling_core.declare.call import Call
from tiling_core.declare.scope import unbuilt
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.formats import FRACTAL_NZ
from tiling_core.model.platforms import A5
from tiling_core.model.wording import counted, listed
from tiling_core.ops.matmul.grouped_matmul.problem import BY_DEPTH, BY_ROWS, UNGROUPED, Form
from tiling_core.ops.matmul.grouped_matmul.signature import SIGNATURE

_COVERED = ("float16", "bfloat16", "float32", "int8")
_Y_DTYPES = {0: "float16", 1: "bfloat16", 2: "int32", 3: "float32", -1: "int8"}
_BIAS_PLACE = SIGNATURE.tied_inputs.index("bias")


def has_one_y(call: Call) -> bool:
    return call.attrs["split_item"] in (2, 3)


def read_y_dtype(call: Call) -> str:
    x, weight, y = call.inputs["x"], call.inputs["weight"], call.given_output
    if x.dtype != weight.dtype or x.dtype not in _COVERED:
        what = f"x is {x.dtype} and weight is {weight.dtype}, not both {listed(_COVERED)}"
        raise unbuilt(f"{weight.pointer}/dtype", what)
    if x.dtype != "int8":
        return x.dtype
    code = call.attrs["dtype"]
    if y is None and code not in _Y_DTYPES:
        codes = listed(f"{code} ({dtype})" for code, dtype in _Y_DTYPES.items())
        message = f"dtype is {code}, but for int8 inputs it must be {codes}, unless y is given"
        raise refuse("/attrs/dtype", message, [*_Y_DTYPES])
    y_dtype = y.dtype if y else _Y_DTYPES[code]
    _check_int8_row(call, y_dtype)
    return y_dtype


def _check_int8_row(call: Call, y_dtype: str) -> None:
    """A launch without a bias fills its place with an int32 one."""
    has_bias = "bias" in call.inputs or "bias" in call.dropped
    rows = [row.dtypes for row in call.rows if has_bias or row.dtypes[_BIAS_PLACE] == "int32"]
    if any(row[-1] == y_dtype for row in rows):
        return
    names = [name for name in ("weight", "bias", "scale") if name in call.inputs]
    cells = listed((f"{name} {call.inputs[name].cell}" for name in names), "and")
    others = listed(dict.fromkeys(row[-1] for row in rows))
    advice = f"y may be {others}" if others else "add a bias, or change the dtype of scale"
    message = (
        f"CANN's open source has no kernel for {call.op} on {call.platform.name} that gives a y of "
        f"{y_dtype} from {cells}{'' if has_bias else ' without a bias'}; {advice}"
    )
    raise refuse("/outputs/y" if call.outputs else "/attrs/dtype", message, code="no_kernel")


def read_form(call: Call) -> Form:
    if faults := [*_mode_faults(call), *_count_faults(call)]:
        raise refusal(*faults)
    group_type = call.attrs["group_type"]
    if group_type == UNGROUPED:
        _check_ungrouped_covered(call)
        return "pairs"
    _check_grouped_covered(call)
    if group_type == BY_DEPTH:
        return "depth"
    if len(call.lists["x"]) > 1:
        return "pairs"
    return "listed" if len(call.lists["weight"]) > 1 else "stacked"


def _mode_faults(call: Call) -> Iterator[Fault]:
    attrs, group_type = call.attrs, call.attrs["group_type"]
    if attrs["transpose_x"] != (group_type == BY_DEPTH):
        message = (
            f"transpose_x is {str(attrs['transpose_x']).lower()} and group_type is {group_type}, "
            "but x is stored [K, M] exactly when K is grouped, which is group_type 2"
        )
        yield Fault("/attrs/transpose_x", message)
    if group_type == BY_DEPTH and attrs["transpose_weight"]:
        message = "transpose_weight is true, but with group_type 2 the weight must be [K, N]"
        yield Fault("/attrs/transpose_weight", message)
    if call.inputs["x"].dtype != "int8":
        return
    counts = len(call.lists["x"]), len(call.lists["weight"])
    if call.platform.family == A5 and not (
        group_type == BY_ROWS and counts == (1, 1) and has_one_y(call)
    ):
        message = (
            f"group_type is {group_type} and split_item {attrs['split_item']}, with {counts[0]} x "
            f"and {counted(counts[1], 'weight')}, but int8 on {A5} takes one x, one weight "
            "[E, K, N], group_type 0 and split_item 2 or 3"
        )
        yield Fault("/attrs/group_type", message)
    elif group_type == BY_DEPTH:
        yield Fault("/attrs/group_type", "group_type is 2, but K cannot be grouped for int8 inputs")


def _is_stacked(call: Call) -> bool:
    return len(call.lists["weight"]) == 1 and len(call.inputs["weight"].shape) == 3


def _count_faults(call: Call) -> Iterator[Fault]:
    xs, weights, group_type = call.lists["x"], call.lists["weight"], call.attrs["group_type"]
    matrices = (
        weights[0].shape[0] if group_type == UNGROUPED and _is_stacked(call) else len(weights)
    )
    has = f"there are {len(xs)} x and {counted(matrices, 'weight')}"
    if group_type == UNGROUPED:
        if len(xs) != matrices:
            message = (
                f"{has}, but with group_type -1 each x has its own weight; for rows that "
                "group_list divides, set group_type 0 and split_item 3"
            )
            yield Fault("/inputs/weight", message)
    elif len(xs) > 1 and (group_type != BY_ROWS or len(xs) != len(weights)):
        rule = "each x needs its own weight" if group_type == BY_ROWS else "grouping K takes one x"
        yield Fault("/inputs/weight", f"{has}, but {rule}")
    elif len(weights) == 1 and not has_one_y(call):
        message = (
            f"split_item is {call.attrs['split_item']}, but one x and one weight give one y, so it "
            "must be 2 or 3"
        )
        yield Fault("/attrs/split_item", message, (2, 3))


def _check_ungrouped_covered(call: Call) -> None:
    if has_one_y(call):
        what = f"split_item is {call.attrs['split_item']} with group_type -1, not 0 or 1"
        raise unbuilt(
            "/attrs/split_item", f"{what} (rows that group_list divides take group_type 0)"
        )
    if "group_list" in call.inputs:
        raise unbuilt("/inputs/group_list", "group_list is given with group_type -1, not 0 or 2")
    if _is_stacked(call):
        raise unbuilt("/inputs/weight", "weight is one [E, K, N] with group_type -1, not 0")
    for x in call.lists["x"]:
        if 3 <= len(x.shape) <= 6:
            raise unbuilt(f"{x.pointer}/shape", f"{x.name} has {len(x.shape)} dimensions, not 2")


def _check_grouped_covered(call: Call) -> None:
    attrs, weights = call.attrs, call.lists["weight"]
    if not has_one_y(call):
        what = (
            f"split_item is {attrs['split_item']} with group_type {attrs['group_type']}, not 2 or 3"
        )
        raise unbuilt("/attrs/split_item", what)
    if attrs["group_type"] == BY_DEPTH and (len(weights) > 1 or weights[0].format == FRACTAL_NZ):
        raise unbuilt("/inputs/weight", "with group_type 2, weight is not one tensor in ND")
