"""GatherV2's keys and structs."""

from tiling_core.engines.kernel_table import KernelTable
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement.gather_v2.problem import WORD_SIZES
from tiling_core.wire.scalars import INT16, INT32, INT64
from tiling_core.wire.structs import Member, Struct

ZEROS_KEY = 3_000_000_000
ROWS_KEY, ONE_TABLE_ROWS_KEY = 1_000_000_099, 1_000_000_299


def words_key(word_bytes: int, takes_negative: bool) -> int:
    return 1_100_000_000 + 100 * takes_negative + word_bytes


def tables_key(takes_negative: bool) -> int:
    return 3000 + 100 * takes_negative


def threads_key(word_bytes: int, is_wide: bool, is_one_table: bool) -> int:
    if is_one_table:
        return 2_000_000_000 + 100 * is_wide + word_bytes
    return 10**19 + 10 * WORD_SIZES.index(word_bytes) + is_wide


_CORES = Member(INT64, "needCoreNum", "cores launched", "plan.cores")
_NEGATIVE = Member(
    INT64,
    "negativeIndexSupport",
    "1 if negative indexes count from the end",
    "problem.takes_negative",
)
_TABLE_ROWS = Member(INT64, "gatherDimSize", "rows in a table", "problem.table_rows")
_LOOKUPS = Member(INT64, "gatherSize", "lookups in a table", "problem.lookups")
_ROW_WORDS = Member(INT64, "innerSize", "words in a row", "problem.row_words")
_WORD_BYTES = Member(INT64, "dtypeSize", "bytes of a word", "problem.word_bytes")
_THREADS = Member(INT64, "threadNum", "threads on a core, if any", "plan.threads")
_BUFFER = Member(INT64, "maxElement", "words in a buffer, if any", "plan.buffer_words")
_RUNS = (
    Member(INT64, "perCoreElements", "a core's words, bytes of zeros, or rows", "plan.each"),
    Member(INT64, "lastCoreElements", "the last core's; of rows, those left over", "plan.rest"),
)
_SHORT_HEAD = (_CORES._replace(type=INT16), _NEGATIVE._replace(type=INT16))

_ZEROS = Struct("GatherV2TilingDataEmptyInput", _CORES, *_RUNS)
_GENERAL = Struct(
    "GatherV2TilingData",
    _CORES,
    _THREADS,
    Member(INT64, "batchSize", "batches", "problem.batches"),
    Member(INT64, "outerSize", "tables in a batch", "problem.tables"),
    _TABLE_ROWS,
    _LOOKUPS,
    _ROW_WORDS,
    Member(INT64, "xSize", "elements of x", "problem.x_elements"),
    Member(INT64, "indicesSize", "elements of indices", "problem.indexes"),
    Member(INT64, "ySize", "words of y", "problem.output_words"),
    *_RUNS,
    _NEGATIVE,
    Member(INT64, "supportOutOfBoundIndex", "always 1", 1),
    _BUFFER,
    Member(INT64, "indiceUbSize", "bytes of the index buffer, if any", "plan.index_buffer_bytes"),
    _WORD_BYTES,
)
_ONE_TABLE_ROWS = Struct(
    "GatherV2TilingDataSimdTwoDim",
    *_SHORT_HEAD,
    Member(
        INT32,
        "indiceFactor",
        "indexes in one load",
        lambda figures: figures.plan.index_buffer_bytes // figures.problem.index_bytes,
    ),
    _WORD_BYTES._replace(type=INT32),
    _TABLE_ROWS,
    _LOOKUPS,
    _ROW_WORDS,
    Member(INT64, "blockFactor", "rows on every core", "plan.each"),
    Member(INT64, "tailBlockFactor", "rows left over, one each for the first cores", "plan.rest"),
    _BUFFER,
)
_ONE_TABLE_THREADS = Struct(
    "GatherV2TilingDataSimtTwoDim",
    *_SHORT_HEAD,
    _THREADS._replace(type=INT32),
    _TABLE_ROWS,
    _ROW_WORDS,
    *_RUNS,
    _LOOKUPS,
    _WORD_BYTES,
)
_WORDS_IN_UB = Struct(
    "GatherV2LastTilingData",
    _CORES._replace(type=INT16),
    Member(INT16, "indicesNum", "index buffers", 2),
    Member(INT16, "splitIndices", "always 1", 1),
    Member(INT16, "inputNum", "table buffers", "plan.table_buffers"),
    Member(INT16, "splitMode", "1 if a core's indexes exceed their buffer", "plan.loads_in_parts"),
    Member(INT16, "coreInCols", "cores that share a table's lookups", "plan.parts"),
    Member(INT32, "inputUbSize", "bytes of a table buffer", "plan.table_buffer_bytes"),
    Member(INT32, "outUbSize", "bytes of an output buffer", "plan.output_buffer_bytes"),
    Member(INT32, "indiceUbSize", "bytes of an index buffer", "plan.index_buffer_bytes"),
    Member(INT32, "indiceCastUbSize", "bytes for narrowed indexes", "plan.narrowing_bytes"),
    Member(INT32, "ubCols", "lookups in a pass", "plan.pass_lookups"),
    Member(INT32, "ubRows", "tables in a pass", "plan.pass_tables"),
    _TABLE_ROWS._replace(type=INT32),
    _LOOKUPS,
    Member(INT64, "blockFactor", "a core's tables", "plan.tables.per_core"),
    Member(INT64, "tailBlockFactor", "tables in the last run", "plan.tables.last"),
    Member(INT64, "gFactor", "a core's lookups", "plan.core_lookups"),
)
_TABLES_IN_UB = Struct(
    "GatherV2GaAllLoadTilingData",
    _TABLE_ROWS._replace(name="gSize"),
    Member(INT64, "aSize", "bytes of a row", "problem.row_bytes"),
    Member(INT64, "aSizeAligned", "bytes of a row in UB", "plan.padded_row_bytes"),
    _LOOKUPS._replace(name="indicesSize"),
    _CORES._replace(name="usedCoreNum"),
    Member(INT64, "indicesOuter", "runs of lookups", "plan.lookups.cores"),
    Member(INT64, "normalCoreIndicesNum", "a core's lookups", "plan.lookups.per_core"),
    Member(INT64, "tailCoreIndicesNum", "lookups in the last run", "plan.lookups.last"),
    Member(INT64, "pOuter", "runs of tables", "plan.tables.cores"),
    Member(INT64, "normalCoreGaNum", "a core's tables", "plan.tables.per_core"),
    Member(INT64, "tailCoreGaNum", "tables in the last run", "plan.tables.last"),
    Member(INT64, "xBufferSize", "bytes of the table buffer", "plan.table_buffer_bytes"),
    Member(INT64, "indicesBufferSize", "bytes of the index buffer", "plan.index_buffer_bytes"),
    Member(INT64, "yBufferSize", "bytes of an output buffer", "plan.output_buffer_bytes"),
)

_SIGNS = {False: "", True: ", with negative indexes"}


def _thread_keys(tables: str, is_one_table: bool) -> dict[int, str]:
    return {
        threads_key(size, bits == 64, is_one_table): (
            f"threads move {size}-byte words of {tables}, with {bits}-bit offsets"
        )
        for size in WORD_SIZES
        for bits in (32, 64)
    }


KERNELS = KernelTable(
    WORKSPACE_BYTES,
    {
        _ZEROS: {ZEROS_KEY: "tables without rows: the output is zeros"},
        _GENERAL: {
            ROWS_KEY: "block moves of long rows, from several tables",
            **_thread_keys("several tables", is_one_table=False),
        },
        _ONE_TABLE_ROWS: {ONE_TABLE_ROWS_KEY: "block moves of long rows, from one table"},
        _ONE_TABLE_THREADS: _thread_keys("one table", is_one_table=True),
        _WORDS_IN_UB: {
            words_key(size, negative): f"tables of single {size}-byte words in UB{sign}"
            for size in WORD_SIZES
            for negative, sign in _SIGNS.items()
        },
        _TABLES_IN_UB: {
            tables_key(negative): f"tables of short rows in UB{sign}"
            for negative, sign in _SIGNS.items()
        },
    },
)
