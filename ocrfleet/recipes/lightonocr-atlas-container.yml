# The guide to LightOnOCR-2 on the Atlas 800T A2 as it is written: inside the vendor's image.
version: 1
extends: lightonocr-atlas
description: LightOnOCR-2 1B on Atlas 800 A2 or A3, in the vllm-ascend 0.14.0rc1 image

image:
  A2: quay.io/ascend/vllm-ascend:v0.14.0rc1
  A3: quay.io/ascend/vllm-ascend:v0.14.0rc1-a3
# The guide mounts /root/.cache to keep its download. Here the pinned weights are mounted instead.
container:
  shm_size: 1g

# The image brings all of these.
lock: null
os_packages: null
requires:
  arch: [aarch64, x86_64]
  chips: [A2, A3]
  glibc: null
  cann: null
  compiler: false
