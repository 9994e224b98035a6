"""For operators whose plain key alone says which struct the kernel reads."""

from collections.abc import Mapping

from tiling_core.declare.template import Launch
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


class KernelTable:
    """Each struct with the keys that read it, and what each key's kernel does."""

    def __init__(self, workspace_bytes: int, kernels: Mapping[Struct, Mapping[int, str]]) -> None:
        self.wires = [Wire(PlainKey(meanings), [struct]) for struct, meanings in kernels.items()]
        self._structs = {key: struct for struct, keys in kernels.items() for key in keys}
        self._workspace_bytes = workspace_bytes

    def launch(self, key: int, block_dim: int) -> Launch:
        return Launch(
            key=(key, {}),
            block_dim=block_dim,
            workspaces=[self._workspace_bytes],
            struct=self._structs[key],
        )
