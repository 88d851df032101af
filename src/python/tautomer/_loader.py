"""Loads the extension so that its protobuf and its ONNX schema stay apart from any others in the process."""

import ctypes
import importlib
import os
import sys

# The virtual tables of `onnx::ModelProto` and `google::protobuf::MessageLite`.
_RIVALS = ("_ZTVN4onnx10ModelProtoE", "_ZTVN6google8protobuf11MessageLiteE")


def _load() -> None:
    flags = os.RTLD_NOW | os.RTLD_LOCAL
    # Another version that was loaded with RTLD_GLOBAL would take the place of ours, and crash. Deep binding prevents
    # that, but also goes around a preloaded allocator, so it is used only then.
    process = ctypes.CDLL(None)
    if any(hasattr(process, symbol) for symbol in _RIVALS):
        flags |= getattr(os, "RTLD_DEEPBIND", 0)
    previous = sys.getdlopenflags()
    sys.setdlopenflags(flags)
    try:
        importlib.import_module("._native", __package__)
    finally:
        sys.setdlopenflags(previous)


_load()
