# The guide to PaddleOCR's own server as it is written: inside Baidu's image.
version: 1
extends: paddleocr-vl-cuda-genai
description: paddleocr-vl-cuda-genai inside Baidu's image, with flash-attn 2.8.3

# The tag moves, so the first deploy pins its digest in fleet.lock.
image: ccr-2vdh3abv-pub.cnc.bj.baidubce.com/paddlepaddle/paddleocr-genai-vllm-server:latest
# The image's, as the guide's wheel shows.
python: "3.10"

packages:
  # The guide installs this at every start. Here it goes into a derived image, once.
  flash-attn:
    url: https://github.com/mjun0812/flash-attention-prebuild-wheels/releases/download/v0.4.11/flash_attn-2.8.3+cu128torch2.8-cp310-cp310-linux_x86_64.whl

# The image brings all of these.
lock: null
requires:
  glibc: null
  compiler: false
