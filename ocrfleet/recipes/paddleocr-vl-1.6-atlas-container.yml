version: 1
extends: paddleocr-vl-1.6-atlas
description: PaddleOCR-VL 1.6 on Atlas A2 or A3, in the vllm-ascend 0.23.0 image

image:
  A2: quay.io/ascend/vllm-ascend:v0.23.0
  A3: quay.io/ascend/vllm-ascend:v0.23.0-a3
# The image's, as its Dockerfile says.
python: "3.12"
# That of paddleocr-vl-atlas-container.
port: 8000

# The image brings all of these.
lock: null
packages: null
os_packages: null
requires:
  chips: [A2, A3]
  glibc: null
  cann: null
  compiler: false
