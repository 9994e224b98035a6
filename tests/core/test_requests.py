"""Names, spellings and form, whatever the operator."""

import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tiling_client
import tiling_core
from tests.support import example, refusal, tensor
from tiling_core import tile
from tiling_core.declare.signature import Attr
from tiling_core.model.formats import usual_storage
from tiling_core.model.platforms import all_platforms
from tiling_core.request.attrs import read_attr


def diag_flat(**changes):
    return example("DiagFlat", **changes)


def test_the_public_names():
    functions = ["decode", "diagnose", "explain", "profile", "sweep", "tile"]
    assert tiling_core.__all__ == ["CANN_VERSION", "TilingError", "TilingResult", *functions]
    clients = [
        "AsyncClient",
        "BatchAnswer",
        "Client",
        "ServiceError",
        "TilingError",
        "TilingResult",
    ]
    assert tiling_client.__all__ == [*clients, "compat"]
    assert tiling_client.compat.__all__ == ["do_op_tiling", "install", "stats"]


def test_core_and_client_import_no_web_framework():
    script = """
import pkgutil, sys, tiling_core, tiling_client
tiling_core.tile("Abs", "950PR_9589", {"x": {"shape": [1], "dtype": "int8"}})
assert "numpy" not in sys.modules
for module in pkgutil.walk_packages(tiling_core.__path__, "tiling_core."):
    __import__(module.name)
print(sorted({"app", "fastapi", "starlette", "pydantic", "uvicorn"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("name", ["DiagFlat", "diag_flat", "diagflat", "DIAG_FLAT"])
def test_operator_spellings(name):
    assert tile(name, **diag_flat()).op == "DiagFlat"


def test_an_aclnn_name_gets_a_suggestion_and_is_no_alias():
    error = refusal("aclnnLinspace", {})
    assert (error.code, error.errors[0]["allowed"][0]) == ("unknown_op", "LinSpace")
    assert "may cast its inputs" in str(error)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("910b3", "Ascend910B3"),
        ("Ascend 910B3", "Ascend910B3"),
        ("Ascend910 9362", "Ascend910_9362"),
        ("950PR 9589", "Ascend950PR_9589"),
        ("kirin9030", "Kirin9030"),
        ("910B-GEN1", "Ascend910B-gen1"),
    ],
)
def test_part_spellings(typed, name):
    assert tile("DiagFlat", **diag_flat(platform=typed)).platform["name"] == name


@pytest.mark.parametrize(
    ("typed", "member", "remark"),
    [
        ("910B", "Ascend910B-gen1", "first-generation chip with 30 cores"),
        ("Ascend910B", "Ascend910B4", "With 20 cube and 40 vector cores: Ascend910B3"),
        ("Atlas 800T A2", "Ascend910B1", "family Ascend910B"),
        ("Atlas 800 A2", "Ascend910B1", "family Ascend910B"),
        ("atlas 300i a2", "Ascend910B4", "family Ascend910B"),
        ("Atlas 900 A3 SuperPoD", "Ascend910_9391", "family Ascend910_93"),
        ("Atlas 300I Duo", "Ascend310P3", "family Ascend310P"),
        ("Atlas 200I DK A2", "Ascend310B4", "family Ascend310B"),
        ("910C", "Ascend910_9391", "family Ascend910_93"),
        ("Ascend950", "Ascend950PR_9589", "With 4 cube and 8 vector cores: Ascend950PR_950z"),
        ("Ascend910", "Ascend910A", "npu-smi"),
        ("310P", "Ascend310P3", "With 10 cores: Ascend310P1"),
        ("dav-2201", "Ascend910_9362", "architecture"),
        ("arch35", "Ascend350_354f", "architecture"),
    ],
)
def test_a_group_is_refused_with_its_parts(typed, member, remark):
    error = refusal("DiagFlat", diag_flat(platform=typed))
    assert error.code == "ambiguous_platform"
    assert member in error.errors[0]["allowed"]
    assert remark in str(error)


def test_an_unknown_part_gets_the_nearest():
    error = refusal("DiagFlat", diag_flat(platform="AscendAscend910B1"))
    assert (error.code, error.errors[0]["allowed"][0]) == ("unknown_platform", "Ascend910B1")
    assert len(all_platforms()) == 68


def test_where_one_core_does_both_jobs_either_override_sets_both():
    used = tile("DiagFlat", **diag_flat(platform={"name": "310P3", "aic_cores": 4})).platform
    assert (used["aic_cores"], used["aiv_cores"]) == (4, 4)
    both = diag_flat(platform={"name": "310P3", "aic_cores": 4, "aiv_cores": 5})
    assert "one number" in str(refusal("DiagFlat", both))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("ge::DT_FLOAT", "float32"),
        ("ACL_BF16", "bfloat16"),
        ("torch.half", "float16"),
        ("np.long", "int64"),
        ("numpy.Double", "float64"),
        (np.dtype("int16"), "int16"),
    ],
)
def test_dtype_spellings(typed, name):
    result = tile("DiagFlat", **diag_flat(inputs={"x": tensor(typed, 3)}))
    assert result.outputs["y"]["dtype"] == name


@pytest.mark.parametrize(
    ("changes", "pointer", "words"),
    [
        ({"platform": None}, "/platform", "needs"),
        ({"platform": 7}, "/platform", "is 7"),
        ({"platform": {"name": "910B1", "aiv_cores": 0}}, "/platform/aiv_cores", "1 to 1024"),
        ({"platform": {"name": "910B1", "ub_bytes": 255}}, "/platform/ub_bytes", "from 256"),
        ({"input": {}}, "/input", "did you mean inputs"),
        ({"inputs": []}, "/inputs", "an object"),
        ({"inputs": {"x": None}}, "/inputs/x", '"x": {"shape": [100, 3]'),
        ({"inputs": {"a/b~": tensor("int8")}}, "/inputs/a~1b~0", "not an input"),
        ({"inputs": {"x": {"dtype": "int8"}}}, "/inputs/x/shape", 'needs a "shape"'),
        ({"inputs": {"x": tensor("int8", 2, True)}}, "/inputs/x/shape/1", "is true"),
        ({"inputs": {"x": tensor("int8", 2**63)}}, "/inputs/x/shape/0", "9223372036854775807"),
        ({"inputs": {"x": tensor("int8", *[1] * 26)}}, "/inputs/x/shape", "25 is the most"),
        ({"inputs": {"x": tensor("int8", -1)}}, "/inputs/x/shape", "dynamic shape"),
        ({"inputs": {"x": tensor("fp8", 1)}}, "/inputs/x/dtype", "ambiguous: say float8_e5m2"),
        ({"inputs": {"x": tensor("flaot16", 1)}}, "/inputs/x/dtype", "did you mean float16"),
        ({"inputs": {"x": tensor("\ud800", 1)}}, "/inputs/x/dtype", "lone surrogates"),
        ({"inputs": {"x": tensor("int8", value=1.5)}}, "/inputs/x/value", "holds integers"),
        ({"inputs": {"x": tensor("int8", value=True)}}, "/inputs/x/value", "only for bool"),
        ({"inputs": {"x": tensor("half", value=65520)}}, "/inputs/x/value", "overflows float16"),
        ({"inputs": {"x": tensor("half", value="1")}}, "/inputs/x/value", '"inf", "-inf"'),
        ({"inputs": {"x": tensor("int8", value=[[1]])}}, "/inputs/x/value/0", "a number"),
        ({"inputs": {"x": tensor("int8", 2) | {"value": 1}}}, "/inputs/x/value", "must agree"),
        ({"inputs": {"x": [tensor("int8", 2)]}}, "/inputs/x", "takes one tensor"),
        ({"inputs": {"x": tensor("int8") | {"format": "NZ"}}}, "/inputs/x/format", "FRACTAL_NZ"),
        ({"inputs": {"x": tensor("int8") | {"format": 2}}}, "/inputs/x/format", "a string"),
        ({"deterministic": 1}, "/deterministic", "true or false"),
        ({"cann_version": 9.1}, "/cann_version", "a string"),
        ({"outputs": {}}, "/outputs/y", "must be complete"),
        ({"attrs": {"diagonal": True}}, "/attrs/diagonal", "an integer"),
        ({"attrs": {"diagonal": 10**5000}}, "/attrs/diagonal", "beyond 10^38"),
        ({"attrs": {"diagonal": 2**63 - 300}}, "/attrs/diagonal", "below 2^63"),
        ({"attrs": {"diagnal": 1}}, "/attrs/diagnal", "did you mean diagonal"),
    ],
)
def test_a_fault_is_named_with_its_place_and_rule(changes, pointer, words):
    error = refusal("DiagFlat", diag_flat(**changes))
    assert error.code == "invalid_request"
    assert [e["pointer"] for e in error.errors] == [pointer]
    assert words in error.errors[0]["message"]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"format": "FRACTAL_NZ"}, "/inputs/x/format"),
        ({"storage_shape": [300]}, "/inputs/x/storage_shape"),
        ({"strides": [1, 100]}, "/inputs/x/strides"),
    ],
)
def test_a_tensor_that_does_not_lie_plainly_is_not_covered(fields, pointer):
    error = refusal("DiagFlat", diag_flat(inputs={"x": tensor("float16", 100, 3) | fields}))
    assert (error.code, [e["pointer"] for e in error.errors]) == ("not_covered", [pointer])


@pytest.mark.parametrize("spelling", ["ND", "ncl", "ACL_FORMAT_NCHW", "ge::FORMAT_NDHWC"])
def test_a_plain_format_counts_as_nd(spelling):
    x = tensor("float16", 100, 3) | {"format": spelling, "storage_shape": [100, 3]}
    assert tile("DiagFlat", **diag_flat(inputs={"x": x})) == tile("DiagFlat", **diag_flat())


def test_a_given_output_is_echoed_with_its_format():
    y = tensor("float16", 302, 302) | {"format": "NCL"}
    assert tile("DiagFlat", **diag_flat(outputs={"y": y})).outputs == {"y": y}


def test_the_usual_storage_of_fractal_nz():
    assert usual_storage((3, 100, 70), "float16", "FRACTAL_NZ") == (3, 5, 7, 16, 16)
    assert usual_storage((7168, 4096), "int8", "FRACTAL_NZ") == (128, 448, 16, 32)


def test_only_our_release_is_covered():
    plain = tile("DiagFlat", **diag_flat())
    assert tile("DiagFlat", **diag_flat(cann_version="9.1", deterministic=True)) == plain
    error = refusal("DiagFlat", diag_flat(cann_version="8.3.RC1"))
    assert (error.code, error.errors[0]["pointer"]) == ("not_covered", "/cann_version")


@pytest.mark.parametrize(
    ("kind", "given", "read", "bad"),
    [
        ("list_int", (1, -2), [1, -2], [1, 2.0]),
        ("list_float", [1, 0.1, "inf"], [1.0, 0.10000000149011612, math.inf], [1, True]),
        ("list_bool", [True, False], [True, False], [True, 0]),
    ],
)
def test_list_attributes(kind, given, read, bad):
    attr = Attr("a", kind, "")
    assert read_attr(attr, "/attrs/a", given) == read
    with pytest.raises(tiling_core.TilingError, match="/attrs/a/1: item 1 of a is"):
        read_attr(attr, "/attrs/a", bad)


def test_a_misspelled_input_is_not_also_missing():
    error = refusal("DiagFlat", diag_flat(inputs={"x": None, "X": tensor("int8")}))
    assert [e["pointer"] for e in error.errors] == ["/inputs/X"]


def test_a_float_attribute_may_be_infinite_but_may_not_overflow():
    assert tile("Muls", **example("Muls", attrs={"value": "-inf"})).decoded["value"] == "-inf"
    assert "overflows float32" in str(refusal("Muls", example("Muls", attrs={"value": 1e39})))


def test_errors_are_few_and_short_however_bad_the_input():
    error = refusal("DiagFlat", diag_flat(attrs={f"{n}{'x' * 5000}": 1 for n in range(100)}))
    assert len(error.errors) == 20
    assert len(str(error)) < 20 * 300


def test_python_callers_may_use_tuples_and_numpy():
    x = {"shape": np.array([100, 3]), "dtype": "float16"}
    assert tile("DiagFlat", "910B1", {"x": x}, attrs={"diagonal": np.int32(2)}) == tile(
        "DiagFlat", **diag_flat(inputs={"x": {"shape": (100, 3), "dtype": "half"}})
    )


def test_a_refusal_crosses_processes():
    error = refusal("Nope", {})
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.code, copy.errors, str(copy)) == (error.code, error.errors, str(error))


def test_a_result_shares_nothing_with_the_next():
    first = tile("Sin", **example("Sin"))
    first.key_fields.clear()
    first.workspaces.clear()
    second = tile("Sin", **example("Sin"))
    assert (second.key_fields, second.workspaces) == ({"schMode": 1, "dType": 1}, [16777216])
