# It takes its chips for itself, so name them under `devices`. One keeps up with many that read.
version: 1
extends: paddleocr-vl-1.6-pipeline
description: paddleocr-vl-1.6-pipeline with the layout model on an Atlas A2 or A3 chip, through torch_npu
accelerator: ascend
lock: paddleocr-pipeline-ascend

weights:
  modelscope: PaddlePaddle/PP-DocLayoutV3_safetensors
  expect: [config.json, "*.safetensors"]
pipeline:
  layout_engine: transformers
requires:
  arch: [aarch64]
  chips: [A2, A3]
  cann: 9.1.0
  # Our estimate.
  memory_mib: 3072
