# Huawei's guide in ModelZoo-PyTorch as it is written: inside the vendor's image.
version: 1
extends: paddleocr-vl-atlas
description: paddleocr-vl-atlas inside the vllm-ascend 0.13.0rc1 image, with its torch_npu and patches

image:
  # The guide pulls v0.13.rc1, but the tag is v0.13.0rc1.
  A2: quay.io/ascend/vllm-ascend:v0.13.0rc1
  # The guide names only A2, but vllm-ascend lists the model for A3 too.
  A3: quay.io/ascend/vllm-ascend:v0.13.0rc1-a3
container:
  shm_size: 1g

# The image brings all of these.
lock: null
os_packages: null
requires:
  chips: [A2, A3]
  glibc: null
  cann: null
  compiler: false
