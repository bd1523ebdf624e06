"""Checks mnc's files of tensors against NumPy and the `safetensors` and `gguf` packages."""
