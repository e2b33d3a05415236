"""Serve OCR models with vLLM on bare-metal Ascend and NVIDIA hosts."""
