"""Fetches or exports a real model, in the environment that has PyTorch: `python -m bench.export_models NAME FILE`."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.real_models import REAL_MODELS, RealModel

OPSET = 18


def download(model: RealModel, folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(shutil.copy(hf_hub_download(model.repository, model.file), folder))


def export_with_optimum(model: RealModel, folder: Path) -> Path:
    from optimum.exporters.onnx import main_export

    merges = "merged" in model.file
    main_export(model.repository, folder, task=model.task, do_validation=False, no_post_process=not merges)
    return folder / model.file


def export_with_dynamo(model: RealModel, folder: Path) -> Path:
    import torch
    import transformers

    auto_class = getattr(transformers, f"AutoModelFor{model.task}" if model.task else "AutoModel")
    network = auto_class.from_pretrained(model.repository, attn_implementation="eager")
    reads_text = network.main_input_name == "input_ids"

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, value: Any) -> Any:
            options = {"attention_mask": torch.ones_like(value)} if reads_text else {}
            return self.network(value, **options)[0]

    network.config.use_cache = False
    axes = {0: "batch_size", 1: "sequence_length"} if reads_text else {0: "batch_size"}
    torch.onnx.export(
        FirstOutput().eval(),
        (torch.arange(16).reshape(2, 8) if reads_text else torch.zeros(2, 3, 224, 224),),
        folder / model.file,
        input_names=[network.main_input_name],
        output_names=["logits" if model.task else "features"],
        dynamic_shapes=(axes,),
        opset_version=OPSET,
        dynamo=True,
        optimize=False,
        external_data=False,
    )
    return folder / model.file


if __name__ == "__main__":
    wanted, target = REAL_MODELS[sys.argv[1]], Path(sys.argv[2])
    maker = {"published": download, "torchscript": export_with_optimum, "dynamo": export_with_dynamo}[wanted.exporter]
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        maker(wanted, Path(scratch)).rename(target)
