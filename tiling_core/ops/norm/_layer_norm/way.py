"""A template with its own keys and struct, as every template of a layer norm has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.model.hardware import LEAST_WORKSPACE_BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._layer_norm.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


class _Launchable(Protocol):
    @property
    def key(self) -> int: ...

    @property
    def cores(self) -> int: ...


_Plan = TypeVar("_Plan", bound=_Launchable)


@dataclass(frozen=True, kw_only=True)
class Way(Generic[_Plan]):
    """`describe` gives the sentences between the one on the rows and the one on the key."""

    name: str
    when: str
    keys: PlainKey
    struct: Struct
    workspace: int = LEAST_WORKSPACE_BYTES
    plan: Callable[[Problem, Platform], _Plan | Declined]
    describe: Callable[[Problem, _Plan], list[str]]
    shares: Callable[[Problem, Readback], Shares]

    def launch(self, _: Problem, plan: _Plan) -> Launch:
        return Launch(
            key=self.keys.pack(plan.key),
            block_dim=plan.cores,
            workspaces=[self.workspace],
            struct=self.struct,
        )

    def steps(self, problem: Problem, plan: _Plan) -> list[str]:
        key = f"The key is {plan.key}: {self.keys.meanings[plan.key]}."
        return [problem.x.describe(), *self.describe(problem, plan), key]


def tiler_of(
    rows: Mapping[str, Sequence[Row]],
    check: Callable[[Call], tuple[Problem, Inferred]],
    ways: Sequence[Way[Any]],
) -> Tiler[Problem]:
    return Tiler(
        rows=rows,
        check=check,
        templates=[
            Template(
                name=way.name,
                when=way.when,
                plan=way.plan,
                launch=way.launch,
                steps=way.steps,
                shares=way.shares,
            )
            for way in ways
        ],
        wires=[Wire(way.keys, [way.struct]) for way in ways],
        hazards=[SHAPE_MISMATCH],
    )
