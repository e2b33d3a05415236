# The Atlas 300I Duo's part of vllm-ascend's tutorial. Each of a card's two chips is a device.
version: 1
extends: paddleocr-vl-1.6-atlas-container
description: PaddleOCR-VL 1.6 on Ascend 310P and Atlas 300I Duo, in the vllm-ascend 0.23.0 image

image:
  310P: quay.io/ascend/vllm-ascend:v0.23.0-310p
serve:
  # The chip has no bfloat16.
  dtype: float16
  max-model-len: 16384
  max-num-batched-tokens: null
env:
  CPU_AFFINITY_CONF: null
requires:
  chips: [310P]
