import json

import pytest

import tracekit
from tests.support import FIXTURES
from tests.torch_traces import arguments
from tracekit.analysis.operators.models import MODELS, cost

THEIRS = json.loads((FIXTURES / "chrome/flop-counts.expected.json").read_text())
# Our count from PyTorch's, where the two differ by design.
DIFFERENCES = {
    # PyTorch counts the weight's gradient as if the 4 groups were one.
    ("groups", "aten::convolution_backward"): lambda flop: flop / 4,
    # A bias adds one operation for each element of the result, and so does its gradient.
    ("bias", "aten::addmm"): lambda flop: flop + 5 * 7,
    ("bias", "aten::convolution"): lambda flop: flop + 5 * 48,
    ("bias", "aten::convolution_backward"): lambda flop: flop + 5 * 48,
    # A fused kernel skips what a causal mask hides.
    ("causal", "aten::_scaled_dot_product_flash_attention"): lambda flop: flop / 2,
    ("causal", "aten::_scaled_dot_product_flash_attention_backward"): lambda flop: flop / 2,
}


@pytest.fixture(scope="module")
def trace():
    with tracekit.open(FIXTURES / "chrome/flop-counts.json.gz") as opened:
        yield opened


@pytest.mark.parametrize("case", THEIRS)
def test_flop_agree_with_pytorchs_flop_counter(trace, case):
    ours = {row["name"]: row["flop"] for row in trace.report("operators", range=f"case {case}").to_pylist()}
    expected = {name: DIFFERENCES.get((case, name), int)(flop) for name, flop in THEIRS[case].items()}
    assert expected
    assert {name: ours[name] for name in expected} == expected


def cost_of(name, *given, strides=None, related=None, **more):
    args = arguments(*given, **more)
    texts = args["Input Dims"], args["Input type"], strides, args["Concrete Inputs"], related
    found = cost(f"aten::{name}", *(text and json.dumps(text) for text in texts))
    return found and (found.flop, found.bytes)


X, W, HEADS = [1, 4, 8, 8], [6, 4, 3, 3], [16, 8, 256, 64]


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("addmm", ([2048], [4096, 512], [512, 2048]), (8_598_323_200, 23_072_768)),
        ("mv", ([3, 5], [5]), (30, 46)),
        ("dot", ([5], [5]), (10, 22)),
        ("_scaled_dot_product_cudnn_attention", (*[HEADS] * 3, None, "True", "0.1", "False"), (2**31, 2**24)),
        ("_flash_attention_forward", (*[[1, 10, 2, 4]] * 3, None, None, "10", "10", "0.", "False"), (3200, 640)),
        ("cudnn_convolution", (X, W, "[1, 1]", "[2, 2]", "[1, 1]", "1"), (2 * 96 * 36, 2 * (256 + 216 + 96))),
        (
            "cudnn_convolution_transpose",
            (X, [4, 3, 2, 2], "[0, 0]", "[0, 0]", "[2, 2]", "[1, 1]", "2"),
            (2 * 256 * 12, 2 * (256 + 48 + 6 * 256)),
        ),
        ("max_pool2d_with_indices", (X, "[2, 2]", "[]", "[0, 0]", "[1, 1]", "False"), (256, 512 + 64 * 10)),
        ("mul", ([4, 1], [5]), (20, 58)),
        ("add_", ([4, 5], "1", "1"), (20, 80)),
        ("lt", ([10], "0.5"), (10, 30)),
        ("sum", ([4, 5], "[-1]", "False"), (20, 48)),
        ("sum", ([4, 5], "6"), (20, 42)),
        ("native_layer_norm", ([4, 5], "[5]", [5], [5]), (160, 80)),
        ("copy_", ([4, 5], [5]), (0, 50)),
        ("index_select", ([100, 5], "0", [2]), (0, 44)),
        # A causal mask over more keys than queries, a sliding window, and strides that were not recorded.
        ("_scaled_dot_product_flash_attention", ([1, 1, 2, 4], [1, 1, 9, 4], [1, 1, 9, 4], "0.", "True"), None),
        ("_flash_attention_forward", (*[HEADS] * 3, None, None, "8", "8", "0.", "True", "False", "1.", "3", "0"), None),
        ("cudnn_convolution", (X, W, None, None, None), None),
    ],
)
def test_known_costs(name, given, expected):
    assert cost_of(name, *given) == expected


def test_an_expanded_tensor_is_read_once():
    assert cost_of("neg", [4, 5], strides=[[1, 0]]) == (20, 8 + 40)


def test_an_old_trace_takes_a_convolutions_result_from_its_gradient():
    assert cost_of("cudnn_convolution", X, W, None, None, None, related=[[1, 6, 4, 4]])[0] == 2 * 96 * 36


@pytest.mark.parametrize("text", ["[]", "{}", "7", "[[-1], null]", '["float", "float"]', "[[[1]], [1e99]]", "[1,"])
def test_arguments_of_another_form_give_no_cost(text):
    for name in MODELS:
        assert cost(name, text, '["float", "float", "float"]', text, text, text) is None


def test_a_gpus_trace_of_a_convolutional_net_agrees_too():
    with tracekit.open(FIXTURES / "chrome/convnet.json.gz") as opened:
        ours = {row["name"]: row["flop"] for row in opened.report("operators").to_pylist()}
        [memory] = opened.report("memory").to_pylist()
    # The counts are flop_counter's for one of the six steps. Two layers have 128 and 4 groups, and one has a bias.
    bias, depthwise, grouped = 64 * 128 * 56 * 56, 2 * 64 * 128 * 56 * 56 * 9, 2 * 64 * 256 * 28 * 28 * 32 * 9
    assert ours["aten::convolution"] == 6 * (78_868_643_840 + bias)
    assert ours["aten::convolution_backward"] == 6 * (223_555_354_624 + bias - 127 * depthwise - 3 * grouped)
    # The peak is what PyTorch's allocator reported. Each step keeps its 64 by 16 outputs.
    assert (memory["peak_bytes"], memory["growth_bytes"]) == (1_401_398_784, 4096)
