# Follows a guide to LightOnOCR-2 on the Atlas 800T A2, with the image's packages on the host itself.
version: 1
description: LightOnOCR-2 1B on Atlas 800T A2, with vllm-ascend 0.14.0rc1
licence: Apache-2.0
accelerator: ascend
python: "3.11"
lock: vllm-ascend-0.14.0rc1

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
  arch: [aarch64]
  # The floor of vLLM's wheel.
  glibc: "2.31"
  # The published vllm-ascend wheels are built for A2, and refuse other chips at start.
  chips: [A2]
  # The guide lists 8.2.RC1, but this vllm-ascend and the guide's own image are built on 8.5.0.
  cann: 8.5.0
  # triton-ascend compiles at start.
  compiler: true
  # Our estimate: 2 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 8192
# The vendor's images preload jemalloc, and so does the launcher where the host has it.
os_packages:
  apt: [libjemalloc2, libnuma1]
  dnf: [jemalloc, numactl-libs]
