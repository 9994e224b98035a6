"""The rules on x, weight and group_list."""

from collections.abc import Iterator

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.matmul._product.problem import FRACTAL, LONGEST_ROW
from tiling_core.ops.matmul._product.rules import rank_fault
from tiling_core.ops.matmul.grouped_matmul.forms import has_one_y
from tiling_core.ops.matmul.grouped_matmul.problem import (
    BY_ROWS,
    SPARSE_COUNTS,
    Form,
    Lengths,
    Problem,
)

_MOST_GROUPS = 1024
# The struct for A2 has this many slots for the groups' lengths.
LISTED_GROUPS = 128


def read_lengths(call: Call, form: Form) -> Lengths:
    xs, weights = call.lists["x"], call.lists["weight"]
    is_transposed, rank = call.attrs["transpose_weight"], 3 if form == "stacked" else 2
    faults = [shape_fault(x, "have two dimensions") for x in xs if len(x.shape) != 2]
    if misfits := [weight for weight in weights if len(weight.shape) != rank]:
        matrix = "N, K" if is_transposed else "K, N"
        wanted = (
            f"be [E, {matrix}], as it alone serves all groups" if rank == 3 else f"be [{matrix}]"
        )
        faults += [rank_fault(weight, wanted) for weight in misfits]
    if faults:
        raise refusal(*faults)
    m_axis, k_axis, n_axis = (1 if form == "depth" else 0), -2, -1
    if is_transposed:
        k_axis, n_axis = n_axis, k_axis
    m = [x.shape[m_axis] for x in xs]
    k, n = [each.shape[k_axis] for each in weights], [each.shape[n_axis] for each in weights]
    return Lengths(m, k, n)


def count_groups(call: Call, form: Form) -> int:
    if form == "depth":
        group_list = call.inputs.get("group_list")
        return group_list.shape[0] if group_list and group_list.shape else 1
    return call.inputs["weight"].shape[0] if form == "stacked" else len(call.lists["weight"])


def matrix_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    xs, weights, lengths = call.lists["x"], call.lists["weight"], problem.lengths
    if problem.product.m == 0:
        yield shape_fault(xs[0], "have an M above 0; an empty product launches nothing")
    for index, (weight, k, n) in enumerate(zip(weights, lengths.k, lengths.n, strict=True)):
        x = xs[0 if problem.has_one_x else index]
        if x.shape[0 if problem.form == "depth" else 1] != k:
            yield _k_fault(x, weight, problem, k)
        elif n == 0 or (k == 0 and problem.form != "depth"):
            yield shape_fault(weight, "not be empty; an empty product launches nothing")
        elif n != lengths.n[0] and has_one_y(call):
            yield shape_fault(
                weight, f"have the first weight's N, {lengths.n[0]}, as there is one y"
            )
        elif problem.product.x2_nz:
            yield from _fractal_faults(problem, weight)
    if call.platform.family != A5:
        for tensor in (*xs, *weights):
            if tensor.shape[-1] > LONGEST_ROW:
                rule = f"have a last dimension of at most {LONGEST_ROW} on {call.platform.name}"
                yield shape_fault(tensor, rule)


def _k_fault(x: Tensor, weight: Tensor, problem: Problem, k: int) -> Fault:
    read_as = "[N, K]" if problem.product.x2_transposed else "[K, N]"
    message = (
        f"{weight.name} {show_shape(weight.shape)}, read as {read_as}, has K = {k}, but "
        f"{x.name} is {show_shape(x.shape)}; the two must agree on K"
    )
    if problem.form != "depth" and x.shape[1] in weight.shape[-2:]:
        message += ". If the weight is stored the other way round, change transpose_weight"
    return Fault(f"{weight.pointer}/shape", message)


def _fractal_faults(problem: Problem, weight: Tensor) -> Iterator[Fault]:
    (rows, columns), width = weight.shape[-2:], problem.product.fractal_width
    if not (problem.is_int8 and problem.product.chip.family == A5):
        if rows % FRACTAL or columns % width:
            yield shape_fault(weight, f"end in multiples of {FRACTAL} and {width} in FRACTAL_NZ")
    elif problem.is_rescaled and 1 in (rows, columns):
        yield shape_fault(weight, "have a K and an N above 1 in FRACTAL_NZ")
    elif problem.is_rescaled and weight.unusual_storage is not None:
        message = (
            f"{weight.name} is stored as {show_shape(weight.unusual_storage)}, which is not "
            f"{show_shape(weight.shape)} in fractals; correct storage_shape, or leave it out"
        )
        yield Fault(f"{weight.pointer}/storage_shape", message)


def group_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    groups, is_a5 = problem.groups, call.platform.family == A5
    group_list, is_sparse = call.inputs.get("group_list"), problem.list_type == SPARSE_COUNTS
    wanted = (groups, 2) if is_sparse else (groups,)
    if is_sparse and (call.attrs["group_type"] != BY_ROWS or (is_a5 and not problem.is_int8)):
        message = f"group_list_type is 2, but that needs group_type 0, and on {A5} int8 inputs"
        yield Fault("/attrs/group_list_type", message)
    elif group_list is None and problem.form != "pairs":
        message = (
            f"group_type is {call.attrs['group_type']}, so group_list is needed; add it, as in "
            f'"group_list": {{"shape": {show_shape(wanted)}, "dtype": "int64"}}'
        )
        yield Fault("/inputs/group_list", message)
    elif group_list and group_list.shape != wanted:
        yield shape_fault(group_list, f"be {show_shape(wanted)}, with an entry for each group")
    is_listed = not problem.has_one_weight and not is_a5
    most = LISTED_GROUPS if is_listed else _MOST_GROUPS
    if not 1 <= groups <= most:
        message = f"there are {groups} groups, but there must be 1 to {most}"
        advice = f"; one weight [E, K, N] may hold {_MOST_GROUPS}" if is_listed else ""
        blamed = "group_list" if problem.form == "depth" else "weight"
        yield Fault(f"/inputs/{blamed}", message + advice)
