"""How ApplyRotaryPosEmb fits tokens into the UB on A2 and A3: they are loaded, then computed."""

from typing import NamedTuple

from tiling_core.declare.template import Declined
from tiling_core.engines.rows import Deal, deal_rows, describe_deal
from tiling_core.model.arith import cut
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache.apply_rotary_pos_emb.problem import Problem

ONE_TOKEN_KEY, LOAD_AHEAD_KEY, LOAD_AND_COMPUTE_KEY = 1, 3, 4

# Quirk: this tiler reads the UB's size without taking off what the toolkit reserves.
_RESERVED_BYTES = 256
_REPEAT_BYTES = 256


class Token(NamedTuple):
    """What one token's rotated channels take in the UB. bfloat16 is computed as float32."""

    heads_bytes: int
    cos_bytes: int
    wide_sin_bytes: int
    widened_bytes: int
    stored_blocks: int
    computed_blocks: int
    lanes: int

    @property
    def alone_bytes(self) -> int:
        return 4 * self.heads_bytes + 2 * self.cos_bytes + self.widened_bytes

    @property
    def loaded_bytes(self) -> int:
        return 3 * self.heads_bytes + 4 * self.cos_bytes

    @property
    def computed_bytes(self) -> int:
        return self.loaded_bytes + 2 * self.heads_bytes + self.widened_bytes


class Loop(NamedTuple):
    """The rounds before the last, and the tokens in the last."""

    before_last: int = 0
    last: int = 0


class Loops(NamedTuple):
    """A core's tokens come in loads, and a load is computed in steps."""

    per_load: int = 0
    per_step: int = 0
    loads: Loop = Loop()
    last_core_loads: Loop = Loop()
    full_load_steps: Loop = Loop()
    last_load_steps: Loop = Loop()
    last_core_steps: Loop = Loop()


class Counts(NamedTuple):
    """The counts for the kernel's instructions, whose meanings depend on the key."""

    multiply: int
    halves: int
    query_blocks: int
    key_blocks: int = 0
    half_blocks: int = 0


class Plan(NamedTuple):
    key: int
    deal: Deal
    ub_bytes: int
    token: Token
    loops: Loops
    counts: Counts


def _token(problem: Problem) -> Token:
    stored = problem.rotated * BYTES[problem.dtype]
    computed_bytes = 2 if problem.dtype == "float16" else 4
    computed = problem.rotated * computed_bytes
    return Token(
        heads_bytes=problem.heads * computed,
        cos_bytes=stored,
        wide_sin_bytes=computed,
        widened_bytes=2 * computed if problem.dtype == "bfloat16" else 0,
        stored_blocks=stored // BLOCK_BYTES,
        computed_blocks=computed // BLOCK_BYTES,
        lanes=min(problem.rotated, _REPEAT_BYTES // computed_bytes),
    )


def one_token(problem: Problem, platform: Platform) -> Plan | Declined:
    tokens = problem.batch * problem.sequence
    if tokens > platform.aiv_cores:
        return Declined("there are more tokens than cores")
    token, ub_bytes = _token(problem), platform.ub_bytes + _RESERVED_BYTES
    if token.alone_bytes > ub_bytes:
        return Declined(f"a token takes {token.alone_bytes} bytes, and the UB has {ub_bytes}")
    counts = Counts(
        multiply=problem.heads * problem.rotated,
        halves=problem.rotated // token.lanes,
        query_blocks=token.computed_blocks // 2,
    )
    deal = deal_rows(tokens, platform.aiv_cores)
    return Plan(ONE_TOKEN_KEY, deal, ub_bytes, token, Loops(), counts)


def _loop(tokens: int, each: int) -> Loop:
    rounds, last = cut(tokens, each)
    return Loop(rounds - 1, last)


def _loops(deal: Deal, per_load: int, per_step: int) -> Loops:
    loads, last_core_loads = _loop(deal.per_core, per_load), _loop(deal.last, per_load)
    return Loops(
        per_load,
        per_step,
        loads,
        last_core_loads,
        full_load_steps=_loop(per_load, per_step),
        last_load_steps=_loop(loads.last, per_step),
        last_core_steps=_loop(last_core_loads.last, per_step),
    )


def many_tokens(problem: Problem, platform: Platform) -> Plan:
    deal = deal_rows(problem.batch * problem.sequence, platform.aiv_cores)
    token, ub_bytes = _token(problem), platform.ub_bytes + _RESERVED_BYTES
    fitting, spare_bytes = divmod(ub_bytes, token.computed_bytes)
    if fitting == 0:
        raise refuse(
            "/inputs/query/shape",
            f"a token's {problem.query_heads} query and {problem.key_heads} key heads take "
            f"{token.computed_bytes} bytes with their working buffers, but must fit the UB's "
            f"{ub_bytes}; rotate fewer heads in one call",
        )
    loads_ahead = problem.dtype != "bfloat16" and fitting <= deal.per_core
    ahead = spare_bytes // token.loaded_bytes if loads_ahead else 0
    per_step = min(fitting, deal.per_core)
    counts = Counts(
        multiply=problem.heads * token.computed_blocks,
        halves=problem.query_heads * problem.rotated // 2,
        query_blocks=problem.query_heads * token.stored_blocks,
        key_blocks=problem.key_heads * token.stored_blocks,
        half_blocks=token.computed_blocks // 2,
    )
    key = LOAD_AHEAD_KEY if ahead else LOAD_AND_COMPUTE_KEY
    return Plan(key, deal, ub_bytes, token, _loops(deal, per_step + ahead, per_step), counts)


def steps(problem: Problem, plan: Plan) -> list[str]:
    token, loops = plan.token, plan.loops
    sentences = [
        f"A token has {problem.query_heads} query and {problem.key_heads} key heads, and "
        f"{problem.rotated} channels of each turn.",
        describe_deal(plan.deal, "token"),
    ]
    room = f"of the {plan.ub_bytes} bytes that this tiler counts in the UB"
    if plan.key == ONE_TOKEN_KEY:
        return [*sentences, f"With its working buffers a token takes {token.alone_bytes} {room}."]
    sentences.append(
        f"With its working buffers a token takes {token.computed_bytes} {room}, and a core "
        f"computes {loops.per_step} at a time."
    )
    if plan.key == LOAD_AHEAD_KEY:
        sentences.append(
            f"What is left holds {loops.per_load - loops.per_step} more that only wait, at "
            f"{token.loaded_bytes} bytes each."
        )
    loads = counted(loops.loads.before_last + 1, "load")
    return [*sentences, f"A core's share comes in {loads} of at most {loops.per_load}."]
