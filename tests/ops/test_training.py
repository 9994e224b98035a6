"""What the activations, losses and optimiser steps say, and how their records are checked."""

import json

import pytest

from tests.corpus import ROOT
from tests.support import codes, example, refusal, tensor
from tiling_core import tile
from tiling_core.ops.elementwise._table import declare


def floats(*shape):
    return tensor("float32", *shape)


def halves(*shape):
    return tensor("float16", *shape)


def on(name, ub_bytes):
    return {"name": name, "ub_bytes": ub_bytes}


REFUSALS = [
    ("AddN", {"attrs": {"N": 4}}, "/attrs/N", "must be 3"),
    (
        "AddN",
        {"inputs": {"x": [halves(4)] * 2047 + [halves(5)]}, "attrs": {"N": 2048}},
        "/inputs/x/2047/shape",
        "x[2047] is [5], but must have the shape of x[0]",
    ),
    ("ApplyAdam", {"inputs": {"lr": floats(2)}}, "/inputs/lr/shape", "exactly one element"),
    ("ApplyAdam", {"inputs": {"grad": floats(7)}}, "/inputs/grad/shape", "the shape of var"),
    (
        "ApplyGradientDescent",
        {"outputs": {"var": floats(1)}},
        "/outputs/var/shape",
        "the shape of the input var",
    ),
    (
        "ApplyAdamWV2",
        {"platform": "910B1", "attrs": {"amsgrad": True}},
        "/inputs/max_grad_norm",
        "needs max_grad_norm",
    ),
    ("ReluV2", {"inputs": {"x": halves()}}, "/inputs/x/shape", "a multiple of 8"),
    ("Relu", {"platform": "910B1"}, "/platform", "the toolkit may ship a closed one"),
    ("Pows", {"platform": on("910B1", 3071)}, "/platform/ub_bytes", "3072 or more"),
    ("Pow", {"platform": on("950PR_9589", 8703)}, "/platform/ub_bytes", "8736 or more"),
    ("ClipByValue", {"platform": on("950PR_9589", 511)}, "/platform/ub_bytes", "512 or more"),
    (
        "MseLossGrad",
        {"inputs": {"predict": floats(0, 1, 1), "label": floats(1)}},
        "/inputs/predict/shape",
        "empty",
    ),
    (
        "MseLoss",
        {"inputs": {"predict": floats(), "label": floats(1)}},
        "/inputs/label/shape",
        "nor take [] as [1]",
    ),
    ("Renorm", {"attrs": {"dim": -1}}, "/attrs/dim", "from 0 to 1"),
    ("Renorm", {"inputs": {"x": floats()}}, "/attrs/dim", "x is a scalar"),
    (
        "SigmoidCrossEntropyWithLogitsV2",
        {"attrs": {"reduction": None}},
        "/attrs/reduction",
        '"none"',
    ),
]


@pytest.mark.parametrize(("op", "changes", "pointer", "words"), REFUSALS)
def test_refusals(op, changes, pointer, words):
    (error,) = refusal(op, example(op, **changes)).errors
    assert error["pointer"] == pointer
    assert words in error["message"]


def test_weights_that_upstream_reads_out_of_bounds_are_not_covered():
    request = example("PReluGradReduce", inputs={"weights": halves(64, 1, 1)})
    assert refusal("PReluGradReduce", request).code == "not_covered"


def test_independent_faults_of_shape_come_together():
    request = example("ApplyMomentum", inputs={"accum": floats(3), "lr": floats(2)})
    pointers = [error["pointer"] for error in refusal("ApplyMomentum", request).errors]
    assert pointers == ["/inputs/accum/shape", "/inputs/lr/shape"]


WARNINGS = [
    ("Swish", {"attrs": {"scale": "-inf"}}, ["scale_misread"]),
    ("ApplyAdamW", {"attrs": {"amsgrad": True}}, ["uses_absent_input"]),
    ("ApplyAdamWV2", {"attrs": {"amsgrad": True}}, ["uses_absent_input"]),
    ("ApplyAdamD", {"inputs": {"m": floats(1)}}, ["reads_past_input", "outputs_unequal"]),
    ("ThresholdV2", {"inputs": {"value": halves()}}, []),
    ("Pows", {"inputs": {"x2": floats(4096)}}, ["input_left_unread"]),
    ("Pows", {"inputs": {"x1": floats(0)}}, ["empty_launch"]),
    ("Pows", {"platform": on("910B1", 4096), "inputs": {"x1": floats(4095)}}, ["tile_exceeds_ub"]),
    ("PReluGradUpdate", {"inputs": {"weights": halves(1, 64)}}, ["input_left_unread"]),
]


@pytest.mark.parametrize(("op", "changes", "expected"), WARNINGS)
def test_warnings(op, changes, expected):
    assert codes(op, example(op, **changes)) == expected


def test_the_direct_entry_stretches_nothing_into_a_single_element():
    request = example("TanhGrad", inputs={"y": floats(), "dy": floats(1, 1)})
    assert tile("TanhGrad", **request).decoded["input0Strides"][:2] == [1, 0]


MISH_GRAD = json.loads((ROOT / "tiling_core/ops/elementwise/mish_grad.json").read_text())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"optional": ["tanh"]}, "optional names"),
        ({"equal": ["grad", "x_grad"]}, "equal names"),
        ({"single": ["tanhx"]}, "single names"),
        ({"infer_from": {"y": ["x"]}}, "infer_from names"),
        ({"infer_from": {"x_grad": ["tanhx"]}}, "infer_from names"),
        ({"variant_from": ["mode"]}, "variant_from names"),
        ({"rows": MISH_GRAD["rows"][1:]}, "has the variants"),
    ],
)
def test_a_record_that_a_request_could_break_does_not_load(change, words, tmp_path):
    (tmp_path / "mish_grad.json").write_text(json.dumps(MISH_GRAD | change))
    with pytest.raises(ValueError, match=words):
        declare(tmp_path / "mish_grad.json")
