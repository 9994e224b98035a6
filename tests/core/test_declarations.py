"""What holds for every declaration, and how declarations are found."""

import json
import subprocess
import sys
from collections import defaultdict

import pytest

from tests.corpus import ROOT
from tests.support import codes, example, refusal
from tiling_core import ops, tile
from tiling_core.model.catalog import open_operators
from tiling_core.ops.elementwise._table import declare
from tiling_core.request import registry
from tiling_core.request.registry import all_operators
from tiling_core.wire.structs import Struct

each_operator = pytest.mark.parametrize("op", all_operators(), ids=lambda op: op.name)
ABS = json.loads((ROOT / "tiling_core/ops/elementwise/abs.json").read_text())


@each_operator
def test_examples_work_without_warnings(op):
    assert op.summary.endswith(".")
    assert [codes(op.name, request) for request in op.examples.values()] == [[]] * len(op.examples)


@each_operator
def test_each_family_with_an_open_kernel_is_covered_or_said_not_to_be(op):
    assert set(open_operators().get(op.name, ())) <= {*op.rows, *op.closed, *op.unbuilt}


def nested(struct):
    yield struct
    for member in struct.members:
        if isinstance(member.type, Struct):
            yield from nested(member.type)


def test_layouts_that_share_a_name_say_so_and_differ_in_size():
    """Otherwise their C headers could not be included together."""
    layouts = defaultdict(set)
    for struct in {inner for op in all_operators() for s in op.structs for inner in nested(s)}:
        members = tuple(
            (m.type.name, m.name, m.dims, struct.offsets[m.name]) for m in struct.members
        )
        layouts[struct.name, struct.size if struct.generic else None].add(members)
    assert [name for name, found in layouts.items() if len(found) > 1] == []


def test_a_warning_code_has_one_meaning():
    meanings = defaultdict(set)
    for code, meaning in {hazard for op in all_operators() for hazard in op.hazards}:
        meanings[code].add(meaning)
    assert [code for code, found in meanings.items() if len(found) > 1] == []


def test_loading_an_operator_imports_no_other():
    script = """
import sys
from tiling_core.request import registry
for spelling, (path,) in registry.operator_files().items():
    for name in [name for name in sys.modules if name.startswith("tiling_core.ops.")]:
        del sys.modules[name]
    registry.find_operator(spelling)
    loaded = {name.split(".")[3] for name in sys.modules if name.startswith("tiling_core.ops.")
              and name.count(".") > 2}
    if others := {name for name in loaded if name[0] != "_"} - {path.stem}:
        print(path.stem, others)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""


@pytest.fixture
def add_file(tmp_path, monkeypatch):
    """Add files to the operators' folders, as far as the registry can tell."""

    def add(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        forget()

    def forget():
        registry.operator_files.cache_clear()
        registry._load.cache_clear()

    monkeypatch.setattr(ops, "__path__", [*ops.__path__, str(tmp_path)])
    monkeypatch.setattr(registry, "_loaded", {})
    yield add
    monkeypatch.undo()
    forget()


def test_a_broken_operator_spoils_no_other(add_file, caplog):
    add_file("extra/broken.py", "1 / 0")
    assert refusal("Broken", {}).code == "internal_error"
    assert "ZeroDivisionError" in caplog.text
    assert tile("Abs", **example("Abs")).op in registry.operator_names()


def test_two_operators_of_one_name_are_an_error(add_file, caplog):
    add_file("extra/diagflat.py", "from tiling_core.ops.generators.diag_flat import OPERATOR")
    assert refusal("DiagFlat", {}).code == "internal_error"
    assert "declare the same operator" in caplog.text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"workspaces": 0}, "unexpected keyword argument 'workspaces'"),
        ({"workspace": "0"}, "abs.json/workspace is '0'"),
        ({"shapes": "similar"}, "shapes names ..similar"),
        ({"reads": ["y"]}, "reads names"),
        ({"every_row": {"bufers": 4}}, "abs.json/rows/0: .*bufers"),
        ({"rows": [ABS["rows"][0] | {"dtypes": ["int8"]}]}, "ties 2 ports"),
        ({"rows": [ABS["rows"][0] | {"dtypes": ["int8", "int9"]}]}, "unknown dtypes"),
        ({"unbuilt": ["Ascend950"]}, "names a family twice"),
    ],
)
def test_a_record_is_checked_as_it_loads(change, words, tmp_path):
    (tmp_path / "abs.json").write_text(json.dumps(ABS | change))
    with pytest.raises(ValueError, match=words):
        declare(tmp_path / "abs.json")


def not_covered_here():
    return min(open_operators().keys() - registry.operator_names())


@pytest.mark.parametrize("name", [not_covered_here(), "trans_data", "MatMulV2", "aclnnTransData"])
def test_a_cann_operator_that_we_lack_gets_no_unrelated_suggestion(name):
    error = refusal(name, {})
    assert error.code == "unknown_op"
    assert "is a CANN operator that is not covered" in str(error)
    assert "Did you mean" not in str(error)
    assert ("no open tiler" in str(error)) == (name == "MatMulV2")


def test_a_family_without_an_open_kernel_is_not_said_to_have_none():
    error = refusal("Add", example("Add", platform="Ascend910B1"))
    assert error.code == "no_kernel"
    assert "CANN's open source has no kernel for Add there (the toolkit may ship" in str(error)
