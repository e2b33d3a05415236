# The command of lightonocr-atlas on NVIDIA, under the vLLM that vllm-ascend 0.14.0rc1 is made for.
version: 1
description: LightOnOCR-2 1B on NVIDIA Ampere or later, with vLLM 0.14.1
licence: Apache-2.0
accelerator: cuda
python: "3.11"
lock: vllm-0.14.1-cuda

weights:
  modelscope: lightonai/LightOnOCR-2-1B
  expect: [config.json, "*.safetensors"]

port: 8000
# The guide's VLLM_USE_MODELSCOPE is left out: the weights are a local folder, and hosts have no internet.
serve:
  # The guide's vLLM takes this name from the model's id. Ours is given a folder.
  served-model-name: lightonai/LightOnOCR-2-1B
  limit-mm-per-prompt: {image: 1}
  mm-processor-cache-gb: 0
  enable-prefix-caching: false
gate:
  # The model takes an image alone.
  prompt: ""
ask:
  # The guide's sampling.
  temperature: 0.2
  top_p: 0.9
  max_tokens: 4096
  # The guide's rendering, within the size that the model's makers give.
  dpi: 200
  longest_side: 1540

requires:
  arch: [x86_64]
  # The floor of vLLM's wheel.
  glibc: "2.31"
  # The floor of CUDA 12.
  driver: "525"
  # Below it there is no bfloat16 and no FlashAttention.
  compute_capability: "8.0"
  # Triton compiles at start.
  compiler: true
