"""Writes a function for one struct, as `dataclasses` does for a class.

A loop over the members would take twice as long. Only our own declarations' paths become source
text: a member's name, which may come from a user's header, is passed in as a value.
"""

from collections.abc import Callable
from typing import Any


class Function:
    """Gathers statements and the values that they use."""

    def __init__(self, parameters: str) -> None:
        self._lines = [f"def function({parameters}):"]
        self._values: dict[str, Any] = {}
        self._variables: dict[str, str] = {}

    def add(self, statement: str) -> None:
        self._lines.append(f"    {statement}")

    def name_of(self, value: object) -> str:
        name = f"given_{len(self._values)}"
        self._values[name] = value
        return name

    def follow(self, path: str) -> str:
        """Give an expression for a path such as "a.b.c", fetching "a.b" once for all its users."""
        owner, _, attribute = path.rpartition(".")
        if "." not in owner:
            return path
        if owner not in self._variables:
            fetch = self.follow(owner)
            self._variables[owner] = f"owner_{len(self._variables)}"
            self.add(f"{self._variables[owner]} = {fetch}")
        return f"{self._variables[owner]}.{attribute}"

    def compiled(self) -> Callable[..., Any]:
        exec("\n".join(self._lines), self._values)
        function: Callable[..., Any] = self._values["function"]
        return function
