"""PyTorch's functions that do no arithmetic, by kind; and why each of the rest is refused."""

from collections.abc import Mapping
from typing import Any


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AUGMENTED = ("iadd", "isub", "imul", "idiv", "itruediv", "ipow", "iand", "ior", "ixor", "imod")
# These change a tensor's shape or flags in place, and not its values.
_HARMLESS = "requires_grad detach squeeze unsqueeze t transpose swapaxes swapdims share_memory"

# They ask about a tensor, and not about its values. Views that are properties come by "get".
QUESTIONS = _names(
    "get set len size dim ndimension numel nelement stride storage_offset element_size "
    "data_ptr is_contiguous is_floating_point is_complex is_inference get_device "
    "result_type untyped_storage hash repr format register_hook retain_grad has_names"
)
# They take only a tensor's shape and type.
LOOK_ALIKES = _names(
    "zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty"
)
CASTS = _names(
    "to type type_as float double half bfloat16 int long short byte char bool cpu cuda "
    "clone contiguous deepcopy tensor as_tensor asarray"
)
OF_FIRST_ALONE = _names("to type_as expand_as view_as reshape_as")
# They take data out of the trace, or give a shape that depends on it.
_LEAKS = (
    "item tolist numpy array dlpack truth to_int to_float index is_nonzero equal allclose contains"
)
_SELECTIONS = "nonzero argwhere masked_select unique unique_consecutive bincount"
BRANCHING = _names(f"{_LEAKS} {_SELECTIONS}")
# The arguments from the second to this one are places, which must not be data.
INDEXING = {"getitem": 2, "setitem": 2, "masked_fill": 2, "index_put": 2, "take": 2}
INDEXING |= dict.fromkeys(("index_select", "gather", "index_copy", "index_fill"), 3)

# They copy elements. Each has the arguments that hold the values.
MOVES: dict[str, tuple[int | str, ...]] = {
    **dict.fromkeys(
        _names(
            "reshape reshape_as flatten unflatten ravel repeat tile repeat_interleave getitem "
            "index_select gather take flip fliplr flipud roll rot90 narrow_copy unfold "
            "pixel_shuffle pixel_unshuffle channel_shuffle interpolate tril triu"
        ),
        (0, "input"),
    ),
    **dict.fromkeys(
        _names("cat concat concatenate stack hstack vstack dstack column_stack"), (0, "tensors")
    ),
    **dict.fromkeys(("setitem", "masked_fill", "index_put"), (0, 2, "value", "values")),
    **dict.fromkeys(("pad", "index_copy", "index_fill"), (0, 3, "input", "value", "source")),
}

NOISE = (
    "draws random numbers ({}), and the hardware has no noise; add it only while self.training. "
    "Allowed: spikes drawn from x alone, by torch.bernoulli or by comparing it with torch.rand"
)
_AT_THE_END = (
    "which the hardware cannot compute, be it for attention or a gate; it may be the last thing "
    "that call does, and then stays on the host. Between layers, use spiking neurons"
)
_PROBLEMS = {
    _LEAKS: "takes a value that depends on the data out of PyTorch (by if, item, tolist or numpy), "
    "as for a branch, and the hardware does the same in every step; run a fixed number of steps, "
    "return a tensor, and decide or log outside call",
    _SELECTIONS: "picks elements by a condition or an index that depends on the data, which is a "
    "branch, and the hardware's wiring is fixed; use constant indices",
    "softmax log_softmax sigmoid tanh": f"applies {{}}, {_AT_THE_END}",
    "scaled_dot_product_attention multi_head_attention_forward native_multi_head_attention "
    "transformer_encoder_layer_fwd": "has attention ({}), a product of two activations, and the "
    "hardware multiplies only by constants; mix the tokens with a Linear or a convolution",
    "layer_norm group_norm instance_norm rms_norm normalize norm std var local_response_norm": "nor"
    "malises by the data's own statistics ({}), and the hardware multiplies only by constants; "
    "use batch normalisation, or a fixed mean and deviation",
    "dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout": "drops values at "
    "random ({}), as in training mode; pass training=self.training, and call model.eval()",
    "argmax argmin argsort topk sort": "uses the places of the largest values, which the hardware "
    "does not give; return the scores, and pick the class outside call",
    "lstm gru rnn_tanh rnn_relu lstm_cell gru_cell": "is a recurrent layer of ordinary neurons "
    "({}); use a recurrent layer of spiking ones",
    "conv_transpose1d conv_transpose2d conv_transpose3d": "is a transposed convolution; upsample "
    'with mode="nearest", and convolve',
    "round floor ceil trunc fake_quantize_per_tensor_affine": "rounds its activations, and snnrtl "
    "chooses their precision itself; round only the weights, or round x before it is the example",
}
_UNKNOWN = (
    "applies {} to data, which the hardware cannot do; it has weights, sums, pools, constants and "
    "neurons. Do it to x before it is the example, or to the output after call. If this is a "
    "neuron of your own, describe its class with neurons="
)
_CONVERSIONS = {"__bool__": "truth", "__int__": "to_int", "__float__": "to_float"}


def name_of(func: Any) -> str:
    """The same for a function, a method, an operator and their forms in place."""
    full = str(getattr(func, "__name__", func))
    name = _CONVERSIONS.get(full) or full.strip("_")
    return name[1:] if name in _AUGMENTED else name


def changes_in_place(func: Any, kwargs: Mapping[str, Any]) -> bool:
    """It writes to its first argument."""
    full = str(getattr(func, "__name__", func))
    if full.endswith("__"):
        return full.strip("_") in (*_AUGMENTED, "setitem")
    if "dropout" in full and not kwargs.get("training", True):
        return False
    return bool(kwargs.get("inplace")) or (
        full.endswith("_") and full[:-1] not in _HARMLESS.split()
    )


def problem_with(name: str) -> str:
    known = (text for names, text in _PROBLEMS.items() if name in names.split())
    return next(known, _UNKNOWN).format(name)
