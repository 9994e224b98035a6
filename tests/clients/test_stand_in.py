"""The stand-in, driven by a mock toolkit."""

import copy
import json
import math
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections import Counter
from types import ModuleType, SimpleNamespace
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.clients.mock_server import Canned, mock_server
from tests.clients.toolkit_calls import LAUNCH, is_launched, toolkit_call
from tests.corpus import accepted, sample
from tests.support import PART, free_port, lacking
from tiling_client import compat
from tiling_core import toolkit
from tiling_core.flows import toolkit as flow

X = ({"shape": (100, 3), "dtype": "float16", "format": "ND", "range": object()},)
Y = ({"shape": (302, 302), "dtype": "float16", "format": "ND"},)
DIAGONAL = [{"name": "diagonal", "dtype": "int", "value": 2}]
THEIRS = {"tiling_key": -1, "tiling_data": b"the toolkit's own"}


@pytest.fixture(autouse=True)
def opp(monkeypatch, tmp_path):
    """The toolkit's folder of operators, empty; and a stand-in with no past."""
    monkeypatch.setenv("ASCEND_OPP_PATH", str(tmp_path))
    monkeypatch.delenv("ASCEND_CUSTOM_OPP_PATH", raising=False)
    monkeypatch.setattr(compat, "_calls", Counter())
    # On a busy machine, a healthy service must not pass for one that is down.
    monkeypatch.setattr(compat, "_WITH_FALLBACK", compat._Patience(60, ()))
    return tmp_path


class Compiler:
    """One of the toolkit's compilers, with its own chip, context and original function."""

    def __init__(self, monkeypatch, package, caller, chip):
        def add(name, **members):
            module = ModuleType(name)
            vars(module).update(members)
            monkeypatch.setitem(sys.modules, name, module)
            return module

        def original(*arguments, **more):
            self.calls.append((*arguments, *more))
            if isinstance(self.result, Exception):
                raise self.result
            return self.result

        self.chip, self.result, self.calls = chip, THEIRS, []
        self.additions, self.config, self.operators = {}, {}, []
        context = SimpleNamespace(get_addition=self.additions.get, get_op_info=self.operators.copy)
        add(f"{package}.common.platform.platform_info", get_soc_spec=lambda _: self.chip)
        add(f"{package}.common.context.op_context", get_context=lambda: context)
        add(f"{package}.common.buildcfg", get_current_build_config=self.config.get)
        self.caller = add(caller, do_op_tiling=original)

    def tile(self, op="DiagFlat", inputs=X, outputs=Y, attrs=DIAGONAL):
        return self.caller.do_op_tiling(op, {}, inputs, outputs, None, None, attrs)


@pytest.fixture
def compiler(monkeypatch):
    caller = "asc_op_compile_base.asc_op_compiler.get_op_tiling"
    mock = Compiler(monkeypatch, "asc_op_compile_base", caller, "Ascend910B3")
    compat.install()
    return mock


def counts():
    return {outcome: count for outcome, count in compat.stats().items() if count}


def check_falls_back(compiler, caplog, code, words, **call):
    """Twice with one line in the log; and without `fallback`, the same reason is raised."""
    assert [compiler.tile(**call), compiler.tile(**call)] == [THEIRS, THEIRS]
    (line,) = caplog.messages
    assert f"falls back to the toolkit ({code})" in line
    assert words in line
    assert counts() == {"fell_back": 2}
    compat.install(fallback=False)
    with pytest.raises(RuntimeError) as caught:
        compiler.tile(**call)
    assert {cause["code"] for cause in caught.value.args[0]} == {code}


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


@pytest.mark.usefixtures("either_way")
def test_once_installed_it_follows_each_compilers_state(compiler, monkeypatch):
    older = Compiler(monkeypatch, "tbe", "tbe.tikcpp.get_op_tiling", PART)
    names = [compiler.caller.__name__, older.caller.__name__]
    assert compat.install(fallback=True) == compat.install(fallback=True) == names
    assert (compiler.tile()["block_dim"], older.tile()["block_dim"]) == (40, 64)
    compiler.additions.update(_op_aicore_num="3", _op_vectorcore_num="6")
    older.chip = "Ascend910B"
    assert (compiler.tile()["block_dim"], older.tile()["block_dim"]) == (6, 30)
    compiler.operators.append(SimpleNamespace(extra_params={"_op_vectorcore_num": "0"}))
    assert compiler.tile()["block_dim"] == 40
    assert compat.stats() == {"served": 5, "fell_back": 0, "verified": 0, "differed": 0}


def test_vectors_of_every_operator_pass_through_it_unchanged(compiler, monkeypatch):
    asked, answer = [], toolkit.do_op_tiling
    monkeypatch.setattr(toolkit, "do_op_tiling", lambda body: asked.append(body) or answer(body))
    compat.install(fallback=False)
    for case in accepted(sample(6)):
        request = case["request"]
        if is_launched(case["op"]) and isinstance(request["platform"], str):
            call, switch = toolkit_call(case["op"], request), request.get("deterministic")
            compiler.chip, compiler.config["enable_deterministic_mode"] = call["platform"], switch
            run_info = compiler.tile(case["op"], call["inputs"], call["outputs"], call["attrs"])
            assert run_info["tiling_data"].hex() == answer(call)["tiling_data"], case["id"]
            assert asked[-1]["extra_params"] == ({"deterministic": True} if switch else {})


def test_the_operators_own_switch_and_private_attributes_reach_the_tiler(compiler, monkeypatch):
    expected, asked, run = compiler.tile(), [], flow.run
    monkeypatch.setattr(flow, "run", lambda op, request: asked.append(request) or run(op, request))
    compiler.config["enable_deterministic_mode"] = True
    compiler.tile()
    own = SimpleNamespace(extra_params={"deterministic": 0}, private_attrs=DIAGONAL)
    compiler.operators.append(own)
    assert compiler.tile(attrs=None) == expected
    assert [bool(request["deterministic"]) for request in asked] == [True, False]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        ({"op": "MatMulV2"}, "unknown_op", "MatMulV2"),
        ({"op": "DIAGFLAT"}, "unknown_op", "is not DiagFlat"),
        ({"op": "Abs"}, "no_kernel", "Abs"),
        ({"inputs": [X[0] | {"is_view": True}]}, "not_covered", "is_view"),
        ({"inputs": [X[0] | {"shape": [-1]}]}, "invalid_request", "/inputs/0/shape"),
        ({"attrs": 7}, "invalid_request", "/attrs"),
    ],
)
def test_every_refusal_goes_to_the_toolkit(compiler, caplog, call, code, words):
    check_falls_back(compiler, caplog, code, words, **call)


@pytest.mark.parametrize("chip", ["Ascend999", None])
def test_an_unknown_chip_goes_to_the_toolkit(compiler, caplog, chip):
    compiler.chip = chip
    check_falls_back(compiler, caplog, "unknown_platform", "every operator")


def test_a_defect_of_ours_goes_to_the_toolkit(compiler, caplog, monkeypatch):
    monkeypatch.setattr(toolkit, "do_op_tiling", lambda _: 1 / 0)
    check_falls_back(compiler, caplog, "internal_error", "ZeroDivisionError")


def test_a_tuned_tiling_is_left_to_the_toolkit(compiler, caplog, monkeypatch):
    monkeypatch.setitem(globals(), "_RT_BANK_CACHE", {"baseM": 128})
    check_falls_back(compiler, caplog, "not_covered", "tuned")


def test_the_toolkit_gets_its_own_arguments_and_raises_its_own_error(compiler):
    timer = []
    assert compiler.caller.do_op_tiling("Nope", {}, X, Y, timer=timer) is THEIRS
    assert compiler.caller.do_op_tiling("DiagFlat", {}, X, Y, newer=1) is THEIRS
    assert compiler.calls == [("Nope", {}, X, Y, None, [], None), ("DiagFlat", {}, X, Y, "newer")]
    compiler.result = KeyError("its own")
    with pytest.raises(KeyError) as caught:
        compiler.tile("Nope")
    assert caught.value.__context__ is None


def problem(status, code):
    errors = [{"pointer": "", "message": f"it is {code}"}]
    return Canned(status, json.dumps({"code": code, "errors": errors}).encode())


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        (None, "unreachable", "closed connection"),
        (Canned(), "unreachable", "is not ascend-tiling"),
        (Canned(body=b'{"tiling_data": "zz", "warnings": []}'), "unreachable", "is not"),
        (Canned(502), "unreachable", "status 502"),
        (Canned(403, b'{"code": 1, "errors": [2]}'), "unreachable", "status 403"),
        (problem(503, "busy"), "busy", "it is busy"),
        (problem(401, "unauthorized"), "unauthorized", "it is unauthorized"),
    ],
)
def test_a_service_that_fails_is_asked_once(compiler, caplog, monkeypatch, answer, code, words):
    monkeypatch.setattr(compat, "_WITHOUT_FALLBACK", compat._Patience(60, (0,)))
    with mock_server(lambda _: answer) as (url, seen):
        monkeypatch.setenv("ASCEND_TILING_URL", url)
        check_falls_back(compiler, caplog, code, words)
    retried = answer is None or answer.status > 500
    assert len(seen) == (3 if retried else 2)


def test_a_service_that_is_stopped_or_silent_is_given_up_on(compiler, caplog, monkeypatch):
    monkeypatch.setattr(compat, "_WITH_FALLBACK", compat._Patience(0.05, ()))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            compat.install()
            monkeypatch.setenv("ASCEND_TILING_URL", f"http://127.0.0.1:{port}")
            assert [compiler.tile(), compiler.tile()] == [THEIRS, THEIRS]
    assert ["(unreachable)" in line for line in caplog.messages] == [True, True]


def passed_on(server, request, body=None):
    try:
        with urlopen(server.url + request.path, body or request.body or None) as response:
            return Canned(body=response.read())
    except HTTPError as error:
        with error:
            return Canned(error.code, error.read())


def test_a_service_is_tried_again_later(compiler, caplog, monkeypatch, server):
    clock = SimpleNamespace(now=0, is_up=False, perf_counter=lambda: 0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(compat, "time", clock)
    with mock_server(lambda asked: passed_on(server, asked) if clock.is_up else None) as (
        url,
        seen,
    ):
        monkeypatch.setenv("ASCEND_TILING_URL", url)
        served = []
        for moment in ((0, False), (31, False), (40, True), (62, True), (63, False)):
            clock.now, clock.is_up = moment
            served.append(compiler.tile() is not THEIRS)
    assert (served, len(seen), len(caplog.messages)) == ([False] * 3 + [True, False], 4, 2)


def test_a_token_stays_out_of_the_log(compiler, caplog, monkeypatch, server):
    monkeypatch.setenv("ASCEND_TILING_URL", server.url)
    monkeypatch.setenv("ASCEND_TILING_TOKEN", "sesame\nopen")
    assert compiler.tile() is THEIRS
    assert "ValueError" in caplog.text
    assert "sesame" not in caplog.text


def test_a_proxy_variable_does_not_capture_this_machine(compiler, monkeypatch, server):
    monkeypatch.setenv("ASCEND_TILING_URL", server.url)
    with mock_server(lambda _: Canned()) as (proxy, seen):
        monkeypatch.setenv("http_proxy", proxy)
        assert compiler.tile()["block_dim"] == 40
        monkeypatch.setenv("ASCEND_TILING_URL", "http://tiling.invalid")
        assert compiler.tile() is THEIRS
    assert [request.path for request in seen] == ["http://tiling.invalid/compat/do_op_tiling"]


def test_an_older_service_is_asked_only_what_it_gets_right(compiler, monkeypatch, server):
    def older(request):
        if b"cann_version" in request.body:
            errors = [{"pointer": "/cann_version", "message": "is not a field"}]
            return Canned(422, json.dumps({"code": "invalid_request", "errors": errors}).encode())
        return passed_on(server, request, request.body.replace(b"DIAGFLAT", b"DiagFlat"))

    with mock_server(older) as (url, _):
        monkeypatch.setenv("ASCEND_TILING_URL", url)
        assert compiler.tile()["block_dim"] == 40
        assert compiler.tile("DIAGFLAT") is THEIRS
        for more in ({"const_value": [2049]}, {"ori_shape": [300]}, {"is_view": True}):
            assert compiler.tile(inputs=[X[0] | more]) is THEIRS
        compat.install(verify=True)
        assert compiler.tile() is THEIRS
    assert counts() == {"served": 1, "fell_back": 5}


@pytest.mark.parametrize("release", ["8.3.RC1", "9.1.0-beta.1", "9.1.1"])
def test_another_release_goes_to_the_toolkit(compiler, caplog, opp, release):
    (opp / "version.info").write_text(f"required_version=9.1.0\nVersion={release}\n")
    check_falls_back(compiler, caplog, "other_release", release)


@pytest.mark.parametrize("text", ["Version=9.1.0\r\nversion_dir=cann", 'Version="9.1"', "other=1"])
def test_our_release_or_an_unknown_one_is_served(compiler, opp, text):
    (opp / "version.info").write_text(text)
    assert compiler.tile()["block_dim"] == 40


def vendor_package(folder, listing, library="liboptiling.so"):
    files = {f"op_tiling/{library}": "", "config/ascend910b/aic-ascend910b-ops-info.json": listing}
    for name, text in files.items():
        if text is not None:
            path = folder / "op_impl/ai_core/tbe" / name
            path.parent.mkdir(parents=True)
            path.write_text(text)
    return str(folder)


@pytest.mark.parametrize("named_by", ["context", "variable", "config.ini"])
@pytest.mark.parametrize("listing", ['{"DiagFlat": {}}', "{", "[]", None])
def test_what_a_vendor_could_own_goes_to_the_toolkit(
    compiler, caplog, monkeypatch, opp, named_by, listing
):
    folder = vendor_package(opp / "vendors/vllm", listing)
    if named_by == "context":
        compiler.additions["custom_opp_path"] = folder
    elif named_by == "variable":
        monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"{opp / 'none'}: {folder}:")
    else:
        (opp / "vendors/config.ini").write_text("load_priority=first, vllm\n")
    check_falls_back(compiler, caplog, "vendor_package", folder)


def test_what_no_vendor_owns_is_served(compiler, monkeypatch, opp):
    others = vendor_package(opp / "others", '{"FlashAttn": {}, "DIAGFLAT": {}}')
    no_tilers = vendor_package(opp / "no_tilers", '{"DiagFlat": {}}', "readme")
    owner = vendor_package(opp / "owner", '{"DiagFlat": {}}', "lib/linux/x86_64/libcust.so")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", owner)
    assert compiler.tile() is THEIRS
    compiler.additions["custom_opp_path"] = f"{others}:{no_tilers}"
    assert compiler.tile()["block_dim"] == 40


@pytest.mark.usefixtures("either_way")
def test_verify_names_what_differs_with_all_that_a_report_needs(compiler, caplog, opp):
    (opp / "version.info").write_text("Version=9.1.0")
    ours = compiler.result = compiler.tile()
    compat.install(verify=True)
    assert (compiler.tile() is ours, caplog.messages) == (True, [])
    data = struct.pack("<q", 7) + ours["tiling_data"][8:]
    compiler.result = ours | {"block_dim": 8, "tiling_data": data + b"\0"}
    assert compiler.tile() is compiler.result
    finding, _, request = caplog.messages[0].partition(". The request: ")
    assert finding == (
        "DiagFlat differs from the toolkit (release 9.1.0): "
        "block_dim is 8 in the toolkit and 40 here; "
        "the size of tiling_data is 145 in the toolkit and 144 here; "
        "xWidth is 7 in the toolkit and 0 here"
    )
    assert toolkit.do_op_tiling(json.loads(request))["tiling_data"] == ours["tiling_data"].hex()
    assert counts() == {"served": 1, "verified": 1, "differed": 1}


def test_bytes_that_cann_leaves_unwritten_are_no_difference(compiler):
    compat.install(verify=True)
    cases = [
        case
        for case in accepted(sample(4))
        if case["expect"].get("unset") and isinstance(case["request"]["platform"], str)
        if is_launched(case["op"])
    ]
    for case in cases:
        call = toolkit_call(case["op"], case["request"])
        answer = toolkit.do_op_tiling(call)
        data = bytearray.fromhex(answer["tiling_data"])
        for start, end in case["expect"]["unset"]:
            data[start:end] = b"\xa5" * (end - start)
        compiler.chip, compiler.result = call["platform"], answer | {"tiling_data": bytes(data)}
        compiler.config["enable_deterministic_mode"] = case["request"].get("deterministic")
        compiler.tile(case["op"], call["inputs"], call["outputs"], call["attrs"])
    assert counts() == {"verified": len(cases)}


def test_verify_leaves_the_last_word_to_the_toolkit(compiler, caplog):
    compat.install(verify=True)
    assert compiler.tile("Abs") is THEIRS
    compiler.result = "not a tiling"
    assert compiler.tile() == "not a tiling"
    compiler.result = RuntimeError("no such shape")
    with pytest.raises(RuntimeError, match="no such shape"):
        compiler.tile()
    assert "the toolkit refuses it: RuntimeError('no such shape')" in caplog.messages[-1]
    assert counts() == {"fell_back": 1, "differed": 2}


def test_without_a_toolkit_it_says_what_is_missing():
    with pytest.raises(RuntimeError, match="cannot be imported"):
        compat.install()
    with pytest.raises(RuntimeError, match="ASCEND_TILING_PLATFORM"):
        compat.do_op_tiling("DiagFlat", {}, X, Y)


ON_A_TOOLKIT_HOST = """
import compat, json, sys, types
x, y = ({"shape": shape, "dtype": "half"} for shape in ((100, 3), (300, 300)))
info = compat.do_op_tiling("DiagFlat", {}, (x,), (y,))
caller = sys.modules["tbe.tikcpp.get_op_tiling"] = types.ModuleType("get_op_tiling")
caller.do_op_tiling = lambda *arguments: info
compat.install(verify=True)
for op, part in (("DiagFlat", y), ("DiagFlat", dict(y, shape=(-1,))), ("FlashAttn", y)):
    caller.do_op_tiling(op, {}, (x,), (part,))
print(json.dumps([sys.version_info[:2], info["tiling_key"], compat.stats()]))
"""


def test_the_file_works_alone_on_python_3_8(server, tmp_path):
    python = os.environ.get("PYTHON38") or lacking("Python 3.8 (named by PYTHON38)")
    shutil.copy(compat.__file__, tmp_path)
    env = os.environ | {
        "ASCEND_TILING_URL": server.url,
        "ASCEND_TILING_PLATFORM": "910B1",
        "ASCEND_CUSTOM_OPP_PATH": vendor_package(tmp_path / "vllm", '{"FlashAttn": {}}'),
    }
    command = [python, "-E", "-S", "-c", ON_A_TOOLKIT_HOST]
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    stats = {"served": 1, "fell_back": 2, "verified": 1, "differed": 0}
    assert json.loads(result.stdout) == [[3, 8], 103, stats]
    assert "FlashAttn falls back to the toolkit (vendor_package)" in result.stderr
