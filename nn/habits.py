"""Names from torch.nn that `nn` lacks, each answered with what to write here."""

SPELLINGS = {
    "CrossEntropyLoss": "the function nn.cross_entropy(logits, targets)",
    "MSELoss": "the function nn.mse(outputs, targets)",
    "BCELoss": "the function nn.binary_cross_entropy(probabilities, targets)",
    "BCEWithLogitsLoss": "the function nn.binary_cross_entropy_with_logits(logits, targets)",
    "NLLLoss": "nn.cross_entropy(logits, targets), which includes the log_softmax",
    "LogSoftmax": "the function ag.log_softmax",
    "BatchNorm1d": "nn.BatchNorm(features), which takes any number of axes",
    "BatchNorm2d": "nn.BatchNorm(channels), which takes any number of axes",
    "ModuleList": "a plain list: a module finds the layers in its lists",
    "ModuleDict": "a plain dict: a module finds the layers in its dicts",
    "ParameterList": "a plain list: a module finds the parameters in its lists",
    "TransformerEncoderLayer": "nn.TransformerBlock(width, heads), which normalises first",
    "functional": "ag.relu, ag.softmax, nn.cross_entropy, nn.attention and so on",
    "init": "a layer's init=, or assign to its weight.data",
}


def name_advice(name: str) -> str:
    """What follows the error for a name that `nn` lacks."""
    return f". Write {SPELLINGS[name]}." if name in SPELLINGS else ""


def explain_size(error: TypeError) -> None:
    """Add a hint to the error of `x.size(0)`. Python raises it, because `size` is a plain int."""
    if error.args == ("'int' object is not callable",) and not hasattr(error, "__notes__"):
        error.add_note(
            "If you called x.size(0), as in torch: write x.shape[0]. x.size is a number."
        )
