"""Tables of plain keys: with those that are not covered, and with the struct that each reads."""

from collections.abc import Mapping

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Launch
from tiling_core.wire.keys import KEY_POINTER, KeyFields, PlainKey
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


class PartialKey(PlainKey):
    """Some of an operator's keys. CANN also has kernels for the `uncovered` ones."""

    def __init__(self, meanings: Mapping[int, str], uncovered: Mapping[int, str]) -> None:
        super().__init__(meanings)
        self._uncovered = uncovered

    def read(self, key: int) -> KeyFields:
        if key in self._uncovered:
            raise unbuilt(KEY_POINTER, f"key {key} is CANN's kernel for {self._uncovered[key]}")
        return super().read(key)


class KernelTable:
    """Each struct with the keys that read it, and what each key's kernel does."""

    def __init__(
        self,
        workspace_bytes: int,
        kernels: Mapping[Struct, Mapping[int, str]],
        uncovered: Mapping[int, str] | None = None,
    ) -> None:
        self.wires = [
            Wire(PartialKey(meanings, uncovered or {}), [struct])
            for struct, meanings in kernels.items()
        ]
        self._structs = {key: struct for struct, keys in kernels.items() for key in keys}
        self._workspace_bytes = workspace_bytes

    def launch(self, key: int, block_dim: int) -> Launch:
        return Launch(
            key=(key, {}),
            block_dim=block_dim,
            workspaces=[self._workspace_bytes],
            struct=self._structs[key],
        )
