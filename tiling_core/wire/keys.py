"""Tiling keys: a plain number, or a kernel's template parameters packed into 64 bits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from tiling_core.model.errors import refuse
from tiling_core.model.wording import listed

KEY_POINTER = "/tiling_key"
KeyFields = dict[str, int]
# The number, and its parameters by name.
Key = tuple[int, KeyFields]


class Param(NamedTuple):
    """A template parameter. A key holds the index of its value in `values`, unless `literal`."""

    name: str
    bits: int
    values: Sequence[int]
    meaning: str
    literal: bool = False

    @property
    def codes(self) -> dict[int, int]:
        """What the key's bits hold for each value."""
        return {value: value if self.literal else index for index, value in enumerate(self.values)}


def flag(name: str, meaning: str) -> Param:
    return Param(name, 1, (0, 1), meaning)


def number(name: str, bits: int, meaning: str, among: Iterable[int]) -> Param:
    """Declare a parameter that is stored as its value."""
    return Param(name, bits, sorted(among), meaning, literal=True)


def describe_key(key: Key) -> str:
    """Give "65550 (schMode 999, userDef 1)", or the bare number of a plain key."""
    values = ", ".join(f"{name} {value}" for name, value in key[1].items())
    return f"{key[0]} ({values})" if values else str(key[0])


class PlainKey:
    """Keys that are bare numbers, each with what its kernel does."""

    params: tuple[Param, ...] = ()

    def __init__(self, meanings: Mapping[int, str]) -> None:
        self.meanings = meanings

    def pack(self, key: int) -> Key:
        if key not in self.meanings:
            raise ValueError(f"key {key} is not declared")
        return key, {}

    def read(self, key: int) -> KeyFields:
        """Refuse a key that names no kernel."""
        if key not in self.meanings:
            keys = sorted(self.meanings)
            message = f"key {key} names no kernel; this operator has {listed(keys, 'and')}"
            raise refuse(KEY_POINTER, message, keys)
        return {}


class PackedKey:
    """Parameters that follow each other from bit 0 upward.

    `compiled` sees the fields of a key that is read, and raises `TilingError` for a combination
    that the kernel does not compile, or that is real but not covered here.
    """

    def __init__(self, *params: Param, compiled: Callable[[KeyFields], None] | None = None) -> None:
        self.params = params
        *self.shifts, self.bits = accumulate((param.bits for param in params), initial=0)
        if self.bits > 64 or any(max(p.codes.values()) >> p.bits for p in params):
            raise ValueError("the parameters do not fit their bits")
        self._compiled = compiled
        # The kernels that have been asked for, by their parameters' values.
        self._kernels: dict[tuple[int, ...], Key] = {}

    def pack(self, *values: int) -> Key:
        """Pack one value for each parameter, in order."""
        key, fields = self._kernels.get(values) or self._add_kernel(values)
        return key, fields.copy()

    def _add_kernel(self, values: tuple[int, ...]) -> Key:
        key, fields = 0, {}
        for param, shift, value in zip(self.params, self.shifts, values, strict=True):
            key |= param.codes[value] << shift
            fields[param.name] = int(value)
        return self._kernels.setdefault(values, (key, fields))

    def read(self, key: int) -> KeyFields:
        """Give the parameters' values, or refuse the key, naming the parameter at fault."""
        fields = {}
        for param, shift in zip(self.params, self.shifts, strict=True):
            code = (key >> shift) & ((1 << param.bits) - 1)
            values = {code: value for value, code in param.codes.items()}
            if code not in values:
                meaning = f" (for {listed(param.values)})" if [*values] != [*param.values] else ""
                raise refuse(
                    KEY_POINTER,
                    f"key {key} names no kernel: {param.name} (bits {shift} to "
                    f"{shift + param.bits - 1}) is {code}, but must be {listed(values)}{meaning}",
                    [*values],
                )
            fields[param.name] = values[code]
        if key >> self.bits:
            raise refuse(
                KEY_POINTER,
                f"key {key} names no kernel: it has bits set above {self.params[-1].name}, the "
                f"last parameter, which ends at bit {self.bits - 1}",
            )
        if self._compiled:
            self._compiled(fields)
        return fields
