"""The table that tells each core in which tensor, and where in it, its run of columns ends."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Ends(NamedTuple):
    """One slot for each core: a tensor's index, and how many of its columns lie before the end."""

    tensors: Sequence[int]
    offsets: Sequence[int]

    def over(self, older: "Ends") -> "Ends":
        """Give what is left in a table that held `older`, once this is written over its start."""
        written = len(self.tensors)
        return Ends(
            [*self.tensors, *older.tensors[written:]], [*self.offsets, *older.offsets[written:]]
        )


NO_ENDS = Ends((), ())


def ends_of_runs(widths: Sequence[int], run: int, bands: int = 1) -> Ends:
    """Record runs of columns, once for each band of rows.

    Widths 5 and 6 in runs of 4 end at column 4 of tensor 0, then at columns 3 and 6 of tensor 1.
    """
    starts = [*accumulate(widths, initial=0)]
    tensor, tensors, offsets = 0, [], []
    for end in range(run, starts[-1] + 1, run):
        while starts[tensor + 1] < end:
            tensor += 1
        tensors.append(tensor)
        offsets.append(end - starts[tensor])
    if starts[-1] % run:
        tensors.append(len(widths) - 1)
        offsets.append(widths[-1])
    return Ends(tensors * bands, offsets * bands)
