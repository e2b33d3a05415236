nnal-missing:
  rank: specific
  match: ['lib(atb|asdops|lcal|mki)\w*\.so[.\d]*: (cannot open|无法打开)']
  cause: NNAL (the ATB library, libatb.so) is not installed, or its set_env.sh was not sourced.
  remedy: Install the NNAL package of the toolkit's version, and source /usr/local/Ascend/nnal/atb/set_env.sh before the engine starts.
  examples: ["OSError: libatb.so: cannot open shared object file: No such file or directory"]
ascend-driver-libraries:
  rank: specific
  match: ['lib(ascend_hal|drvdsmi\w*|dcmi|c_sec)\.so[.\d]*: (cannot open|无法打开)']
  quote: '(lib\w+\.so)'
  cause: The Ascend driver's library {quote|libascend_hal.so} is not visible.
  remedy: Check that the driver is installed (or mounted in the container), and add /usr/local/Ascend/driver/lib64, lib64/common and lib64/driver to LD_LIBRARY_PATH.
  examples: ["ImportError: libascend_hal.so: cannot open shared object file: No such file or directory"]
cann-environment:
  rank: specific
  match:
    - 'lib(hccl|ascendcl|acl_\w+|ge_\w+|opapi|nnopbase|graph)\.so[.\d]*: (cannot open|无法打开)'
    - 'no module named .(acl|te|tbe)\b'
  quote: '(lib\w+\.so)|named .(\w+)'
  cause: CANN's {quote|libraries} cannot be found. The toolkit is missing, its set_env.sh was not sourced, or the paths that it sets were overwritten.
  remedy: Source /usr/local/Ascend/ascend-toolkit/set_env.sh, and add to PYTHONPATH and LD_LIBRARY_PATH without replacing them.
  examples: ["ImportError: libhccl.so: cannot open shared object file", "ModuleNotFoundError: No module named 'acl'"]
kernel-meta:
  rank: specific
  match: ['(permission denied|read-only file system|权限不够|只读文件系统).{0,200}kernel_meta', 'kernel_meta.{0,100}(permission denied|read-only)']
  cause: CANN has no permission to create kernel_meta, because the working directory is not writable. Under systemd it is / by default.
  remedy: Set WorkingDirectory= to a folder that the service's user can write.
  examples: ["PermissionError: [Errno 13] Permission denied: '//kernel_meta'"]
npu-held:
  rank: specific
  match: ['ret is -80(05|20)', 'because the device is used', 'dcmi mod\w+ initiali[sz]e\w* failed']
  cause: The NPU cannot be opened, probably because another container holds it.
  remedy: List the containers that mount /dev/davinci*, stop the holder, and run npu-smi info as the service's user.
  examples: ["dcmi module initialize failed. ret is -8005", "dcmi model initialized failed, because the device is used. ret is -8020"]
npu-order:
  rank: specific
  match: ['configured in ascending order', 'ascend_rt_visible_devices.{0,200}ascending']
  cause: ASCEND_RT_VISIBLE_DEVICES is not in ascending order.
  remedy: Sort the device ids numerically.
  examples: ["ASCEND_RT_VISIBLE_DEVICES:[3,1], it must be configured in ascending order"]
npu-id:
  rank: specific
  match: ['input data range? ?\[', '(error|code|result|ret)\D{0,20}(107001|207004)\b']
  cause: The NPU's device id is invalid. Probably a card id was given where a logical id is needed, or the chip is gone.
  remedy: Set ASCEND_RT_VISIBLE_DEVICES from the Chip Logic ID column of npu-smi info -m.
  examples: ["RuntimeError: NPU function error: aclrtSetDevice, error code is 107001", "set device error, input data rang[0-2)"]
npu-operator-missing:
  rank: specific
  match: ['not in \S{0,100}libopapi\.so']
  quote: '(aclnn\w+)'
  cause: The operator {quote|that the model needs} is not in libopapi.so. Probably the plugin's custom operators were not loaded, or CANN's version does not match vllm-ascend.
  remedy: Compare the versions of CANN and its operator (kernels) package, and the wheel's device type, with what this vllm-ascend needs.
  examples: ["RuntimeError: aclnnAddRmsNormBias or aclnnAddRmsNormBiasGetWorkspaceSize not in libopapi.so"]
npu-operator-package:
  rank: specific
  match: ['failed to verify the opp', '(error|code|result|ret)\D{0,20}507033\b', 'e30006\b']
  cause: The NPU did not start (507033), probably because the operator package (OPP) does not suit the driver.
  remedy: Compare /usr/local/Ascend/driver/version.info with CANN's version, and install a matching driver and operator package.
  examples: ["E30006: Failed to verify the OPP.", "RuntimeError: SetDevice error code is 507033"]
npu-wheel-type:
  rank: specific
  match: ['does not match the installed version.s device type']
  cause: vllm-ascend was built for another device type. The published wheels are for A2 only.
  remedy: Use a wheel built for this chip. For A3, build it with SOC_VERSION=ascend910_9391.
  examples: ["AssertionError: Current device type: A3 does not match the installed version's device type: A2"]
npu-unsupported:
  rank: specific
  match: ['(unsupported|not support|undefined|invalid).{0,30}soc[_ ]?version', 'soc[_ ]?version.{0,60}(unsupported|not support)']
  cause: This Ascend chip is probably not supported. The first generation (910A, 910B, 910ProB) is not.
  remedy: Check the chip's name in npu-smi info. Use a 910B1 to 910B4, or an A3.
  examples: ["RuntimeError: Unsupported soc version: Ascend910ProB"]
npu-graph-environment:
  rank: specific
  match: ['task_queue_enable ?= ?2.{0,80}(graph|captur)', 'ascend_launch_blocking.{0,100}(graph|incompatible)', '(incompatible|not support).{0,80}ascend_launch_blocking']
  quote: '(TASK_QUEUE_ENABLE ?= ?2|ASCEND_LAUNCH_BLOCKING)'
  cause: Graph capture does not work with {quote|this environment}.
  remedy: Set TASK_QUEUE_ENABLE=1, and leave ASCEND_LAUNCH_BLOCKING unset.
  examples: ["RuntimeError: Do not support TASK_QUEUE_ENABLE = 2 during NPU graph capture"]
torch-npu-too-old:
  rank: specific
  match: ['no attribute ._npu_fused_infer_attention_score_out_graph']
  cause: The vendor's 4in1 patch calls a function that this torch_npu lacks.
  remedy: Install the nightly torch_npu that the recipe names (2.8.0.post4 also has the function), or drop the patch.
  examples: ["AttributeError: module 'torch_npu._C' has no attribute '_npu_fused_infer_attention_score_out_graph'"]
triton-clash:
  rank: specific
  match: ['module .triton[\w.]*. has no attribute', 'cannot import name .{0,80} from .triton', 'no module named .triton[.]']
  cause: The triton package is broken, probably because triton and triton-ascend share a directory and one was removed.
  remedy: Build a fresh environment that has only one of them.
  examples: ["AttributeError: module 'triton' has no attribute 'language'"]
npu-access:
  rank: generic
  match: ['hcclgetrootinfo.{0,200}\b19\b', 'aclinit.{0,80}(507899|507008)', 'getpwuid\(\): uid not found']
  cause: The process cannot use the NPU. Probably its user is not in the devices' group (HwHiAiUser) or has no passwd entry; else the driver is at fault.
  remedy: Run npu-smi info as the service's user. Add the group of /dev/davinci* with SupplementaryGroups=.
  examples: ["RuntimeError: HcclGetRootInfo(&hcclID), error code is 19"]
