"""Reads a PDF with each real client, in an environment that has them: `real_clients.py URL FILE`, with KEY set."""

import importlib.util
import json
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from langchain_paddleocr import PaddleOCRVLLoader
from mistralai.client import Mistral
from paddleocr import PaddleOCRClient
from pydantic import SecretStr

url, file, key = *sys.argv[1:], os.environ["KEY"]
read = {}

mistral = Mistral(api_key=key, server_url=url)
uploaded = mistral.files.upload(file={"file_name": "book.pdf", "content": Path(file).read_bytes()}, purpose="ocr")
assert mistral.files.retrieve(file_id=uploaded.id).filename == "book.pdf"
signed = mistral.files.get_signed_url(file_id=uploaded.id).url
for kind, document in {"document_url": {"document_url": signed}, "file": {"file_id": uploaded.id}}.items():
    reply = mistral.ocr.process(model="mistral-ocr-latest", document={"type": kind, **document})
    read[f"mistralai, {kind}"] = [page.markdown for page in reply.pages]
assert mistral.files.delete(file_id=uploaded.id).deleted

with PaddleOCRClient(token=key, base_url=url) as paddle:
    read["paddleocr"] = [page.markdown_text for page in paddle.parse_document(file_path=file).pages]

(loaded,) = PaddleOCRVLLoader(file, access_token=SecretStr(key), base_url=url).load()
read["langchain"] = [line.strip() for line in loaded.page_content.split("\n") if line.strip()]

# The loaders need only these of Open WebUI, whose package starts its whole application.
loaders = Path(importlib.util.find_spec("open_webui").origin).parent / "retrieval/loaders"
sys.modules["open_webui.env"] = SimpleNamespace(GLOBAL_LOG_LEVEL="ERROR", ENABLE_FORWARD_USER_INFO_HEADERS=False)
sys.modules["open_webui.utils.headers"] = SimpleNamespace(include_user_info_headers=None)
as_paddle = runpy.run_path(loaders / "paddleocr_vl.py")["PaddleOCRVLLoader"]
as_mistral = runpy.run_path(loaders / "mistral.py")["MistralLoader"]
for name, loader in {
    "paddleocr": as_paddle(url, key, file),
    "mistral": as_mistral(f"{url}/v1", key, file),
    "mistral in base64": as_mistral(f"{url}/v1", key, file, use_base64=True),
}.items():
    read[f"open-webui, {name}"] = [document.page_content for document in loader.load()]

print(json.dumps(read))
