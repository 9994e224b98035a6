"""Users' own structs, from their headers."""

import struct
import subprocess
import sys

import pytest

from tests.fault_logs import OFFSET, fault_log
from tests.support import program
from tiling_core import TilingError, decode
from tiling_core.inspect.headers.reader import read_header

PLAIN = r"""
#ifndef MINE_H
#define MINE_H
#include <cstdint>
#define TWICE(n) ((n) \
    * 2)
/* struct Commented { int x; }; */
namespace outer {
constexpr uint32_t RANK = 3U;  // 维数
enum class Mode : uint8_t { A, B = 4, C };
enum Axis { ROW = 1, COLUMN, AXES };
namespace inner {
static const int RANK = outer::RANK + (1 << 1);
struct Cut { int16_t last = 0; int64_t each; bool split; };
using Row = float[RANK];
}
typedef struct { char tag; unsigned long long wide; unsigned short narrow[AXES]; } Old;
#pragma pack(push, 2)
struct Tight { uint8_t first; inner::Cut cut; alignas(8) int32_t last; };
#pragma pack(pop)
struct __attribute__((packed)) Packed { uint8_t first; uint64_t second; };
struct After { uint8_t first; uint32_t second; } __attribute__((packed));
struct alignas(32) Wide { uint8_t only; };
struct Base { int64_t size; int32_t count; };
struct Derived : Base { double more; int8_t end; };
}
using namespace outer;
class Mine {
public:
    static constexpr size_t SLOTS{TWICE(RANK) - 0x1};
    struct Local { uint8_t a, b[3]; };
    int Size() const { return sizeof(*this); }
    Mode mode;
    Axis axis;
    inner::Cut cuts[2];
    inner::Row rows[2];
    Local local;
    Old old;
    uint8_t odd;
    Tight tight;
    Packed packed;
    After after;
    alignas(16) uint8_t aligned;
    int16_t spaced __attribute__((aligned(8)));
    Wide wide;
    Derived derived;
#if defined(UNSET) || TWICE(2) != 4
    int64_t absent;
#else
    int8_t grid[SLOTS][sizeof(Base) / 8];
#endif
    uint8_t* address;
    long tail[RANK > 2 ? 1 : 2];
};
#endif
"""
MACROS = """#include "register/tilingdata_base.h"
namespace optiling {
const int MAX = 3;
BEGIN_TILING_DATA_DEF(Inner)
  TILING_DATA_FIELD_DEF(uint16_t, small);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(InnerOp, Inner)
BEGIN_TILING_DATA_DEF(Outer)
  TILING_DATA_FIELD_DEF(uint8_t, flag);
  TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
  TILING_DATA_FIELD_DEF_ARR(int32_t, MAX, sizes);
  TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube)
  TILING_DATA_FIELD_DEF(float, scale);
END_TILING_DATA_DEF
struct CompileInfo { std::string soc; };
ASCENDC_TPL_ARGS_DECL(Outer, ASCENDC_TPL_BOOL_DECL(FAST, 0, 1));
__forceinline__ [host, aicore] void Copy(GM_ADDR to) {}
extern "C" __global__ __vector__ void mine(__gm__ half* x) {}
__global__ __mix__(1, 2) void both() { mine<<<8, nullptr, stream>>>(0); }
}
"""


def refusal(header, name=None):
    with pytest.raises(TilingError) as caught:
        read_header(header, name)
    return caught.value.errors[0]


def test_the_layout_is_that_of_the_compiler(tmp_path):
    mine = read_header(PLAIN, None).struct
    leaves = [*mine.leaves()]
    checks = [
        f"static_assert(__builtin_offsetof(Mine, {leaf.path}) == {leaf.offset}"
        f' && sizeof(Mine::{leaf.path}) == {leaf.type.size}, "{leaf.path}");'
        for leaf in leaves
    ]
    source = tmp_path / "mine.cpp"
    size = f"static_assert(sizeof(Mine) == {mine.size});"
    source.write_text("\n".join(["#include <stddef.h>", PLAIN, size, *checks]), "utf-8")
    command = [program("g++"), "-std=c++17", "-w", "-fsyntax-only", source]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (len(leaves), result.returncode) == (56, 0), result.stderr


def test_the_toolkits_macros_put_structs_at_multiples_of_eight():
    outer = read_header(MACROS, None).struct
    assert outer.offsets == {"flag": 0, "inner": 8, "sizes": 16, "cube": 32, "scale": 232}
    assert (outer.name, outer.size) == ("Outer", 240)
    assert read_header(MACROS, "optiling::Inner").struct.size == 8


def test_a_dump_is_decoded_from_bytes_text_or_a_log():
    header = (
        "\ufeffstruct T {\r\n int8_t a; half b[2]; double c; AscendC::tiling::TCubeTiling d; };"
    )
    data = struct.pack("<bx2e2xd50i", -1, 0.5, float("inf"), 0.1, *range(50))
    for dump in (data, data.hex(), fault_log("Mine_7", data)):
        answer = decode(None, dump, header=header)
        assert [*answer["decoded"].values()][:3] == [-1, [0.5, "inf"], 0.1]
        assert (answer["struct"], answer["decoded"]["d"]["N"]) == ("T", 2)
    assert (answer["offset"], answer["tiling_key"], answer["block_dim"]) == (OFFSET, 7, 8)
    with pytest.raises(TilingError, match="8 bytes as base64, but the header needs 216"):
        decode(None, data[:8], header=header)


def test_a_macro_taken_as_undefined_is_noted_but_not_an_include_guard():
    (note,) = read_header(PLAIN, None).notes
    line = PLAIN.partition("UNSET")[0].count("\n") + 1
    assert note.startswith(f'Line {line} of the header tests "UNSET"')


def test_one_of_several_structs_must_be_named():
    header = "struct A { int x; }; namespace n { struct B { int y; }; typedef struct { A a; } C; }"
    error = refusal(header)
    assert (error["pointer"], error["allowed"]) == ("/struct", ["n::B", "n::C"])
    assert refusal(header, "D")["allowed"] == ["A", "n::B", "n::C"]
    assert [read_header(header, name).struct.name for name in ("A", "C", "n::B")] == ["A", "C", "B"]


def test_an_include_is_never_followed(tmp_path):
    (tmp_path / "other.h").write_text("struct Other { int x; };")
    header = f'#include "{tmp_path}/other.h"\nstruct S {{ Other other; }};'
    assert 'line 2: the type "Other" is not known' in refusal(header)["message"]


DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(30))
CHAIN = "".join(f"struct S{n + 1} {{ S{n} s; }};" for n in range(40))
UNREADABLE = [
    ("struct S {\n S inner; };", "line 1: S holds itself"),
    ("struct A { B b; };\nstruct B { A a[2]; };", "holds itself"),
    ("const int N = N + 1;\nstruct S { int a[N]; };", "line 1: N is defined by itself"),
    ("/* a\n b */\nstruct S {\n int a[N]; };", 'line 4: the constant "N" is not known'),
    ("struct S { int a[1 / 0]; };", "cannot be worked out"),
    ("struct S { int a[1 << 99999999999]; };", "cannot be worked out"),
    ("#if 1 << 99999999999\n#endif", "line 1"),
    ("struct S { int a[-1]; };", "size is -1"),
    ("struct S { int a[]; };", "size is 0"),
    ("const uint8_t N = 300;\nstruct S { int a[N]; };", "N is 300"),
    ("struct S { int a[1024][1024]; };", "4194304 bytes, but 1048576 is the most"),
    ("struct S { char a[1000000][1][1]; };", "3000001 parts"),
    (f"struct S {{ char a[{'1 + ' * 600}1]; }};", "write it as a number"),
    ("struct S { alignas(3) int a; };", "power of 2"),
    ("struct S { int a : 3; };", "bit-field"),
    ("struct [[gnu::packed]] S { char a; TCubeTiling t; };", "compilers differ"),
    ("struct S { int a, a; };", "two members named a"),
    ("struct S { union { int a; float b; } u; };", "is a union"),
    ("struct S { std::vector<int> v; };", "template"),
    ("template <int N> struct S { int a[N]; };", "is a template"),
    ("struct S { int a; virtual void f(); };", "virtual"),
    ("struct B { long a; int b; };\nstruct S : B { int c; };", "line 2: B ends in padding"),
    ("struct S { int a; };\nstruct S { long a; };", "lines 1 and 2"),
    ("struct S {\n int a\n int b; };", "line 3"),
    ("struct S { int a;", "closing brace"),
    ("\n/* struct S { int a; };", "line 2: this comment is never closed"),
    ("\n#ifdef\n", "line 2"),
    ("#pragma pack(3)\n", "#pragma pack takes"),
    ("int f();", "no struct"),
    (f"{DOUBLING}M30", "expand to too much"),
    (f"struct S0 {{ int a; }}; {CHAIN}", "nested over 32 deep"),
    ("namespace n {" * 40, "nest over 32 deep"),
    (" " * 300_000, "131072 is the most"),
]


@pytest.mark.parametrize(("header", "words"), UNREADABLE, ids=[words for _, words in UNREADABLE])
def test_what_cannot_be_read_gets_the_line_and_the_reason(header, words):
    error = refusal(header)
    assert error["pointer"] == "/header"
    assert words in error["message"]


def test_the_parser_is_loaded_only_for_a_header():
    script = """import sys, tiling_core, app.web.main, app.cli.diagnose
tiling_core.diagnose("fault kernel_name=Add_3,")
assert not {"pcpp", "cxxheaderparser"} & sys.modules.keys()"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_tilers_class_is_not_taken_for_its_data():
    header = """struct MineData { TopkTiling top; int rows; };
    class MineTiler : public Base { void Tile() override; MineData data; };"""
    mine = read_header(header, None).struct
    assert (mine.name, mine.offsets) == ("MineData", {"top": 0, "rows": 112})
