"""Fault logs, read whole by `diagnose` and for one operator by `decode`."""

import base64
import json
import struct
import textwrap
from itertools import chain, zip_longest

import pytest

from tests.corpus import accepted, holds, sample
from tests.fault_logs import (
    CASES,
    LOGS,
    OFFSET,
    fault_lines,
    fault_log,
    kernel_of,
    prefix,
    sample_log,
)
from tests.support import PART, example, tensor, tiling_of
from tiling_core import TilingError, decode, diagnose, tile
from tiling_core.inspect.logs import faults
from tiling_core.inspect.logs.kernels import read_kernel_name
from tiling_core.model.catalog import fold_name
from tiling_core.request.registry import operator_files

RIGHT = {case["log"].removesuffix(".log"): case.get("right") for case in CASES}
ADD, ADD_LOG = RIGHT["key-in-kernel-name"], sample_log("key-in-kernel-name")
SUM, SUM_LOG = RIGHT["printed-key-zero"], sample_log("printed-key-zero")
HEADER = "struct MineTilingData { uint32_t length, usedCoreNum; };"
WORKER = "(Worker_TP{0} pid=70{0}) ERROR 02-03 10:11:13 [worker.py:100] "


def only_fault(log, *arguments, **options):
    (fault,) = diagnose(log, *arguments, **options)["faults"]
    return fault


def refusal(call, *arguments, **options):
    with pytest.raises(TilingError) as caught:
        call(*arguments, **options)
    return caught.value


def suspects(fault):
    return " ".join(note for note in fault["notes"] if note.startswith("Suspect"))


def interleaved(*logs):
    return "\n".join(filter(None, chain(*zip_longest(*logs))))


def without(log, words):
    return "\n".join(line for line in log.splitlines() if words not in line)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["log"])
def test_the_recorded_cases(case):
    log = (LOGS / case["log"]).read_text()
    fields = {name: case[name] for name in ("request", "tiling_key") if name in case}
    if "refused" in case:
        assert refusal(decode, case["op"], log, **fields).errors[0]["pointer"] == "/tiling_data"
        return
    assert holds(decode(case["op"], log, **fields), case["right"])
    if "key_fields" in case["right"]:
        assert holds(only_fault(log), case["right"])


def test_a_vector_of_every_operator_is_diagnosed_to_its_members():
    seen = set()
    for case in accepted(sample()):
        op, request = case["op"], case["request"]
        if fold_name(op) not in operator_files():
            continue
        result, expect = tile(op, **request), case["expect"]
        data = base64.b64decode(expect["tiling_data"])
        log = fault_log(kernel_of(op, expect["tiling_key"]), data, expect["block_dim"] or 1)
        fault = only_fault(log, request["platform"])
        got = [fault[name] for name in ("op", "tiling_key", "struct", "decoded")]
        assert got == [op, expect["tiling_key"], result.struct, result.decoded], case["id"]
        assert (fault["key_fields"] or {}) == result.key_fields, case["id"]
        assert result.warnings or "share" not in suspects(fault), case["id"]
        if expect["block_dim"]:
            assert decode(op, log, request=request)["differences"] == [], case["id"]
        seen.add(fold_name(op))
    assert seen == operator_files().keys()


@pytest.mark.parametrize(
    ("name", "op", "key"),
    [
        ("AddRmsNorm_0123abcd_high_performance_30_mix_aic", "AddRmsNorm", 30),
        ("Mine_float16_0", "Mine", 0),
        ("Add_FLOAT16_high_performance", "Add", None),
        ("add_17_0__kernel0", "Add", None),
        ("te_reduce_sum_5f1c_2__kernel0", "ReduceSum", None),
        ("add_custom_1", "add_custom", 1),
        (f"Add_{2**64}", "Add", None),
        ("_Z10add_customPhS_S_", None, None),
        ("Z10add_customPhS_S_", None, None),
        ("", None, None),
    ],
)
def test_kernel_names(name, op, key):
    assert read_kernel_name(name)[1:3] == (op, key)


def hard_wrapped(width):
    return lambda log: "\n".join(
        line[at : at + width] for line in log.splitlines() for at in range(0, len(line), width)
    )


PASTES = {
    "CRLF": lambda log: log.replace("\n", "\r\n"),
    "CR": lambda log: log.replace("\n", "\r"),
    "no-break spaces": lambda log: log.replace(" ", "\xa0"),
    "quoted": json.dumps,
    "quoted twice": lambda log: json.dumps(json.dumps(log)),
    "one line": lambda log: log.replace("\n", " "),
    "grep": lambda log: textwrap.indent(log, "plog/plog-7001_20260203.log:12:"),
    "coloured worker": lambda log: textwrap.indent(log, "\x1b[1;36m(Worker pid=7001)\x1b[0;0m "),
    "wrapped in a worker": lambda log: textwrap.indent(hard_wrapped(150)(log), WORKER.format(1)),
    "word-wrapped": lambda log: "\n".join(textwrap.fill(line, 72) for line in log.splitlines()),
    **{f"cut every {width}": hard_wrapped(width) for width in (80, 97, 100, 110, 120, 132)},
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("name", ["printed-key-zero", "cut-bytes-line"])
def test_a_log_is_read_however_it_was_pasted(name, paste):
    fault = only_fault(PASTES[paste](sample_log(name)))
    assert holds(fault, RIGHT[name])
    assert not suspects(fault)


@pytest.mark.parametrize("other", [prefix(7002), prefix(7001, 7009)], ids=["process", "thread"])
def test_faults_whose_lines_interleave_are_told_apart(other):
    second = [other + line.partition("]7001 ")[2] for line in SUM_LOG.splitlines()]
    log = interleaved(ADD_LOG.splitlines() * 2, second * 2, ["[INFO] GE(1,x): blockDim=3"] * 30)
    found = diagnose(log)["faults"]
    assert holds(found, [ADD, SUM, SUM, ADD])
    assert [fault["line"] for fault in found] == [4, 5, 29, 31]
    assert holds(decode("ReduceSum", log), SUM)
    assert holds(diagnose(log.replace("\n", " "))["faults"], [ADD, SUM, SUM, ADD])


def test_workers_wrapped_lines_interleave_too():
    logs = [
        [WORKER.format(n) + line.rpartition("]7001 ")[2] for line in log.splitlines()]
        for n, log in enumerate([sample_log("wrapped-args"), ADD_LOG])
    ]
    assert holds(diagnose(interleaved(*logs))["faults"], [SUM, ADD])


def test_an_older_log_names_each_kernel_before_its_args():
    older = sample_log("older-chip-kernel")
    found = diagnose(older + older.replace("RealDiv", "Mul").replace("0x1, 0,", "0x2, 0,"))[
        "faults"
    ]
    assert [(fault["line"], fault["op"], fault["decoded"]) for fault in found] == [
        (1, "RealDiv", None),
        (3, "Mul", None),
    ]
    assert all("another chip" in fault["notes"][0] for fault in found)


def test_a_kernel_without_args_does_not_take_those_of_the_next_fault():
    lone = SUM_LOG.splitlines()[-1]
    first, second = diagnose(f"{lone}\n{without(ADD_LOG, 'para base')}")["faults"]
    assert (first["op"], first["decoded"]) == ("ReduceSum", None)
    assert holds(second, ADD)


def test_the_consoles_echo_is_no_second_fault():
    assert holds(only_fault(SUM_LOG + sample_log("console-only") * 2), SUM)


def test_an_error_alone_is_still_a_fault_and_other_text_is_none():
    error = ADD_LOG.splitlines()[0]
    assert only_fault(f"{error}\n{error}")["kernel_name"] is None
    assert diagnose("") == diagnose("args(x) blockDim=3\n") == {"faults": []}


@pytest.mark.parametrize(
    ("log", "platform", "words"),
    [
        (sample_log("console-only"), None, "plog"),
        (sample_log("escaped-dfx-message"), None, "fault kernel_name="),
        (without(ADD_LOG, "args(20 to"), None, "every args line"),
        (without(ADD_LOG, "args(80 to"), None, "every args line"),
        (ADD_LOG, "Ascend910B1", "Ascend910B1"),
        (ADD_LOG.replace("Add_FLOAT16_high_performance_3", "add_17_0__kernel0"), None, "one shape"),
        (ADD_LOG.replace("Add_", "Conv2D_"), None, '"header"'),
        (ADD_LOG.replace("Add_", "_Z3add"), None, "This kernel is not covered"),
    ],
    ids=["console", "nameless", "gap", "tail", "chip", "static", "uncovered", "mangled"],
)
def test_what_cannot_be_known_is_null_with_a_note(log, platform, words):
    fault = only_fault(log, platform)
    assert fault["decoded"] is None
    assert words in " ".join(fault["notes"])


def test_a_cut_line_alone_does_not_pass_for_a_smaller_struct():
    (line,) = (each for each in sample_log("cut-bytes-line").splitlines() if "tiling_data" in each)
    for text in (line, f"{line}0x", line.partition("[AIC_INFO] ")[2]):
        assert "lost the rest" in str(refusal(decode, "Add", text))


@pytest.mark.parametrize("lines", range(2, 6))
def test_args_that_stop_after_a_full_line_do_not_pass_for_a_smaller_struct(lines):
    assert "lost the rest" in str(refusal(decode, "Add", "\n".join(ADD_LOG.splitlines()[:lines])))


def test_a_whole_line_is_read_where_the_args_do_not_hold_the_data():
    result = tile("Abs", **example("Abs"))
    printed = "".join(f"{byte:#04x} " for byte in result.tiling_data)
    facts = ["dev_func:Abs_1b59", f"tiling_key:{result.tiling_key}", f"tiling_data:{printed}"]
    facts.append("args before execute(0 to 1): 0x120004400000 0x120004600000 ")
    log = "\n".join(f"{prefix()}[AIC_INFO] {fact}" for fact in facts)
    assert only_fault(log)["decoded"] == decode("Abs", log)["decoded"] == result.decoded


def test_the_log_outranks_what_was_copied_from_it():
    answer = decode("ReduceSum", SUM_LOG, tiling_key=0, block_dim=1, platform=PART)
    assert [note.partition(",")[0] for note in answer["notes"]] == [
        "tiling_key is given as 0",
        "block_dim is given as 1",
    ]
    assert "real key is 6167" in answer["notes"][0]


def test_a_function_that_was_launched_directly_is_not_decoded_as_an_operator():
    log = ADD_LOG.replace("Add_FLOAT16_high_performance_3", "_Z3addPhS_S_")
    assert 'in the function "_Z3addPhS_S_", not in Add' in str(refusal(decode, "Add", log))


def test_decode_refuses_two_launches_and_another_process_s_arguments():
    assert "one launch" in str(refusal(decode, "Add", ADD_LOG + sample_log("log-disagrees")))
    nameless = without(SUM_LOG, "kernel_name").replace("7001", "7002")
    assert "one launch" in str(refusal(decode, "ReduceSum", sample_log("console-only") + nameless))


def spoiled(op, request, block_dim=None, **members):
    tiling = tiling_of(op, request)
    data, launch = bytearray(tiling.data), tiling.launch
    for leaf in launch.struct.leaves():
        if (change := members.get(leaf.path.rpartition(".")[2])) is not None:
            value = leaf.type.read(data, leaf.offset) + change
            struct.pack_into(f"<{leaf.type.code}", data, leaf.offset, value)
    block_dim = launch.block_dim if block_dim is None else block_dim
    log = fault_log(kernel_of(op, launch.key[0]), bytes(data), block_dim)
    return suspects(only_fault(log, request["platform"]))


@pytest.mark.parametrize(
    ("op", "changes", "words"),
    [
        ("Add", {"block_dim": 0}, "block dim is 0"),
        ("Add", {"block_dim": 500}, "block dim is 500, but Ascend950"),
        ("Add", {"block_dim": 2}, "but block dim is 2"),
        ("Add", {"blockTail": 1}, "the shares overrun: (blockNum - 1) * blockFormer + blockTail"),
        ("Add", {"ubTail": -1}, "fall short"),
        ("Add", {"ubSplitAxis": 9}, "no axis"),
        ("Add", {"elemNum": -(10**6)}, "overruns its buffer"),
        ("Abs", {"ubTailOfTailBlock": 1}, "the shares overrun"),
        ("DiagFlat", {"lastCoreHandleNum": 1}, "is 301, but inputNum is 300"),
        ("DiagFlat", {"tilingKey": 1}, "tilingKey is 104, but the kernel's key is 103"),
        ("ReduceSum", {"block_dim": 1}, "but block dim is 1"),
        ("ReduceSum", {"factorRTotalCnt": 1000}, "fall short"),
    ],
)
def test_what_is_suspect_is_pointed_out(op, changes, words):
    assert spoiled(op, example(op)) == ""
    assert words in spoiled(op, example(op), **changes)


def test_one_axis_is_checked_against_its_length():
    request = example("Addcmul", inputs=None) | {"inputs": {}}
    request["inputs"] = {name: tensor("float", 10**6) for name in example("Addcmul")["inputs"]}
    request["inputs"]["value"] = tensor("float", 1)
    assert spoiled("Addcmul", request) == ""
    assert "Suspect" in spoiled("Addcmul", request, blockNum=1)


def test_args_that_changed_and_data_never_written_are_suspect():
    log = sample_log("cut-bytes-line").replace(
        "after execute(20 to 39): 0", "after execute(20 to 39): 0x9"
    )
    assert "word 20 of the args changed" in suspects(only_fault(log))
    assert "every member is 0" in suspects(only_fault(fault_log("Mine_0", bytes(8)), header=HEADER))


def test_a_header_is_for_its_namesake_or_else_for_operators_that_are_not_covered():
    data = struct.pack("<2I", 300, 9)
    log = ADD_LOG + fault_log("Mine_1b59_0", data) + fault_log("Other_1b59_2", data)
    add, mine, other = diagnose(log, header=HEADER)["faults"]
    assert holds(add, ADD)
    assert (mine["offset"], mine["decoded"]) == (OFFSET, {"length": 300, "usedCoreNum": 9})
    assert "usedCoreNum is 9, but block dim is 8" in suspects(mine)
    assert holds(other, {"op": "Other", "tiling_key": 2, "block_dim": 8, "decoded": None})
    found = diagnose(log, header=HEADER.replace("Mine", "Any"))["faults"]
    assert [fault["struct"] for fault in found] == [ADD["struct"], *["AnyTilingData"] * 2]


def test_members_that_look_like_a_pointer_do_not_move_the_struct():
    header = "struct Mine { int16_t narrow[4]; int64_t wide; };"
    data = struct.pack("<4hq", 0, 1, 2, 2, 576)
    whole, longer = (without(fault_log("Mine_0", each), "para base") for each in (data, data * 2))
    assert only_fault(whole, header=header)["decoded"] == {"narrow": [0, 1, 2, 2], "wide": 576}
    assert only_fault(longer, header=header)["decoded"] is None


def test_the_values_that_a_header_makes_of_a_log_are_limited():
    log, header = fault_log("Mine_0", bytes(8)) * 11, "struct Mine { char all[1000000]; };"
    assert "11 faults with a Mine each" in str(refusal(diagnose, log, header=header))


def test_the_faults_of_a_log_are_limited(monkeypatch):
    monkeypatch.setattr(faults, "MAX_FAULTS", 2)
    log = "\n".join(fault_lines("Mine_0", bytes(8)) * 3)
    assert "/log: the log has more than 2 faults" in str(refusal(diagnose, log))
