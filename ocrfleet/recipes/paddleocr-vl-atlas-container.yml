# Follows a beginners' guide to vllm-ascend's PaddleOCR-VL tutorial.
version: 1
description: PaddleOCR-VL 0.9B on Atlas 800 A2 or A3, in the vllm-ascend 0.17.0rc1 image
licence: Apache-2.0
accelerator: ascend
python: "3.11"

# For the guide's mirror, put this in the site file: mirrors: {registry: {quay.io: m.daocloud.io/quay.io}}
image:
  A2: quay.io/ascend/vllm-ascend:v0.17.0rc1
  A3: quay.io/ascend/vllm-ascend:v0.17.0rc1-a3
# The guide gives one container eight chips, of which its command uses one. Here each chip has its own container.
container:
  shm_size: 1g

# The guide offers a W8A8 variant, but names this same BF16 model for it, and no quantization flag.
weights:
  modelscope: PaddlePaddle/PaddleOCR-VL
  expect: [config.json, "*.safetensors"]

port: 8000
serve:
  max-num-batched-tokens: 16384
  served-model-name: PaddleOCR-VL-0.9B
  trust-remote-code: true
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
  compilation-config: {cudagraph_mode: FULL_DECODE_ONLY}
  # Turned off for replicas that would bind to the same cores.
  additional-config: {enable_cpu_binding: true}
# The guide's VLLM_USE_MODELSCOPE is left out: the weights are a mounted folder, and hosts have no internet.
env:
  # The tutorial at this tag says 2, with which torch_npu refuses to capture graphs.
  TASK_QUEUE_ENABLE: "1"
  CPU_AFFINITY_CONF: "1"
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
  chips: [A2, A3]
  # Our estimate: 2 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 8192
