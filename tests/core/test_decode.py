"""Dumps as CANN's loggers print them, and keys."""

import base64
import struct

import pytest

from tests.support import example, tensor, tiling_of
from tiling_core import TilingError
from tiling_core.inspect.decode import decode_dump
from tiling_core.request.registry import find_operator

STAMP = "2026-03-14-09:26:53.589.793"
OP_LOG = f"[INFO] OP(4121,python3):{STAMP} [rts_arg.cpp:310][NNOP][4121] OpName:[aclnnAdd_1] "
RUNTIME_LOG = (
    f"[ERROR] RUNTIME(4121,python3):{STAMP} [davinci_kernel_task.cc:1501]4121 GetArgsInfo:"
)
POINTERS = struct.pack("<4Q", 0x12C0C0013000, 0, 0x12C0C0027000, 0x12C100011020)


def words(data, code):
    return [word for (word,) in struct.iter_unpack(f"<{code}", data)]


def aclnn_log(data, width=700):
    text = f"Aligned TilingData Size: {len(data)}, data(uint32_t): "
    text += "".join(f"{word} " for word in words(data, "I"))
    pieces = (text[at : at + width] for at in range(0, len(text), width))
    return [f"{OP_LOG}PrintTilingData[{n}]: {piece}" for n, piece in enumerate(pieces)]


def args_log(block, form="args({} to {}) after execute:{}.", comma=", "):
    items = [hex(word) if word else "0" for word in words(block, "Q")]
    rows = ((at, items[at : at + 20]) for at in range(0, len(items), 20))
    return [
        f"{RUNTIME_LOG}[AIC_INFO] " + form.format(at, at + len(row) - 1, comma.join(row))
        for at, row in rows
    ]


def launch_log(data):
    head = "AdumpAddExceptionOperatorInfo block_dim: 48, dev_func: f, magic: m, tiling key: 3"
    return f"{OP_LOG}{head}, tiling data: {''.join(f'{b:#04x} ' for b in data)}\n{OP_LOG}done 7"


FORMS = {
    "base64": lambda data: base64.b64encode(data).decode(),
    "wrapped base64": lambda data: base64.encodebytes(data).decode(),
    "hex": lambda data: data.hex(),
    "hex with 0x": lambda data: f"0x{data.hex()}",
    "printed dict": lambda data: str({"tiling_key": 3, "tiling_data": data.hex(), "block_dim": 1}),
    "spaced hex": lambda data: data.hex(" ").upper(),
    "launch log": launch_log,
    "bare bytes": lambda data: " ".join(f"{b:#04x}" for b in data),
    "aclnn log": lambda data: "\r\n".join(aclnn_log(data)),
    "analyser": lambda data: (
        f"tiling data in int32: {words(data, 'i')}\ntiling data in int64: {words(data, 'q')}"
    ),
    "int32 list as text": lambda data: str(words(data, "i")),
    "unit test": lambda data: "".join(f"{word} " for word in words(data, "q")),
    "stamped words": lambda data: f"2026-03-14 09:26:53,589 [INFO][77] {words(data, 'q')}",
    "list of bytes": list,
    "list of int64": lambda data: words(data, "q"),
    "runtime args": lambda data: "\n".join(
        [*args_log(POINTERS + data), f"{RUNTIME_LOG}tilingKey = 3"]
    ),
    "dump args": lambda data: "\n".join(
        args_log(POINTERS + data, "args after execute({} to {}): {} ", " ")
    ),
}


def decode(op, **body):
    return decode_dump(find_operator(op), body)


def refused(op, **body):
    with pytest.raises(TilingError) as caught:
        decode(op, **body)
    return caught.value


def data_of(op, index=0, **changes):
    return tiling_of(op, example(op, index, **changes)).data


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("op", ["DiagFlat", "LinSpace", "Add", "FlashAttn", "Sqrt", "ReduceSum"])
def test_every_form_is_read_without_being_named(op, form):
    tiling = tiling_of(op, example(op))
    answer = decode(op, tiling_data=FORMS[form](tiling.data), tiling_key=tiling.launch.key[0])
    assert (answer["decoded"], answer["trailing_bytes"]) == (
        tiling.launch.struct.decode(tiling.data),
        0,
    )


@pytest.mark.parametrize("shift", range(11))
def test_pieces_join_wherever_the_cut_falls_even_with_line_ends_trimmed(shift):
    data = (
        struct.pack("<I", 10**shift % 2**32) + data_of("DiagFlat")[4:] + b"\xa5\x5a\x11\xee" * 300
    )
    text = "\n".join(line.rstrip() for line in aclnn_log(data))
    answer = decode("DiagFlat", tiling_data=text)
    assert (answer["decoded"]["inputNum"], answer["trailing_bytes"]) == (300, 1200)


def test_a_number_cut_across_two_pieces_is_whole_again():
    whole = aclnn_log(data_of("DiagFlat"))[0].partition("[0]: ")[2]
    lines = aclnn_log(data_of("DiagFlat"), width=whole.index("16778752") + 4)
    assert lines[0].endswith(" 1677")
    assert decode("DiagFlat", tiling_data="\n".join(lines))["decoded"]["workspaceSize"] == 16778752


@pytest.mark.parametrize(
    ("piece", "words_"), [(0, "[0] is missing"), (3, "[3] is missing"), (-1, "the log says 7056")]
)
def test_a_missing_piece_is_refused(piece, words_):
    lines = aclnn_log(data_of("FlashAttn"))
    del lines[piece]
    assert words_ in str(refused("FlashAttn", tiling_data="\n".join(lines)))


def test_a_missing_args_line_and_two_launches_are_refused():
    lines = args_log(POINTERS + data_of("Add"))
    assert "every args line" in str(refused("Add", tiling_data="\n".join(lines[:1] + lines[2:])))
    two = launch_log(data_of("DiagFlat")) + "\n" + launch_log(data_of("DiagFlat", 1))
    assert "one launch" in str(refused("DiagFlat", tiling_data=two))


def test_null_pointers_and_zero_members_are_told_apart_only_by_evidence():
    text = "\n".join(args_log(POINTERS + bytes(8) + data_of("DiagFlat") + bytes(8)))
    (error,) = refused("DiagFlat", tiling_data=text).errors
    assert (error["pointer"], error["allowed"]) == ("/offset", [32, 40, 48])
    assert decode("DiagFlat", tiling_data=text, offset=40)["decoded"]["inputNum"] == 300
    answer = decode(
        "DiagFlat", tiling_data=text, request=example("DiagFlat", attrs={"diagonal": 3})
    )
    assert (answer["offset"], answer["trailing_bytes"]) == (40, 8)
    assert answer["differences"] == [{"field": "diagonal", "got": 2, "expected": 3}]


def test_two_readings_are_refused_with_both():
    (error,) = refused("DiagFlat", tiling_data=[1000] * 40).errors
    assert (error["pointer"], error["allowed"]) == ("/encoding", ["int32", "int64"])
    assert decode("DiagFlat", tiling_data=[1000] * 40, encoding="int32")["trailing_bytes"] == 16
    padded = (data_of("Add") + bytes(8)).hex()
    assert refused("Add", tiling_data=padded).errors[0]["pointer"] == "/tiling_key"
    assert decode("Add", tiling_data=padded, tiling_key="0x3")["trailing_bytes"] == 8


def test_a_wrong_size_gets_the_size_expected():
    assert "100 bytes as hex, but DiagFlat needs 144" in str(
        refused("DiagFlat", tiling_data="00" * 100)
    )


@pytest.mark.parametrize("with_request", [False, True])
@pytest.mark.parametrize(
    ("cut", "words_"),
    [
        (lambda data: data.hex()[:-1], "(287 characters) is not hex"),
        (lambda data: str(words(data, "i")[:-2]), "136 bytes as int32, but DiagFlat needs 144"),
        (lambda data: list(data[:-8]), "136 bytes as bytes, but DiagFlat needs 144"),
        (
            lambda data: args_log(POINTERS + data)[0],
            "needs 144 (DiagV2TilingData) after the offset 32",
        ),
    ],
)
def test_a_dump_that_lost_its_end_does_not_pass_for_another_reading(cut, words_, with_request):
    request = example("DiagFlat") if with_request else None
    assert words_ in str(refused("DiagFlat", tiling_data=cut(data_of("DiagFlat")), request=request))


def test_a_corrupt_pointer_is_not_taken_for_the_first_member():
    pointers = struct.pack("<4Q", 0x12C1C0020518, 0x4F453840, 0x12C1C0020518, 0x12C100011000)
    text = "\n".join(args_log(pointers + data_of("Abs") + bytes(64)))
    assert refused("Abs", tiling_data=text).errors[0]["allowed"] == [8, 16, 24, 32]
    assert decode("Abs", tiling_data=text, request=example("Abs"))["offset"] == 32


def test_an_argument_block_is_noticed_without_its_label():
    block = words(POINTERS + data_of("DiagFlat"), "Q")
    assert refused("DiagFlat", tiling_data=block).errors[0]["allowed"] == ["int64", "args"]
    assert decode("DiagFlat", tiling_data=block, request=example("DiagFlat"))["offset"] == 32
    text = ", ".join(["0"] * 5 + [hex(word) for word in block])
    assert decode("DiagFlat", tiling_data=text)["offset"] == 72


def test_a_schedule_of_small_numbers_is_not_taken_for_bytes():
    answer = decode("FlashAttnMetadata", tiling_data=words(data_of("FlashAttnMetadata"), "i"))
    assert (answer["encoding"], answer["trailing_bytes"]) == ("int32", 0)


def test_without_a_key_an_exact_fit_shows_another_struct():
    flat = data_of("Add", inputs=dict.fromkeys(("x1", "x2"), tensor("half", 1000)))
    (difference,) = decode("Add", tiling_data=flat.hex(), request=example("Add"))["differences"]
    assert (difference["field"], difference["got"]) == (
        "struct",
        "BroadcastOneDimTilingDataAdvance",
    )
    assert "needs 632" in str(
        refused("Add", tiling_data=data_of("Add")[:24].hex(), request=example("Add"))
    )


def test_differences_name_nested_fields_and_the_launch():
    other = example("Abs", inputs={"x": tensor("half", 32, 128, 1025)})
    answer = decode(
        "Abs", tiling_data=data_of("Abs").hex(), request=other, block_dim=1, tiling_key=101
    )
    fields = [difference["field"] for difference in answer["differences"]]
    assert fields[:3] == ["tiling_key", "block_dim", "baseTiling.dim0"]
    wider = example("Add", inputs={"x1": tensor("half", 4096, 2048), "x2": tensor("half", 2048)})
    answer = decode("Add", tiling_data=data_of("Add").hex(), request=wider)
    assert {"field": "outputDims[1]", "got": 1024, "expected": 2048} in answer["differences"]


def test_where_the_key_selects_another_struct_only_the_launch_is_compared():
    answer = decode("Add", tiling_data="00" * 16, tiling_key=8, request=example("Add"))
    assert answer["differences"] == [{"field": "tiling_key", "got": 8, "expected": 3}]


def test_nan_equals_nan_whatever_its_sign():
    request = example("Muls", attrs={"value": "nan"})
    dump = tiling_of("Muls", request).data.replace(
        bytes.fromhex("0000c07f"), bytes.fromhex("0000c0ff")
    )
    assert decode("Muls", tiling_data=dump.hex(), request=request)["differences"] == []


def test_a_schedule_is_compared_past_its_last_used_record():
    request, dump = example("FlashAttnMetadata"), bytearray(data_of("FlashAttnMetadata"))
    dump[64 + 35 * 64] = 9
    answer = decode("FlashAttnMetadata", tiling_data=dump.hex(), request=request)
    assert answer["differences"] == [
        {"field": "faMetadata[0][35].bn2Start", "got": 9, "expected": 0}
    ]


def test_a_key_may_come_alone():
    answer = decode("Addr", tiling_key="196611")
    assert answer["key_fields"] == {"schMode": 102, "betaZeroOrNot": 1, "alphaZeroOrNot": 1}
    assert (answer["struct"], answer["decoded"]) == ("BroadcastBaseTilingData", None)


@pytest.mark.parametrize(
    ("op", "key", "code", "words_"),
    [
        ("FlashAttn", 15380, "invalid_request", "InOutLayoutType (bits 0 to 7) is 20"),
        ("DiagFlat", 105, "invalid_request", "101, 102, 103 and 104"),
        ("Add", 15, "invalid_request", "schMode"),
        ("Add", 14, "invalid_request", "schMode 999"),
        ("Add", 9, "not_covered", "strided"),
        ("MoeInitRoutingV3", 1120100, "not_covered", "drop_pad_mode 1"),
        ("MoeInitRoutingV3", 11121000, "not_covered", "quant_mode 11 or 12"),
        ("MoeInitRoutingV3", 11131000, "invalid_request", "names no kernel"),
        ("MoeGatingTopKSoftmax", 7, "not_covered", "does not fit the UB"),
        ("AscendQuantV2", 3, "not_covered", "FRACTAL_NZ"),
        ("Transpose", 10007, "not_covered", "architecture 5102"),
        ("StridedSlice", 303, "not_covered", "element DMA"),
        ("StridedSlice", 304, "invalid_request", "300 and 301"),
        ("SplitV", 201, "not_covered", "outputs of one size"),
        ("Select", 65536, "invalid_request", "userDef"),
        ("Sin", 9, "invalid_request", "dType"),
        ("ReduceSum", 5182, "not_covered", "IsContiguous is 0"),
        (
            "ReduceSum",
            1 + (11 << 1) + (20 << 9),
            "invalid_request",
            "LoopARCount must then be 10 or 12",
        ),
        ("FlashAttnMetadata", 0, "invalid_request", "no key"),
        ("DiagFlat", "1e2", "invalid_request", '"0x67"'),
    ],
)
def test_a_key_that_cannot_be_decoded_says_why(op, key, code, words_):
    error = refused(op, tiling_key=key)
    assert (error.code, error.errors[0]["pointer"]) == (code, "/tiling_key")
    assert words_ in str(error)


def test_a_fault_in_the_request_points_into_it():
    error = refused("DiagFlat", tiling_key=101, request={"platform": "910B1"})
    assert error.errors[0]["pointer"] == "/request/inputs/x"


def test_prose_does_not_pass_for_base64():
    assert "is not base64" in str(refused("Add", tiling_data="The error from device(chipId"))
