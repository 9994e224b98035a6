import subprocess

import pytest

from tests.corpus import accepted, cases
from tests.support import example, program, tensor, tiling_of
from tiling_core import TilingError
from tiling_core.inspect.c_header import as_c_header
from tiling_core.request.registry import all_operators

EXTREMES = [
    ("NanToNum", {"attrs": {"nan": "nan", "posinf": "inf", "neginf": "-inf"}}),
    ("NanToNum", {"attrs": {"nan": -0.0, "posinf": 3.4028234e38, "neginf": 1e-45}}),
    ("Fills", {"inputs": {"x": tensor("int64", 4)}, "attrs": {"value": "nan"}}),
    ("FlashAttn", {"attrs": {"mask_mode": 4, "win_left": 2**31}}),
    (
        "FlashAttnMetadata",
        {"attrs": {"batch_size": 9}, "outputs": {"metadata": tensor("int32", 9001)}},
    ),
]


pytestmark = pytest.mark.xdist_group("c_header")


@pytest.fixture(scope="module")
def tilings():
    by_layout = {}
    for op in all_operators():
        by_data = any(wire.struct_for_data for wire in op.wires)
        kinds = {
            (expect["tiling_key"], 0 if by_data else len(expect["tiling_data"])): case
            for case in accepted(cases(op.name))
            for expect in [case["expect"]]
        }
        for case in kinds.values():
            tiling = tiling_of(op.name, case["request"])
            by_layout.setdefault(tiling.launch.struct, tiling)
        assert by_data or {s for s in op.structs if s.size} <= by_layout.keys(), op.name
    return [
        *by_layout.values(),
        *(tiling_of(op, example(op, **changes)) for op, changes in EXTREMES),
    ]


@pytest.mark.parametrize(
    ("compiler", "standard"), [("gcc", "c11"), ("g++", "c++11"), ("g++", "c++20")]
)
def test_every_layout_compiles_to_the_same_bytes(tilings, compiler, standard, tmp_path):
    """All the headers go into one file, so this also shows that they can be included together."""
    includes, prints, expected = [], [], []
    for index, tiling in enumerate(tilings):
        name, launch = f"t{index}", tiling.launch
        (tmp_path / f"{name}.h").write_text(as_c_header(tiling, name))
        includes += [f'#include "{name}.h"\n'] * 2
        if tiling.data:
            prints.append(f"dump(&{name}, sizeof {name});")
            expected.append(tiling.data.hex())
        if launch.key:
            figures = ", ".join(
                f"(unsigned long long)T{index}_{x}" for x in ("KEY", "BLOCK_DIM", "WORKSPACE")
            )
            prints.append(f'printf("%llu %llu %llu\\n", {figures});')
            expected.append(f"{launch.key[0]} {launch.block_dim} {sum(launch.workspaces)}")
    (tmp_path / "main.c").write_text(
        "".join(includes)
        + "#include <stdio.h>\n"
        + "static void dump(const void *data, size_t size) {\n"
        + '  for (size_t i = 0; i < size; i++) printf("%02x", ((const unsigned char *)data)[i]);\n'
        + '  puts("");\n}\n'
        + f"int main(void) {{ {' '.join(prints)} }}\n"
    )
    flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([program(compiler), *flags, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"], text=True).splitlines() == expected


@pytest.mark.parametrize(
    "name",
    [
        "",
        "1x",
        "a b",
        "x;int y",
        "x\n",
        "é",
        "class",
        "int64_t",
        "_x",
        "a__b",
        "DiagV2TilingData",
        "x" * 65,
    ],
)
def test_a_name_that_is_not_a_free_identifier_is_refused(name):
    with pytest.raises(TilingError, match="the parameter name"):
        as_c_header(tiling_of("DiagFlat", example("DiagFlat")), name)
