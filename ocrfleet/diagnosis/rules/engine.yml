no-cache-memory:
  rank: specific
  in_remarks: true
  match: ['no available memory for the cache blocks', 'available (kv cache )?memory: (-\d|0(\.0+)?(?![.\d]))']
  cause: No device memory is left for the KV cache. Another instance shares the device or started at the same time, or the memory fraction is too small.
  remedy: Run one instance per device, or start them one after another. Else raise gpu-memory-utilization, or lower max-model-len and max-num-batched-tokens.
  examples: ["ValueError: No available memory for the cache blocks.", "INFO 01-02 03:04:05 [worker.py:1] Available memory: 0, total memory: 6"]
device-busy:
  rank: specific
  match: ['free memory on device.{0,120}less than', 'busy or unavailable', 'error in memory profiling']
  cause: Too little device memory is free, because another process is using the device.
  remedy: Find it with nvidia-smi or npu-smi info and stop it, or lower gpu-memory-utilization.
  examples: ["ValueError: Free memory on device (3.1/64.0 GiB) on startup is less than desired GPU memory utilization"]
context-too-long:
  rank: specific
  match: ['larger than the (available kv cache|maximum number of tokens that can be stored)', 'max_model_len \(\d+\) is greater than']
  cause: max-model-len is more than the KV cache memory or the model allows.
  remedy: Lower max-model-len (16384 for PaddleOCR-VL), or raise gpu-memory-utilization.
  examples: ["ValueError: 2.2 GiB KV cache is needed, which is larger than the available KV cache memory (1 GiB)."]
device-memory:
  rank: specific
  match: ['(cuda|npu|hip)( error:)? out of memory', 'torch[\w.]*outofmemoryerror', 'cublas_status_alloc_failed', 'error code is 207001', 'el0004\b']
  cause: The device (GPU or NPU) ran out of memory.
  remedy: Lower gpu-memory-utilization, max-num-seqs or max-num-batched-tokens, and check for other processes on the device.
  examples: ["torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "RuntimeError: NPU out of memory."]
build-tools:
  rank: specific
  match:
    - 'python\.h(: no such file|: 没有|. file not found)'
    - 'failed to find c(\+\+)? compiler|no working c\+\+ compiler'
    - '(directory|目录): .(gcc|g\+\+|cc|clang(\+\+)?).$'
  cause: Triton compiles when the engine starts, and the C compiler or the Python headers (Python.h) are missing.
  remedy: Install gcc, g++ and python3-dev (python3-devel) for the engine's Python.
  examples: ["/tmp/main.c:5:10: fatal error: Python.h: No such file or directory", "RuntimeError: Failed to find C compiler."]
ninja-missing:
  rank: specific
  match: ['(directory|目录): .ninja', 'ninja.?:? (command )?not found', 'ninja is required']
  cause: ninja is not found, because the environment's bin folder is not on PATH.
  remedy: Put the virtual environment's bin folder on the unit's PATH, and check that it has ninja.
  examples: ["FileNotFoundError: [Errno 2] No such file or directory: 'ninja'"]
home-not-writable:
  rank: specific
  match: ['(permission denied|read-only file system|权限不够|只读文件系统).{0,200}(/\.(cache|triton|config)\b|/nonexistent)']
  cause: The service's user has no permission to write its caches, because HOME is unset or not writable.
  remedy: Set HOME to a state folder that the user owns and the unit may write.
  examples: ["PermissionError: [Errno 13] Permission denied: '/.cache'"]
fastapi-mismatch:
  rank: specific
  match: ['_includedrouter. object has no attribute']
  cause: FastAPI 0.137 or later does not work with prometheus-fastapi-instrumentator 8.0.0 or earlier.
  remedy: Upgrade the instrumentator to 8.1.0, or pin fastapi below 0.137.
  examples: ["AttributeError: '_IncludedRouter' object has no attribute 'path'"]
transformers-mismatch:
  rank: specific
  match: ['cannot import name .{0,100} from .transformers', 'cannot import name .pixtral', 'transformers does not recognize this architecture']
  cause: The version of transformers does not suit this vLLM or model.
  remedy: Pin transformers to the version in the recipe's lock.
  examples: ["ImportError: cannot import name 'PixtralRotaryEmbedding' from 'transformers.models.pixtral'"]
setuptools-too-new:
  rank: specific
  match: ['no module named .pkg_resources']
  cause: The module pkg_resources is missing. setuptools 82 removed it, and torch_npu still imports it.
  remedy: Install setuptools<81.
  examples: ["ModuleNotFoundError: No module named 'pkg_resources'"]
architecture-unsupported:
  rank: specific
  match: ['\] (are|is) not supported( for now|\.|$)']
  quote: "\\['(\\w+)"
  cause: This vLLM does not support the architecture {quote|of the model}, probably because it is too old.
  remedy: Upgrade vLLM. PaddleOCR-VL needs 0.11.1 or later, and on Ascend vllm-ascend 0.13.0rc1.
  examples: ["  Value error, Model architectures ['PaddleOCRVLForConditionalGeneration'] are not supported for now."]
remote-code:
  rank: specific
  match: ['(pass|set|setting|using).{0,40}trust.remote.code']
  cause: The model has code of its own, which the engine was not allowed to run.
  remedy: Add trust-remote-code to the serve flags, if you trust these weights.
  examples: ["ValueError: Please pass the argument `trust_remote_code=True` to allow custom code to be run."]
model-name:
  rank: generic
  match: ['the model .{1,200} does not exist']
  quote: 'model `([^`]+)`'
  cause: A client asked for the model name {quote|in this line}, which is not the served one.
  remedy: Use a name from /v1/models, or set served-model-name. PaddleOCR's default name changes with its version.
  examples: ["openai.NotFoundError: The model `PaddleOCR-VL-0.9B` does not exist."]
request-mm-kwargs:
  rank: specific
  match: ['trust.request.mm.kwargs']
  cause: This vLLM rejects the mm_processor_kwargs that PaddleOCR's client sends.
  remedy: Add trust-request-mm-kwargs to the serve flags.
  examples: ["ValueError: mm_processor_kwargs is not allowed without --trust-request-mm-kwargs"]
weights-corrupt:
  rank: specific
  match: ['safetensorerror: (?!.*(os error|i/o))', 'while deserializing header', 'pytorchstreamreader failed', 'invalid load key', 'not a valid json file']
  cause: A file of the model's weights is corrupt, truncated, or only a Git LFS pointer.
  remedy: Download the weights again and compare their hashes. ocrfleet deploy replaces damaged weights.
  examples: ["safetensors_rust.SafetensorError: Error while deserializing header: MetadataIncompleteBuffer"]
weights-missing:
  rank: specific
  match:
    - 'invalid repository id or local directory|repo id must be in the form|cannot find any model weights'
    - 'does not appear to have a file named|can.t load (the configuration|tokenizer|image processor)'
    - '(no such file or directory|没有那个文件或目录).{0,300}(\.safetensors|config\.json|tokenizer\.(json|model))'
  cause: The model's folder is missing, incomplete or unreadable.
  remedy: Check the path, and that the service's user can read config.json and the weights in it.
  examples: ["ValueError: Invalid repository ID or local directory specified: '/m'."]
hub-unreachable:
  rank: specific
  match: ['no available model hosting platforms', 'couldn.t connect to .http', 'localentrynotfounderror|offlinemodeisenabled', 'host=.[\w.]*(huggingface|modelscope|hf-mirror).{0,60}(max retries|timed out)']
  cause: The model hub cannot be reached. The host is probably offline.
  remedy: Download the model beforehand and give its local folder.
  examples: ["Exception: No available model hosting platforms detected."]
paddle-model-directory:
  rank: generic
  match: ['failed to get (the )?model directory']
  cause: PaddleX could not download the model. The hub is out of reach, or paddlex is probably too old for this name.
  remedy: Download the model first and pass --model_dir, or upgrade paddlex.
  examples: ["RuntimeError: Failed to get model directory"]
paddle-plugin:
  rank: specific
  match: ['-server. plugin is not available']
  cause: PaddleOCR's genai_server lacks its plugin's dependencies. On CUDA it needs both xformers and flash-attn.
  remedy: Install xformers and a prebuilt flash-attn wheel that matches torch.
  examples: ["The 'vllm-server' plugin is not available"]
paddle-version:
  rank: specific
  match: ['convertpirattribute2runtimeattribute']
  cause: paddlepaddle 3.3 cannot run this model on a CPU.
  remedy: Pin paddlepaddle==3.2.2.
  examples: ["NotImplementedError: (Unimplemented) ConvertPirAttribute2RuntimeAttribute not support"]
paddle-kernel:
  rank: specific
  match: ['kernel.{0,100} is not registered']
  cause: The native Paddle backend lacks an operator on this device.
  remedy: Use the vllm-server backend.
  examples: ["RuntimeError: (NotFound) The kernel `view_dtype` is not registered."]
image-positions:
  rank: generic
  match: ['error.{0,200}get_mrope_input_positions']
  cause: The engine failed on an image in get_mrope_input_positions, probably a bug in the model's code.
  remedy: Use the recipe's vLLM version and model revision.
  examples: ["TypeError: PaddleOCRVL.get_mrope_input_positions() missing 1 required argument"]
dependency-conflict:
  rank: specific
  match: ['resolutionimpossible', 'have conflicting dependencies', 'no solution found when resolving']
  cause: The packages' pins conflict. vllm and vllm-ascend ask for different versions of torch.
  remedy: Install from a lock with overrides, as the recipes do, and not both in one pip command.
  examples: ["ERROR: ResolutionImpossible: for help visit the documentation"]
package-unavailable:
  rank: specific
  match: ['no matching distribution found', 'could not find a version that satisfies']
  quote: '(?:found for|requirement) (\S+)'
  cause: The package index has no {quote|such package} for this Python and platform.
  remedy: Check the version and the index. Newer triton-ascend is only on Huawei's index.
  examples: ["ERROR: No matching distribution found for triton-ascend==3.2.1"]
wheel-platform:
  rank: specific
  match: ['not a supported wheel on this platform', 'incompatible with the current platform']
  cause: The wheel is for another Python version, CPU architecture or glibc.
  remedy: Choose the wheel whose tags match this host's Python and CPU.
  examples: ["ERROR: flash_attn-2.8.3-cp312-cp312-linux_x86_64.whl is not a supported wheel on this platform."]
bad-flag:
  rank: specific
  match: ['error: (unrecognized arguments|argument -|ambiguous option|the following arguments are required)']
  quote: '(--[\w-]+)'
  cause: The command line is wrong. This version does not accept the flag {quote|that it was given}, or its value.
  remedy: Correct or remove the flag under serve. vllm serve --help=all lists this version's.
  examples: ["vllm: error: unrecognized arguments: --disable-log-requests"]
engine-failed:
  rank: echo
  match:
    - 'engine core initialization failed|enginedeaderror|enginecore (failed to start|encountered)|died unexpectedly'
    - 'see root cause above|err99999|validation errors? for \w+config$|workerproc (failed|initialization failed)'
    - 'the engine (exited while starting|died|dropped the gate page)'
  cause: The engine stopped, and the cause is not known from this log.
  remedy: Look at the log before this line, and at journalctl -k for the OOM killer or a device fault.
  examples: ["RuntimeError: Engine core initialization failed. See root cause above.", "the engine exited while starting"]
