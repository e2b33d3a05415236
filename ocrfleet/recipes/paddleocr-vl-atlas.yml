# Follows Huawei's guide in ModelZoo-PyTorch (ACL_PyTorch/built-in/ocr/PaddleOCR-VL).
version: 1
description: PaddleOCR-VL 0.9B on Atlas 800I A2 and 800T A2, with vllm-ascend 0.13.0rc1
licence: Apache-2.0
accelerator: ascend
python: "3.11"
# The guide writes 0.13.rc1, but the release is named 0.13.0rc1.
lock: vllm-ascend-0.13.0rc1

packages:
  # The released 2.8.0 lacks the call that fia-4in1 needs, and ignores PER_STREAM_QUEUE.
  torch-npu:
    url: https://pytorch-package.obs.cn-north-4.myhuaweicloud.com/pta/Daily/v2.8.0/20260131.3/pytorch_v2.8.0_py311.tar.gz
    # The guide installs this wheel without saying that it comes out of the archive.
    member: torch_npu-2.8.0.post3.dev20260131-cp311-cp311-manylinux_2_28_{arch}.whl

patches:
  # Safe only because a replica sees one device: the cache would outlive a change of the current one.
  device-index-cache:
    lru_cache: _get_device_index
    file: torch_npu/npu/utils.py
  # Updates the attention graph in one native call, and its tiling early.
  fia-4in1:
    git: https://gitcode.com/ascend/ModelZoo-PyTorch.git
    file: ACL_PyTorch/built-in/ocr/PaddleOCR-VL/use_4in1_and_add_update_early.patch
    # The guide patches a source tree, of which the wheel holds only the package.
    only: ["vllm_ascend/*"]
    # Without this call the patch would apply, and fail only while serving.
    needs:
      file: torch_npu/lib/libtorch_npu.so
      symbol: npu_fused_infer_attention_score_out_graph

weights:
  modelscope: PaddlePaddle/PaddleOCR-VL
  expect: [config.json, "*.safetensors"]

# The guide serves on 18888, though its client calls 8000.
port: 18888
serve:
  max-num-batched-tokens: 16384
  served-model-name: PaddleOCR-VL-0.9B
  trust-remote-code: true
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
  compilation-config: {cudagraph_mode: FULL_DECODE_ONLY}
  async-scheduling: true
env:
  TASK_QUEUE_ENABLE: "1"
  PER_STREAM_QUEUE: "1"
  PYTORCH_NPU_ALLOC_CONF: expandable_segments:True
gate:
  languages: [en, zh]
ask:
  prompts: {table: "Table Recognition:", formula: "Formula Recognition:", chart: "Chart Recognition:"}
  whole_pages: false
  # Ours: a page that loops would otherwise run to the end of the context.
  max_tokens: 4096

requires:
  arch: [aarch64, x86_64]
  # The floor of vLLM's wheel.
  glibc: "2.31"
  # The published vllm-ascend wheels are built for A2, and refuse other chips at start.
  chips: [A2]
  cann: 8.3.RC2
  # The guide writes 25.2.RC1, but drivers call themselves 25.2.0, 25.2.1 and so on.
  driver: "25.2"
  compiler: true
  # Our estimate: 2 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 8192
# The vendor's images preload jemalloc, and so does the launcher where the host has it.
os_packages:
  apt: [libjemalloc2, libnuma1]
  dnf: [jemalloc, numactl-libs]
