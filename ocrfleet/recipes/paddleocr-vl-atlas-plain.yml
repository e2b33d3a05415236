# Needs nothing but the package index and the weights.
version: 1
extends: paddleocr-vl-atlas
description: paddleocr-vl-atlas with no patches, on the torch_npu 2.8.0 that vllm-ascend asks for

# The guide's PER_STREAM_QUEUE stays set, but this torch_npu does not read it.
packages:
  torch-npu: null
patches:
  device-index-cache: null
  fia-4in1: null
