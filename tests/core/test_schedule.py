"""The attention engine and FlashAttnMetadata on generated cases, against plain models."""

from collections import defaultdict
from dataclasses import fields
from itertools import accumulate, cycle, groupby

from hypothesis import given
from hypothesis import strategies as st

from tests.support import PART, tensor, tiling_of
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.costs import BY_BLOCKS, BY_COST
from tiling_core.engines.attention.division import (
    FORCED_BLOCKS,
    Policy,
    best_division,
    cores_to_try,
    divide,
)
from tiling_core.engines.attention.geometry import Geometry, Window
from tiling_core.engines.attention.rows import measure_rows
from tiling_core.engines.attention.runs import dealt_loads
from tiling_core.inspect.explain import explain_tiling
from tiling_core.model.arith import ceil_div

UNLIMITED = 2**32 - 1


@st.composite
def requests(draw):
    batch, cubes = draw(st.integers(1, 5)), draw(st.integers(1, 36))
    short, long = st.integers(0, 3) | st.integers(0, 500), st.integers(0, 2500)
    # A rare long cache under a narrow window gives several sections with few blocks.
    windowed = draw(st.booleans()) and draw(st.booleans())
    keys = st.integers(0, 90_000) if windowed else long | short
    queries = draw(st.lists(short, min_size=batch, max_size=batch))
    reach = st.integers(0, 600) if windowed else st.just(-1) | st.integers(0, 600)
    kv_heads, layout = draw(st.integers(1, 3)), draw(st.sampled_from(["BSND", "BNSD", "TND"]))
    attrs = {
        "num_heads_q": kv_heads * draw(st.integers(1, 4)),
        "num_heads_kv": kv_heads,
        "head_dim": draw(st.sampled_from([64, 128, 256])),
        "mask_mode": 4 if windowed else draw(st.sampled_from([0, 3, 4])),
        "win_left": draw(reach),
        "win_right": draw(reach),
        "max_seqlen_q": draw(st.sampled_from([-1, 1])),
        "layout_q": layout,
    }
    inputs = {
        "seqused_q": tensor("int32", value=queries),
        "seqused_kv": tensor("int32", value=draw(st.lists(keys, min_size=batch, max_size=batch))),
    }
    if layout == "TND":
        inputs["cu_seqlens_q"] = tensor("int32", value=[0, *accumulate(queries)])
    platform = {"name": PART, "aic_cores": cubes, "aiv_cores": cubes * draw(st.integers(1, 2))}
    return {"platform": platform, "inputs": inputs, "attrs": attrs}


def visible(attrs, top, bottom, queries, keys):
    group = attrs["num_heads_q"] // attrs["num_heads_kv"]
    first, last = top // group, bottom // group
    if attrs["layout_q"] == "BNSD":
        same = top // queries == bottom // queries
        first, last = (top % queries, bottom % queries) if same else (0, queries)
    left, right = (attrs[name] % (UNLIMITED + 1) for name in ("win_left", "win_right"))
    low, high = {
        0: (0, keys),
        3: (first - left, last + keys - queries),
        4: (first + keys - queries - left, last + keys - queries + right),
    }[attrs["mask_mode"]]
    return max(low, 0), min(high, keys - 1)


def live_blocks(request, height, width):
    """Give the lines and cost of each live block, by its head, row and column."""
    attrs, blocks = request["attrs"], {}
    kv_heads = attrs["num_heads_kv"]
    lengths = [request["inputs"][name]["value"] for name in ("seqused_q", "seqused_kv")]
    for head in range(len(lengths[0]) * kv_heads):
        queries, keys = (side[head // kv_heads] for side in lengths)
        total = queries * attrs["num_heads_q"] // kv_heads
        for row, top in enumerate(range(0, total, height)):
            lines = min(height, total - top)
            low, high = visible(attrs, top, top + lines - 1, queries, keys)
            for column in range(low // width, high // width + 1) if low <= high else ():
                tokens = min(width, keys - column * width)
                blocks[head, row, column] = (
                    lines,
                    6 * ceil_div(lines, 16) + 10 * ceil_div(tokens, 64),
                )
    return blocks


def check_merges(records, slots, blocks):
    """Each split row's parts lie in the slots that its records name, and its lines merge once."""
    merged = defaultdict(list)
    for record in filter(lambda record: record["mNum"], records):
        row = record["bn2Idx"], record["mIdx"]
        first = record["workspaceIdx"]
        assert slots[row] == list(range(first, first + record["workspaceNum"]))
        merged[row] += range(record["mStart"], record["mStart"] + record["mNum"])
    lines = {block[:2]: count for block, (count, _) in blocks.items()}
    assert merged == {row: list(range(lines[row])) for row in slots}
    used = [slot for row in slots.values() for slot in row]
    assert len(used) == len(set(used))


@given(requests())
def test_the_schedule_covers_every_live_block_exactly_once(request):
    tiling = tiling_of("FlashAttnMetadata", request)
    decoded = tiling.launch.struct.decode(tiling.data)
    head = decoded["headMetadata"]
    blocks = live_blocks(request, head["mBaseSize"], head["s2BaseSize"])
    sizes = {row: len(list(group)) for row, group in groupby(blocks, lambda block: block[:2])}
    position, done, loads = (0, 0, 0), [], defaultdict(int)
    for cubes, vectors in zip(decoded["faMetadata"], decoded["fdMetadata"], strict=True):
        slots = defaultdict(list)
        for core, record in enumerate(cubes):
            words = list(record.values())
            start, end, slot = tuple(words[:3]), tuple(words[3:6]), words[6]
            assert position == start <= end
            position, taken = end, [block for block in blocks if start <= block < end]
            done += taken
            loads[core] += sum(blocks[block][1] for block in taken)
            for row, group in groupby(taken, lambda block: block[:2]):
                if len(list(group)) < sizes[row]:
                    slots[row].append(slot)
                    slot += 1
        check_merges(vectors, slots, blocks)
    assert done == list(blocks)
    assert not blocks or position == (
        tiling.figures.problem.batch * request["attrs"]["num_heads_kv"],
        0,
        0,
    )
    assert head["isFd"] == any(decoded["fdMetadata"])
    shares = {core["core"]: core["work"] for core in explain_tiling(tiling)["cores"]}
    assert shares == {core: load for core, load in loads.items() if load}


def walk(blocks, heads, cores, split):
    """Let each core take whole heads, then rows, then blocks, one at a time; give their ends."""
    left, cursor, ends = [b for b in blocks if b[0] in heads], (heads.start, 0), []

    def cost(depth):
        return sum(blocks[block][1] for block in piece(depth))

    def piece(depth):
        return [block for block in left if block[:depth] == left[0][:depth]]

    while left:
        on_row = left[0][:2] == cursor
        share = sum(blocks[block][1] for block in left) // (cores - len(ends))
        limit, load = max(share, cost(3 if split else 2) * on_row), 0
        for depth in (1, 2, 3) if split else (1, 2):
            if depth == 2 and left and load <= limit:
                cursor = left[0][:2]
            while left and load + cost(depth) <= limit + blocks[piece(depth)[-1]][1] // 2:
                load, left = load + cost(depth), left[len(piece(depth)) :]
                cursor = left and (left[0][:2] if depth > 1 else (left[0][0], 0))
            if left and cursor[0] != left[0][0]:
                cursor = (left[0][0], 0)
        ends.append(
            (left[0] if left[0][:2] == cursor else (*cursor, 0)) if left else (heads.stop, 0, 0)
        )
    return ends


@given(requests(), st.booleans())
def test_looking_up_a_limit_gives_what_walking_to_it_gives(request, split):
    work = tiling_of("FlashAttnMetadata", request).figures.problem
    blocks = live_blocks(request, work.blocks.geometry.height, work.blocks.geometry.width)
    for heads in work.sections:
        if cores := min(request["platform"]["aic_cores"], work.blocks.count_in(heads)):
            division = divide(work.blocks, heads, cores, Policy(split))
            assert division.ends == walk(blocks, heads, cores, split)


@st.composite
def geometries(draw):
    reach = st.integers(0, 300)
    window = draw(st.builds(Window, reach, reach, st.booleans(), st.booleans()))
    small = st.integers(1, 3)
    geometry = Geometry(draw(small), draw(small), 64, 128, window, draw(st.booleans()))
    length = st.integers(0, 3) | st.integers(0, 400)
    sequences = draw(st.lists(st.tuples(length, length), min_size=1, max_size=3))
    return geometry, *zip(*sequences, strict=True)


@given(geometries(), st.sampled_from([BY_COST, BY_BLOCKS]))
def test_rows_measure_the_same_one_by_one_and_all_at_once(case, formulas):
    geometry, queries, keys = case
    few = measure_rows(formulas, geometry, queries, keys)
    idle = (0,) * 40
    many = measure_rows(formulas, geometry, queries + idle, keys + idle)
    assert len(few.numbers) == len(many.numbers)
    for field in fields(few):
        short, long = getattr(few, field.name), getattr(many, field.name)
        assert [*short] == [*long][: len(short)]


@given(geometries(), st.integers(1, 36))
def test_the_search_gives_up_no_plan_that_would_have_won(case, cores):
    blocks = Blocks(BY_COST, *case)
    if blocks.total_blocks:
        counts = cores_to_try(blocks, cores)
        plans = [divide(blocks, blocks.heads, count, FORCED_BLOCKS) for count in counts]
        assert best_division(blocks, cores) == min(plans, key=lambda plan: plan.dearest)


@given(geometries(), st.integers(1, 9))
def test_dealt_loads_are_those_of_dealing_row_by_row(case, cores):
    blocks, loads = Blocks(BY_BLOCKS, *case), [0] * cores
    turns = cycle([*range(cores), *reversed(range(cores))])
    for head in blocks.heads:
        for row in range(blocks.rows.counts[head // blocks.alike]):
            weight = blocks.point_of((head, row + 1, 0)) - blocks.point_of((head, row, 0))
            loads[next(turns)] += weight
    assert dealt_loads(blocks, cores) == loads
