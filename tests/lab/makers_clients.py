"""Reads page.png with MinerU's client and PaddleOCR's: `makers_clients.py MINERU_URL PADDLE_URL`, with KEY set."""

import json
import os
import sys

from mineru_vl_utils import MinerUClient
from paddleocr import PaddleOCRVL
from PIL import Image

mineru_url, paddle_url, key = *sys.argv[1:], os.environ["KEY"]

mineru = MinerUClient(backend="http-client", server_url=mineru_url, server_headers={"Authorization": f"Bearer {key}"})
blocks = mineru.two_step_extract(Image.open("page.png"))

paddle = PaddleOCRVL(
    layout_detection_model_dir="layout",
    engine="onnxruntime",
    vl_rec_backend="vllm-server",
    vl_rec_server_url=paddle_url,
    vl_rec_api_key=key,
)
pages = [page.markdown["markdown_texts"] for page in paddle.predict("page.png")]

print(json.dumps({"mineru": [block.content for block in blocks], "paddleocr": pages}))
