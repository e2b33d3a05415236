"""Huawei's guide to PaddleOCR-VL on one Atlas host, with no site file: pyinfra HOST examples/one_host.py

The host needs its driver, CANN 8.3.RC2, Python 3.11 and git. --data patch=FILE and nightly=URL name other sources.
"""

from pyinfra import host

from ocrfleet.facts import CannVersion, NpuDevices
from ocrfleet.operations import venv, vllm, weights

VENV, MODEL = "/opt/ocr/venv", "/opt/ocr/PaddleOCR-VL"
NIGHTLY = (
    "https://pytorch-package.obs.cn-north-4.myhuaweicloud.com/pta/Daily/v2.8.0/20260131.3/pytorch_v2.8.0_py311.tar.gz"
)
# From ACL_PyTorch/built-in/ocr/PaddleOCR-VL in Huawei's ModelZoo-PyTorch.
PATCH = host.data.get("patch", "use_4in1_and_add_update_early.patch")

chips = [chip for chip in host.get_fact(NpuDevices) if chip.supported and chip.health == "OK"]
assert chips and host.get_fact(CannVersion) == "8.3.RC2", "this needs a sound Ascend chip, and CANN 8.3.RC2"

venv.created(name="vLLM", path=VENV, lock="vllm-ascend-0.13.0rc1", python="python3.11")
nightly = {"url": host.data.get("nightly", NIGHTLY), "member": "torch_npu-*_{arch}.whl"}
venv.wheels(name="The torch_npu nightly", path=VENV, wheels=[nightly])
venv.lru_cached(name="Cache the device", path=VENV, file="torch_npu/npu/utils.py", function="_get_device_index")
venv.patched(name="The 4in1 patch", path=VENV, diff=PATCH, only=["vllm_ascend/*"])
weights.downloaded(name="Weights", path=MODEL, modelscope="PaddlePaddle/PaddleOCR-VL")

flags = {"port": 18888, "served-model-name": "PaddleOCR-VL-0.9B", "max-num-batched-tokens": 16384}
flags |= {"trust-remote-code": True, "enable-prefix-caching": False, "mm-processor-cache-gb": 0}
flags |= {"compilation-config": {"cudagraph_mode": "FULL_DECODE_ONLY"}, "async-scheduling": True}
env = {"TASK_QUEUE_ENABLE": 1, "PER_STREAM_QUEUE": 1, "PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True"}
vllm.service(name="vllm serve", unit="paddleocr-vl", venv=VENV, model=MODEL, flags=flags, env=env, device=chips[0].card)
