# Follows a guide to PaddleOCR's own server, with the image's packages on the host itself.
version: 1
description: PaddleOCR-VL 0.9B on NVIDIA Ampere or later, under paddleocr genai_server with vLLM 0.10.2
licence: Apache-2.0
accelerator: cuda
engine: genai
python: "3.11"
lock: paddleocr-genai-cuda

packages:
  # genai_server exits without it. Its own installer may compile it, which has used up 64 GB of memory.
  flash-attn: {prebuilt: "2.8.3"}

weights:
  modelscope: PaddlePaddle/PaddleOCR-VL
  expect: [config.json, "*.safetensors"]

port: 8118
# These go into a file. The guide passes them as <(echo ...) under sh -c, which dash cannot parse.
serve:
  # One of the guide's commands has a space in this name.
  served-model-name: PaddleOCR-VL-0.9B
  gpu-memory-utilization: 0.8
gate:
  languages: [en, zh]
ask:
  prompts: {table: "Table Recognition:", formula: "Formula Recognition:", chart: "Chart Recognition:"}
  whole_pages: false
  # Ours: a page that loops would otherwise run to the end of the context.
  max_tokens: 4096

requires:
  arch: [x86_64]
  # The floor that the lock is resolved for.
  glibc: "2.31"
  # The floor of CUDA 12.
  driver: "525"
  # Below it there is no bfloat16 and no FlashAttention.
  compute_capability: "8.0"
  # Triton compiles at start.
  compiler: true
