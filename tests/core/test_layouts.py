import pytest

from tiling_core.engines.named_axes import LAYOUTS, Expected, Relation, compare
from tiling_core.model.tensors import Tensor

K = Tensor("/inputs/k", (2, 100, 8, 64), "float16")


def test_a_mismatch_names_the_axis_and_its_source():
    expected = {"B": Expected(2, "q"), "D": Expected(128, "q"), "T": Expected(1)}
    faults = compare(K, LAYOUTS["BSND"], expected)
    assert list(faults) == ["D"]
    assert faults["D"].pointer == "/inputs/k/shape"
    assert faults["D"].message.startswith("k: D is 64, but q has 128")


@pytest.mark.parametrize(
    ("relation", "passes"),
    [
        (Relation.EQUAL, [8]),
        (Relation.GREATER_EQUAL, [7, 8]),
        (Relation.LESS, [9]),
    ],
)
def test_the_actual_length_is_on_the_left(relation, passes):
    results = {n: compare(K, LAYOUTS["BSND"], {"N": Expected(n, "", relation)}) for n in (7, 8, 9)}
    assert [n for n, faults in results.items() if not faults] == passes


def test_a_wrong_rank_is_the_only_fault():
    faults = compare(K, LAYOUTS["TND"], {"D": Expected(1)})
    assert [fault.message for fault in faults.values()] == [
        "k: [2, 100, 8, 64] has rank 4, but must be [T, N, D]"
    ]


def test_products_of_axes_are_axes_too():
    sizes = LAYOUTS["PA_NZ"].read((10, 2, 8, 128, 16))
    assert sizes["D"] == 128
    assert "H is 512, but must be 1" in compare(K, LAYOUTS["BSND"], {"H": Expected(1)})["H"][1]
