"""Public models, as their publishers or one of PyTorch's two exporters wrote them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class RealModel:
    repository: str
    exporter: Literal["published", "torchscript", "dynamo"]
    """`torchscript` is Optimum's exporter, and `dynamo` is `torch.onnx.export` without its own optimizer."""
    sizes: dict[str, int] = field(default_factory=dict)
    """A size that is left out is 1."""
    task: str = ""
    file: str = "model.onnx"
    amplifies_rounding: bool = False
    """Its outputs change visibly with the last bit of an input, so only their shapes are compared."""
    transformer: tuple[str, int, int] | None = None
    """The model type, heads and width, for ONNX Runtime's transformer optimizer."""
    pinned: Sequence[str] = ()
    """The sizes that the run for `--target onnxruntime` promises. It assumes the others."""


MINILM = "Xenova/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
WHISPER = "openai/whisper-tiny"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DINO = "facebook/dinov2-small"
SPEECH_TASK = "automatic-speech-recognition-with-past"
SENTENCE = {"sequence_length": 128}
PICTURE = {"num_channels": 3, "height": 224, "width": 224}

REAL_MODELS = {
    "minilm": RealModel(MINILM, "published", SENTENCE, file="onnx/model.onnx", transformer=("bert", 12, 384)),
    "minilm_int8": RealModel(MINILM, "published", SENTENCE, file="onnx/model_quantized.onnx", amplifies_rounding=True),
    "piper": RealModel(
        "rhasspy/piper-voices",
        "published",
        {"phonemes": 60},
        file="en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    ),
    "kokoro": RealModel(
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "published",
        {"sequence_length": 12},
        file="onnx/model.onnx",
        amplifies_rounding=True,
    ),
    "distilbert": RealModel(DISTILBERT, "torchscript", SENTENCE, "text-classification", transformer=("bert", 12, 768)),
    "whisper_encoder": RealModel(
        WHISPER, "torchscript", {}, SPEECH_TASK, "encoder_model.onnx", transformer=("bart", 6, 384)
    ),
    "whisper_decoder": RealModel(
        WHISPER,
        "torchscript",
        {"past_decoder_sequence_length": 32, "encoder_sequence_length": 1500},
        SPEECH_TASK,
        "decoder_model_merged.onnx",
    ),
    "t5_encoder": RealModel(
        "google-t5/t5-small",
        "torchscript",
        {"encoder_sequence_length": 128},
        "text2text-generation-with-past",
        "encoder_model.onnx",
        transformer=("t5", 8, 512),
    ),
    "distilgpt2": RealModel(
        "distilbert/distilgpt2", "torchscript", SENTENCE, "text-generation", transformer=("gpt2", 12, 768)
    ),
    "smollm2": RealModel(
        SMOLLM,
        "torchscript",
        {"past_sequence_length": 2047, "past_sequence_length + sequence_length": 2048},
        "text-generation-with-past",
        transformer=("gpt2", 9, 576),
    ),
    "dinov2": RealModel(
        DINO, "torchscript", PICTURE, "feature-extraction", transformer=("vit", 6, 384), pinned=tuple(PICTURE)
    ),
    "detr": RealModel(
        "facebook/detr-resnet-50", "torchscript", PICTURE | {"height": 480, "width": 640}, "object-detection"
    ),
    "distilbert_dynamo": RealModel(
        DISTILBERT, "dynamo", SENTENCE, "SequenceClassification", transformer=("bert", 12, 768)
    ),
    "dinov2_dynamo": RealModel(DINO, "dynamo", transformer=("vit", 6, 384)),
    "resnet50_dynamo": RealModel("microsoft/resnet-50", "dynamo", task="ImageClassification"),
}
