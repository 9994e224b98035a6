"""POST /compat/do_op_tiling, and the stand-in that the toolkit calls."""

import base64
import copy
import json
import math
import os
import shutil
import subprocess
import sys
from types import ModuleType, SimpleNamespace

import pytest

from tests.corpus import outcome_of, sample
from tests.support import PART, example, lacking
from tiling_client import compat
from tiling_core import TilingError, toolkit
from tiling_core.model.formats import usual_storage
from tiling_core.request.registry import find_operator

X = ({"shape": (100, 3), "dtype": "float16", "format": "ND", "range": object()},)
Y = ({"shape": (302, 302), "dtype": "float16", "format": "ND"},)
DIAGONAL = [{"name": "diagonal", "dtype": "int", "value": 2}]
LAUNCH = ("tiling_key", "block_dim", "workspaces", "schedule_mode", "local_memory_size")


def nulled(name, value):
    """Send a value as the toolkit does: each non-finite float as a null with a description."""
    if isinstance(value, list):
        words = [item if item in ("inf", "-inf", "nan") else None for item in value]
        items = [None if word else item for word, item in zip(words, value, strict=True)]
        return {name: items, f"{name}_null_desc": words} if any(words) else {name: value}
    return (
        {name: None, f"{name}_null_desc": value}
        if value in ("inf", "-inf", "nan")
        else {name: value}
    )


def toolkit_call(op, request, outputs=None):
    def positional(ports, tensors):
        return [tensors.get(port.name) and convert(tensors[port.name]) for port in ports]

    def convert(tensor):
        if isinstance(tensor, list):
            return [*map(convert, tensor)]
        dtype, form = tensor["dtype"], tensor.get("format", "ND")
        fields = {"dtype": dtype, "format": form, "ori_format": "ND", "param_name": "p"}
        if "value" in tensor:
            value = tensor["value"] if isinstance(tensor["value"], list) else [tensor["value"]]
            fields |= {"shape": [len(value)], **nulled("const_value", value)}
        if "shape" in tensor:
            stored = usual_storage(tensor["shape"], dtype, form)
            fields |= {"shape": [*stored], "ori_shape": tensor["shape"]}
        return fields

    signature, outputs = find_operator(op).signature, outputs or request.get("outputs")
    attrs = [
        {"name": name, **nulled("value", value)} for name, value in request.get("attrs", {}).items()
    ]
    return {
        "platform": request["platform"],
        "optype": op,
        "inputs": positional(signature.inputs, request["inputs"]),
        "outputs": outputs and positional(signature.outputs, outputs),
        "attrs": [*attrs, {"name": "ascendc_op_para_size", "dtype": "int", "value": 2097152}] * 2,
        "compile_info": {"_pattern": "x"},
        "deterministic": request.get("deterministic"),
    }


def test_vectors_of_every_operator_with_a_kernel():
    for case in sample():
        if not any(wire.key for wire in find_operator(case["op"]).wires):
            continue
        expect = case["expect"]
        call = toolkit_call(case["op"], case["request"], expect.get("outputs"))
        if "errors" in outcome_of(case):
            with pytest.raises(TilingError) as caught:
                toolkit.do_op_tiling(call)
            assert caught.value.code == outcome_of(case)["code"], case["id"]
        else:
            answer = toolkit.do_op_tiling(call)
            assert bytes.fromhex(answer["tiling_data"]) == base64.b64decode(
                expect["tiling_data"]
            ), case["id"]
            assert [answer[name] for name in LAUNCH] == [outcome_of(case)[name] for name in LAUNCH]


@pytest.mark.parametrize(
    ("op", "path", "value", "code", "pointer"),
    [
        ("Add", ("optype",), "MatMul", "unknown_op", "/optype"),
        ("Add", ("optype",), "FlashAttnMetadata", "not_covered", "/optype"),
        ("Add", ("inputs", 1), [{}], "not_covered", "/inputs/1"),
        ("Add", ("inputs", 1, "format"), "FRACTAL_NZ", "not_covered", "/inputs/1/format"),
        ("BiasAdd", ("inputs", 0, "format"), "NCHW", "not_covered", "/inputs/0/format"),
        ("Add", ("inputs", 1, "shape"), [7], "invalid_request", "/inputs/1/shape"),
        ("Add", ("inputs", 1), None, "invalid_request", "/inputs/1"),
        (
            "Add",
            ("extra_params",),
            {"_op_vectorcore_num": "many"},
            "invalid_request",
            "/extra_params/_op_vectorcore_num",
        ),
        ("Muls", ("attrs", 0, "value"), True, "invalid_request", "/attrs/0/value"),
        (
            "Addr",
            ("inputs", 3, "const_value"),
            [None],
            "invalid_request",
            "/inputs/3/const_value_null_desc",
        ),
        ("Addr", ("inputs", 3, "const_value"), [1e9], "invalid_request", "/inputs/3/const_value"),
    ],
)
def test_a_refusal_points_into_the_toolkits_lists(http, op, path, value, code, pointer):
    call = parent = toolkit_call(op, example(op))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    answer = http.post("/compat/do_op_tiling", json=call).json()
    assert (answer["code"], answer["errors"][0]["pointer"]) == (code, pointer)


@pytest.mark.parametrize(
    ("part", "cubes", "vectors", "block_dim"), [("910B1", "4", 8, 8), ("910A", "4", "0", 4)]
)
def test_core_limits(part, cubes, vectors, block_dim):
    call = toolkit_call("DiagFlat", example("DiagFlat", platform=part))
    call["extra_params"] = {"_op_aicore_num": cubes, "_op_vectorcore_num": vectors, "op_name": "n"}
    assert toolkit.do_op_tiling(call)["block_dim"] == block_dim


def test_a_null_output_is_absent():
    call = toolkit_call("FlashAttn", example("FlashAttn"))
    call["outputs"] = [call["inputs"][0], {"is_null_output": True, "format": "other"}]
    assert toolkit.do_op_tiling(call)["block_dim"] == 32


@pytest.fixture(params=["in process", "over HTTP"])
def either_way(request, monkeypatch, server):
    monkeypatch.setenv("ASCEND_TILING_PLATFORM", "Ascend910B1")
    if request.param == "over HTTP":
        monkeypatch.setenv("ASCEND_TILING_URL", server.url)


@pytest.mark.usefixtures("either_way")
def test_the_stand_in_answers_as_the_toolkit_does(caplog):
    timer, inputs = (
        [],
        [{"shape": [], "dtype": "half", "const_value": (x,)} for x in (0.0, math.inf)],
    )
    inputs.append({"shape": [], "dtype": "int32", "const_value": [9]})
    before = copy.deepcopy(inputs)
    run_info = compat.do_op_tiling(
        "LinSpace", {}, inputs, [{"shape": [9], "dtype": "half"}], None, timer
    )
    assert run_info.keys() == {
        *LAUNCH,
        "tiling_data",
        "tiling_cond",
        "aicpu_block_dim",
        "clear_atomic",
    }
    assert (run_info["tiling_key"], run_info["tiling_data"][4:8]) == (
        203,
        bytes.fromhex("00e07f47"),
    )
    assert [type(time) for time in timer] == [int] * 3
    assert inputs == before
    assert "LinSpace: value_changed" in caplog.text


@pytest.mark.usefixtures("either_way")
def test_a_refusal_is_a_runtime_error_holding_a_tuple_of_dicts():
    with pytest.raises(RuntimeError) as caught:
        compat.do_op_tiling("DiagFlat", {}, [{"shape": [-1], "dtype": "half"}], Y)
    (causes,) = caught.value.args
    assert type(causes) is tuple
    assert {(cause["type"], cause["errCode"]) for cause in causes} == {(1, "E90003")}
    assert causes[0]["detailed_cause"].startswith("/inputs/0/shape")


@pytest.fixture
def fake_toolkit(monkeypatch):
    """Both of the toolkit's compilers, each with its own chip, context and original function."""

    def add(name, **members):
        module = ModuleType(name)
        vars(module).update(members)
        monkeypatch.setitem(sys.modules, name, module)
        return module

    def compiler(package, caller, chip):
        state = SimpleNamespace(spec={"FULL_SOC_VERSION": chip}, additions={})
        context = SimpleNamespace(get_addition=state.additions.get, get_op_info=list)
        add(f"{package}.common.platform.platform_info", get_soc_spec=state.spec.get)
        add(f"{package}.common.context.op_context", get_context=lambda: context)
        state.caller = add(caller, do_op_tiling=lambda *arguments: ("original", arguments))
        return state

    return (
        compiler(
            "asc_op_compile_base",
            "asc_op_compile_base.asc_op_compiler.get_op_tiling",
            "Ascend910B3",
        ),
        compiler("tbe", "tbe.tikcpp.get_op_tiling", PART),
    )


@pytest.mark.usefixtures("either_way")
def test_once_installed_it_follows_the_toolkits_state_and_falls_back(fake_toolkit):
    def block_dim(state):
        return state.caller.do_op_tiling("DiagFlat", {}, X, Y, None, None, DIAGONAL)["block_dim"]

    new, old = fake_toolkit
    assert (
        compat.install(fallback=True)
        == compat.install(fallback=True)
        == [new.caller.__name__, old.caller.__name__]
    )
    assert (block_dim(new), block_dim(old)) == (40, 64)
    new.additions.update(_op_aicore_num="3", _op_vectorcore_num="6")
    old.spec["FULL_SOC_VERSION"] = "Ascend910B"
    assert (block_dim(new), block_dim(old)) == (6, 30)
    for op in ("MatMul", "IsInf"):
        assert new.caller.do_op_tiling(op, {}, X, Y, attrs=()) == (
            "original",
            (op, {}, X, Y, None, None, ()),
        )
    with pytest.raises(RuntimeError, match="no_kernel"):
        new.caller.do_op_tiling("Abs", {}, X, Y)
    compat.install(fallback=False)
    with pytest.raises(RuntimeError, match="unknown_op"):
        new.caller.do_op_tiling("MatMul", {}, X, Y)


def test_without_a_toolkit_it_says_what_is_missing():
    with pytest.raises(RuntimeError, match="cannot be imported"):
        compat.install()
    with pytest.raises(RuntimeError, match="ASCEND_TILING_PLATFORM"):
        compat.do_op_tiling("DiagFlat", {}, X, Y)


def test_the_file_works_alone_on_python_3_8(server, tmp_path):
    python = os.environ.get("PYTHON38") or lacking("Python 3.8 (named by PYTHON38)")
    shutil.copy(compat.__file__, tmp_path)
    script = (
        "import compat, json, sys\n"
        "x, y = ({'shape': shape, 'dtype': 'half'} for shape in ((100, 3), (300, 300)))\n"
        "info = compat.do_op_tiling('DiagFlat', {}, (x,), (y,))\n"
        "print(json.dumps([sys.version_info[:2], info['tiling_key'], len(info['tiling_data'])]))"
    )
    env = os.environ | {"ASCEND_TILING_URL": server.url, "ASCEND_TILING_PLATFORM": "910B1"}
    output = subprocess.check_output([python, "-E", "-S", "-c", script], cwd=tmp_path, env=env)
    assert json.loads(output) == [[3, 8], 103, 144]
