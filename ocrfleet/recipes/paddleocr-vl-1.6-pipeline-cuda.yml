# It takes its cards for itself, so name them under `devices`. One keeps up with many that read.
version: 1
extends: paddleocr-vl-1.6-pipeline
description: paddleocr-vl-1.6-pipeline with the layout model on an NVIDIA card, through ONNX Runtime
accelerator: cuda
lock: paddleocr-pipeline-cuda

pipeline:
  layout_engine: onnxruntime
requires:
  arch: [x86_64]
  # The floor of CUDA 13.
  driver: "580"
  compute_capability: "7.5"
  # Our estimate.
  memory_mib: 3072
