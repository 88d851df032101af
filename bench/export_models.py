"""Fetches or exports one of the real models. Runs in the environment that has PyTorch: `export_models.py NAME FILE`."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

OPSET = 18


def minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def export_logits(model: Any, name: str, example: Any, axes: dict[int, str], path: Path) -> None:
    """Exports a Transformers model of one input. The logits share that input's dynamic `axes`."""
    import torch

    class Logits(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, value: Any) -> Any:
            # Without a mask, a language model looks for packed sequences, with an operator that cannot be exported.
            options = {"attention_mask": torch.ones_like(value), "use_cache": False} if name == "input_ids" else {}
            return self.model(**{name: value}, **options).logits

    torch.onnx.export(
        Logits().eval(),
        (example,),
        str(path),
        input_names=[name],
        output_names=["logits"],
        dynamic_axes={name: axes, "logits": axes},
        opset_version=OPSET,
        dynamo=False,
    )


def distilgpt2(path: Path) -> None:
    import torch
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    tokens = torch.arange(16).reshape(2, 8)
    export_logits(model, "input_ids", tokens, {0: "batch", 1: "sequence"}, path)


def resnet50(path: Path) -> None:
    import torch
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    export_logits(model, "pixel_values", torch.zeros(2, 3, 224, 224), {0: "batch"}, path)


MAKERS: dict[str, Callable[[Path], None]] = {"minilm": minilm, "distilgpt2": distilgpt2, "resnet50": resnet50}

if __name__ == "__main__":
    target = Path(sys.argv[2])
    partial = target.with_suffix(".partial")
    MAKERS[sys.argv[1]](partial)
    partial.rename(target)
