"""Run it with `ocrfleet deploy`, or `pyinfra inventories/all.py deploy.py`. Your own operations may go in between."""

from ocrfleet.roles import ascend, base, cleanup, cuda, gateway, preflight, runtime, service, weights

preflight.check()  # npu-smi, nvidia-smi, CANN, disks and ports

# Everything is staged on every host before anything that serves is touched.
base.prepare()  # OS packages, users and folders
ascend.provision()  # vllm-ascend, the torch_npu wheel, the lru_cache edit and the 4in1 patch
cuda.provision()  # vLLM and the flash-attn wheel
runtime.build()  # pipelines and container images
weights.place()
service.stage()  # systemd units for vllm serve

service.roll_out()  # a canary, then waves
gateway.route()
cleanup.finish()
