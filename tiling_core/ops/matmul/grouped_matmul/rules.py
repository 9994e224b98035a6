"""From a call to a problem, with the rules on the bias, the scales and the tuning."""

from collections.abc import Iterator
from itertools import chain, islice

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.model.errors import MAX_ERRORS, Fault, refusal
from tiling_core.model.formats import FRACTAL_NZ
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape, show_shape
from tiling_core.model.wording import counted, listed
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.ops.matmul.grouped_matmul import forms, shapes
from tiling_core.ops.matmul.grouped_matmul.problem import FLOAT_SCALES, Lengths, Problem

_WEIGHT_ONLY_INPUTS = ("offset", "antiquant_scale", "antiquant_offset")
_INT8_INPUTS = ("scale", "per_token_scale")


def check(call: Call) -> tuple[Problem, Inferred]:
    problem = _read_problem(call)
    faults = [*islice(shapes.matrix_faults(call, problem), MAX_ERRORS)]
    faults += shapes.group_faults(call, problem)
    # The other inputs' shapes follow from these, so they would only repeat the fault.
    if not faults and (problem.has_bias or problem.is_int8):
        shaped = chain(_bias_faults(call, problem), _scale_faults(call, problem))
        faults += islice(shaped, MAX_ERRORS)
    faults += (*_unused_faults(call, problem), *_attribute_faults(call, problem))
    if faults:
        raise refusal(*faults)
    _check_covered(problem.product)
    return problem, {"y": [(shape, problem.product.y_dtype) for shape in _y_shapes(problem)]}


def _read_problem(call: Call) -> Problem:
    attrs, scale, group_list = call.attrs, call.inputs.get("scale"), call.inputs.get("group_list")
    y_dtype, form = forms.read_y_dtype(call), forms.read_form(call)
    lengths, groups = shapes.read_lengths(call, form), shapes.count_groups(call, form)
    expected_rows, _, workspace_limit = (*attrs["tuning_config"][:3], 0, 0, 0)[:3]
    problem = Problem(_largest_product(call, lengths, y_dtype), form, groups, lengths)
    problem.has_one_y, problem.activation = forms.has_one_y(call), attrs["act_type"]
    problem.list_type = attrs["group_list_type"]
    problem.group_list = group_list.value if group_list else None
    if scale:
        problem.scale_dtype, problem.scales_columns = scale.dtype, scale.elements > groups
    problem.scales_rows = "per_token_scale" in call.inputs
    problem.expected_rows, problem.workspace_limit = expected_rows, workspace_limit
    return problem


def _largest_product(call: Call, lengths: Lengths, y_dtype: str) -> Product:
    dtype, bias = call.inputs["x"].dtype, call.inputs.get("bias")
    m, n, k = max(lengths.m), max(lengths.n), max(lengths.k)
    transposes = call.attrs["transpose_x"], call.attrs["transpose_weight"]
    bias_dtype = bias.dtype if bias else None
    product = Product(call.platform, m, n, k, *transposes, dtype, y_dtype, bias_dtype)
    product.x2_nz = call.inputs["weight"].format == FRACTAL_NZ
    return product


def _y_shapes(problem: Problem) -> list[Shape]:
    product, lengths = problem.product, problem.lengths
    if problem.form == "depth":
        return [(problem.groups, product.m, product.n)]
    if problem.has_one_y:
        return [(sum(lengths.m), product.n)]
    return [*zip(lengths.m, lengths.n, strict=True)]


def _per_column_faults(call: Call, problem: Problem, name: str) -> Iterator[Fault]:
    tensors, columns = call.lists[name], problem.lengths.n
    if len(tensors) != len(columns):
        message = f"{name} has {counted(len(tensors), 'tensor')}, but needs one for each weight"
        yield Fault(f"/inputs/{name}", f"{message}, and weight has {len(columns)}")
        return
    for tensor, n in zip(tensors, columns, strict=True):
        wanted = (problem.groups, n) if problem.form == "stacked" else (n,)
        if tensor.shape != wanted:
            yield shape_fault(
                tensor, f"be {show_shape(wanted)}: a number for each column of a group"
            )


def _bias_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    if problem.has_bias and problem.form == "depth":
        yield Fault("/inputs/bias", "bias is given, but group_type 2 takes none")
    elif problem.has_bias:
        yield from _per_column_faults(call, problem, "bias")


def _scale_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    if problem.is_rescaled and "scale" not in call.inputs:
        message = (
            f"int8 inputs and a y of {problem.product.y_dtype} need scale, with a number for each "
            "column of each group; add it, or ask for the int32 sums with dtype 2"
        )
        yield Fault("/inputs/scale", message)
    elif problem.is_rescaled and not _scales_whole_groups(call, problem):
        yield from _per_column_faults(call, problem, "scale")
    if problem.is_int8 and problem.scales_rows:
        yield from _per_token_faults(call, problem)


def _scales_whole_groups(call: Call, problem: Problem) -> bool:
    may = (
        call.platform.family == A5 and problem.product.y_dtype != "int8" and not problem.activation
    )
    scales, groups = call.lists["scale"], problem.groups
    return may and len(scales) == 1 and scales[0].shape in ((groups,), (groups, 1))


def _per_token_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    per_token, rows = call.inputs["per_token_scale"], problem.product.m
    if not problem.has_one_x:
        message = f"per_token_scale needs one x, but x has {len(problem.lengths.m)} tensors"
        yield Fault(per_token.pointer, message)
    elif per_token.shape != (rows,):
        yield shape_fault(per_token, f"be [{rows}]: a number for each row of x")
    is_unread = not problem.is_rescaled and call.platform.family != A5
    if problem.scale_dtype not in FLOAT_SCALES and not is_unread:
        message = (
            f"per_token_scale needs a scale of {listed(FLOAT_SCALES)}, but scale is "
            f"{problem.scale_dtype or 'absent'}"
        )
        yield Fault(per_token.pointer, message)


def _unused_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    for name in _WEIGHT_ONLY_INPUTS + (() if problem.is_int8 else _INT8_INPUTS):
        if name in call.inputs:
            message = (
                f"{name} is given, but a product of two {problem.product.dtype} matrices takes "
                "none; leave it out, or give it the shape [0]"
            )
            yield Fault(f"/inputs/{name}", message)


def _attribute_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    is_a5, product = call.platform.family == A5, problem.product
    if problem.activation and not problem.is_int8:
        rule = f"an activation needs int8 inputs, and these are {product.dtype}"
        yield Fault("/attrs/act_type", f"act_type is {problem.activation}, but {rule}")
    elif problem.activation and is_a5 and problem.scale_dtype not in FLOAT_SCALES:
        rule = f"on {A5} an activation needs a scale of {listed(FLOAT_SCALES)}"
        yield Fault("/attrs/act_type", f"act_type is {problem.activation}, but {rule}")
    if not is_a5 and not 0 <= problem.expected_rows <= product.m:
        message = (
            f"tuning_config expects {problem.expected_rows} rows in a group, but that must be from "
            f"0 to M, which is {product.m}"
        )
        yield Fault("/attrs/tuning_config/0", message)


def _check_covered(product: Product) -> None:
    limits = (
        ("x", "M", product.m, 24),
        ("weight", "N", product.n, 24),
        ("x", "K", product.k, 20),
        ("x", "M times K", product.m * product.k, 37),
    )
    for port, name, value, power in limits:
        if value > 1 << power:
            raise unbuilt(f"/inputs/{port}", f"{name} is {value}, above 2^{power}")
