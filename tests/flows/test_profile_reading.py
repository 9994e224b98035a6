"""Reading the profiler's files, in each dialect and as spreadsheets save them again."""

import csv
import io

import pytest

from tests.flows.recordings import HEAD, row, slot, written
from tiling_core import TilingError, profile
from tiling_core.flows.profile import tables

PART = "Ascend910B4"
SWIGLU = ("SwiGlu", [slot("bfloat16", 4096, 512)], [slot("bfloat16", 4096, 256)])
ROWS = [
    row(*SWIGLU, time_us=1.25),
    row("hcom_allReduce_", [], [], 0, "N/A", "COMMUNICATION"),
    row("MemSet", [], [], time_us=8.0),
    row(*SWIGLU, time_us=2.5),
]
PLAIN = written(*ROWS)
OP_SUMMARY = ["OP Type", "Task Type", "Task Duration(us)", "Block Num", *HEAD[4:]]


def refusal(text, platform=PART):
    with pytest.raises(TilingError) as raised:
        profile(text, platform)
    return raised.value


def test_each_launch_is_in_one_group_and_the_longest_comes_first():
    report = profile(PLAIN, "910b4")
    groups = [(g["op"], g["count"], g["time_us"], g["status"]) for g in report.pop("groups")]
    assert groups == [("MemSet", 1, 8.0, "not_covered"), ("SwiGlu", 2, 3.75, "tiled")]
    totals = {"launches": 3, "time_us": 11.75, "tiled_launches": 2, "tiled_time_us": 3.75}
    assert report == {"platform": PART, "rows": 4, **totals}


@pytest.mark.parametrize(
    "text",
    [
        written(*ROWS, head=OP_SUMMARY),
        "\ufeff" + written(*ROWS, lineterminator="\r\n", quoting=csv.QUOTE_ALL),
        written(*ROWS, delimiter=";"),
        written(*ROWS, delimiter=";").replace(".", ","),
        written(*ROWS, delimiter="\t", lineterminator="\r"),
        written(*(["x", *each[::-1]] for each in ROWS), head=["Step Id", *HEAD[::-1]]),
        'Run 7, "before\n\n' + written([""] * 10, *ROWS, [], [" "] * 10),
        PLAIN.replace('"""', '"').replace("ND", "FORMAT_ND").replace(",40,", ",40.0,"),
        PLAIN.replace("DT_BF16", "27").removesuffix("\n"),
        PLAIN.replace("AI_VECTOR_CORE", "ai_vector_core"),
        written(["", "", "us", *[""] * 7], *ROWS, ["Total", "", "11.75", *[""] * 7]),
        written(*ROWS[:2]) + written(*ROWS[2:]),
    ],
)
def test_every_dialect_gives_the_same_report(text):
    assert profile(text, PART) == profile(PLAIN, PART)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "bring kernel_details.csv"),
        ("x" * 200_000, "bring kernel_details.csv"),
        ("OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,2,3.0", "this is op_statistic.csv"),
        ("Name,Type,Accelerator Core,Duration(us),Block Dim\na,N/A,N/A,1.0,0", "Level1"),
        (written(row("N/A", [], [], task="N/A"), ROWS[1]), "--task-time=l1"),
        (written(row(*SWIGLU, task="")), "line 2: the row has shapes, but its Accelerator Core"),
        (PLAIN.replace("Duration(us)", "Duration(ms)"), "line 1: the header lacks Duration(us)"),
        (PLAIN.replace("Input Formats", "OP Type"), "line 1: columns 1 and 7 are both Type"),
        (PLAIN.replace("\n", ""), "line 1: the header runs on into the rows"),
        (PLAIN[:-4], "line 5: the row has 9 cells, but the header has 10; perhaps the file is cut"),
        (PLAIN[:-18], "line 5: this is not CSV"),
        (PLAIN.replace('"""', ""), "line 2: the row has 12 cells"),
        (PLAIN.replace("2.5", '"2,500"'), 'line 5: the duration is "2,500"'),
        (PLAIN.replace("2.5", "nan"), 'line 5: the duration is "nan"'),
        (PLAIN.replace("2.5", "-1"), 'line 5: the duration is "-1"'),
        (written(*ROWS, delimiter=";").replace("1.25", "1,25"), 'line 4: the duration is "8.0"'),
        (PLAIN.replace("8.0,40", "8.0,many"), 'line 4: the block dim is "many"'),
        (PLAIN.encode(), "must be the file's content, as a string"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_file_that_cannot_be_read_says_why(text, words):
    error = refusal(text)
    assert (error.code, words in str(error)) == ("invalid_request", True), error


def test_without_a_platform_the_parts_that_fit_are_listed():
    def allowed(*block_dims):
        rows = [row("Relu", [], [], block_dim) for block_dim in block_dims]
        error = refusal(written(*rows, row("MatMulV2", [], [], 20, task="AI_CORE")), None)
        assert "can come from a larger part" in str(error)
        return {*error.errors[0]["allowed"]}

    exact, larger = allowed(1, 1, 1, 1, 40, 40, 32, 256), allowed(31)
    assert PART in exact
    assert "Ascend910B1" not in exact
    assert {PART, "Ascend910B1"} <= larger


def test_the_text_leads_with_the_share_and_a_files_names_stay_text():
    report = profile(written(*ROWS, row("=cmd()\x1b[2J", [], [], time_us=3.25)), PART)
    text = tables.as_text(report)
    assert text.startswith("Tiled 25.0% of the AI Core time on Ascend910B4: 3.8 of 15.0 us, 2 of 4")
    assert text.index("upper estimate") < text.index("SwiGlu") < text.index("MemSet (53.3%)")
    assert "\x1b" not in text
    cells = [*csv.DictReader(io.StringIO("".join(tables.csv_pieces(report))))]
    assert [each["op"] for each in cells] == ["MemSet", "SwiGlu", "'=cmd()\\x1b[2J"]


def test_a_header_alone_is_an_empty_report():
    assert tables.as_text(profile(written(), PART)).startswith("Tiled 0.0% ")


def test_powers_of_two_do_not_rule_out_larger_parts():
    rows = [row("Gelu", [], [], 32), row("MatMulV2", [], [], 16, task="AI_CORE")]
    allowed = refusal(written(*rows), None).errors[0]["allowed"]
    assert (allowed[0], PART in allowed, "Ascend310P3" in allowed) == (
        "Ascend350_355e",
        True,
        False,
    )
