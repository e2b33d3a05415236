# The whole of PaddleOCR-VL: layout analysis here, and each block read by the service that `vlm` names.
# Huawei's guide asks for an environment of its own, since its packages conflict with vLLM's.
version: 1
description: The /layout-parsing API, with PP-DocLayoutV2 on the CPU, in front of a PaddleOCR-VL service
licence: Apache-2.0
accelerator: cpu
engine: pipeline
python: "3.11"
lock: paddleocr-pipeline

weights:
  modelscope: PaddlePaddle/PP-DocLayoutV2
  expect: [inference.yml, inference.pdiparams]
pipeline:
  # ONNX on aarch64: Paddle is often reported to crash on Kunpeng.
  layout_engine: auto
  layout_model: PP-DocLayoutV2
  onnx_weights:
    modelscope: PaddlePaddle/PP-DocLayoutV2_onnx
    expect: [inference.yml, inference.onnx]

port: 8080
env:
  # Otherwise PaddleX calls the model hubs as it starts.
  PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK: "True"
# The guide's health check calls /health, which answers 200 with the VLM down. The gate parses a page.
gate:
  # Layout analysis needs a page's margins around the text.
  size: [960, 480]

requires:
  arch: [aarch64, x86_64]
  # The floor that the lock is resolved for.
  glibc: "2.28"
# OpenCV loads these.
os_packages:
  apt: [libgl1, libglib2.0-0]
  dnf: [mesa-libGL, glib2]
