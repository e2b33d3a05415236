# What an editor shows for each key, by model. A service has a recipe's keys too.
Site:
  version: The format of this file.
  name: The site's own name, which each host records. Give a copy of this file another.
  services: Services by name, which is at most 32 lower-case letters, digits, - and _.
  hosts: Settings by host or range. Later entries win, field by field.
  ssh: How hosts are logged in to. ~/.ssh/config applies too.
  gateways: Hosts that give one address for the services' hosts.
  gateway_address: A free IPv4 address in the gateways' network, which is always on one of them.
  inventory: An Ansible inventory. "@NAME" in a list of hosts is its group.
  notify: A program on the controller, which gets each run's JSON on standard input when the run ends.
  rollout: How replicas move to a new release.
  mirrors: Where to fetch from, in place of the public sources.
  heal: The gate that each host runs by itself.
  tls: The certificate that clients see.
  transfer: How files reach hosts.
  os_package_files: Your own .deb and .rpm files, or folders of them.
  cann: Your own CANN installers, for Ascend hosts that lack a recipe's version.
  firewall: With open, ports that firewalld closes are opened, and not only named.
  root: The folder on hosts, for ocrfleet alone.
Service:
  recipe: A name from `ocrfleet recipes`, or a path from this file.
  hosts: Names as ssh knows them. "atlas-[01:16]" is a range.
  devices: all, or a list of numbers. On the CPU, each number is a process.
  replicas_per_device: Engines on each card, from 1 to 4. They divide its memory and its cores.
  expose: front gives one port for the host. direct gives each replica a port of its own, from `port` upward.
  gateway_port: The port on gateways, if not `port`.
  api_key: With false, clients need no key. The key itself never goes in this file.
  max_body_mb: The largest request, in MB.
  media_domains: Hosts that URLs in requests may name. With none, only data URLs are read.
  vlm: For a pipeline, the service that reads its blocks. For a documents service, the one that reads its pages.
  golden: A folder of your own pages, which a canary must read no worse than the running release.
  hooks: Scripts that a host runs around each replica, while that is out of the pool.
  waive: Preflight checks to skip.
Secret:
  from_env: The variable on the controller that holds the value.
Hooks:
  before_start: A script to run before the engine starts. If it fails, so does the start.
  after_stop: A script to run after the engine has stopped.
Recipe:
  version: The format of this file.
  extends: The recipe that this one is laid over, by shipped name or by a path from this file.
  description: One line for `ocrfleet recipes`.
  licence: The licence of the weights, for `ocrfleet recipes`.
  accelerator: ascend, cuda or cpu.
  engine: vllm, genai for PaddleOCR's genai_server, pipeline or documents.
  image: A container image to run in, or one for each chip generation.
  container: How the image is run.
  pipeline: The layout stage, for the pipeline engine.
  documents: The limits of a documents service.
  python: The runtime's Python, such as "3.11".
  lock: Pinned wheels, by shipped name or by a path in which {arch} stands for the host's.
  packages: Wheels laid over the lock, by name. A version alone will do, and null removes one.
  patches: Changes to the installed packages, in order. null removes one.
  weights: The model folder, from exactly one of modelscope, huggingface, path and host_path.
  serve: vLLM's flags. true is a bare flag, false is --no-NAME, a map is JSON, and null removes one.
  env: The engine's variables. null removes one.
  port: The service's port on each host.
  requires: What preflight asks of a host.
  os_packages: OS packages that are installed where missing.
  gate: How a replica proves that it reads.
  ask: How documents are put to the model. A change restarts nothing.
  start_timeout: Seconds from an engine's start to its first answer.
Ask:
  prompts: The prompt for each task, merged over the recipe's. Without one, the task ocr has the gate's.
  whole_pages: false for a model that needs a layout service to read a whole page.
  temperature: The sampling temperature.
  top_k: How many of the likeliest tokens are sampled from.
  presence_penalty: vLLM's setting of that name.
  frequency_penalty: vLLM's setting of that name.
  repetition_penalty: vLLM's setting of that name.
  skip_special_tokens: false keeps the tags with which some models mark blocks and tables.
  vllm_xargs: Settings for a logits processor that `serve` names.
  system: A system message.
  layout: mineru for a model that lists a page's blocks itself, and is then asked for each.
  top_p: The share of probability to sample from.
  max_tokens: The most tokens for one page.
  dpi: The resolution at which PDFs are rendered.
  longest_side: Larger pages are scaled down to this many pixels.
Cann:
  files: The vendor's .run files, or folders of them.
  accept_licence: Whether you accept the vendor's licence, without which nothing is installed.
Container:
  engine: docker or podman. auto takes what the host has.
  shm_size: Shared memory, such as 1g.
  mounts: More host paths to mount read-only.
Documents:
  max_pages: The most pages in one request or job.
  max_jobs: The most unfinished jobs of one key on one host.
  max_disk_gb: The most that files, jobs and results may fill on one host.
  keep_hours: How long an uploaded file stays, and a job's result.
Gate:
  prompt: The prompt with which a replica must read test pages.
  max_error: The error rate that still passes.
  mode: With warn, a replica that misreads serves all the same.
  max_tokens: The most tokens for one test page.
  timeout: Seconds for one test page.
  size: Width and height of the test pages, in pixels.
  languages: en, zh or both. It must read pages in each.
  burst: Pages at once after a start. 0 turns that off.
Golden:
  path: The folder of pages. scan.txt beside scan.pdf is its expected text.
  task: The task of ask.prompts to read them with.
  max_worse: How much higher the error rate of a page with expected text may get.
  max_difference: How far a page without expected text may get from what the running release reads.
  max_slowdown: How many times as long all the pages may take.
Heal:
  interval: Seconds between two rounds. 0 turns healing off.
HostSettings:
  exclude_devices: Cards to leave alone.
  address: Where gateways and clients reach the host, if not where SSH does.
  python: The interpreter for runtimes, if it is not found by itself.
  waive: Preflight checks to skip on this host.
  serve: vLLM's flags on this host, laid over each service's. null removes one.
  env: The engines' variables on this host, laid over each service's. null removes one.
Mirrors:
  pypi: The URL of a package index.
  modelscope: The URL of a ModelScope hub.
  huggingface: The URL of a Hugging Face hub.
  conda: The URL of a copy of conda-forge.
  urls: Beginnings of download and git URLs, and what replaces each.
  registry: Beginnings of images' names and what replaces each, or one prefix for all.
OsPackages:
  apt: For Debian, Ubuntu and their kin.
  dnf: For openEuler, Red Hat and their kin.
Package:
  version: One exact version, from the package index.
  index: The package index that has that version, where the usual one does not.
  url: The URL of a wheel, or of an archive that holds one. {arch} and {python} stand for the host's.
  path: The path of a wheel, or of an archive that holds one. {arch} and {python} stand for the host's.
  prebuilt: A flash-attn version, whose wheel is picked to match the runtime's torch.
  member: A glob for the wheel inside the archive.
  sha256: The expected hash.
Patch:
  name: Its name, if not that of its file.
  path: The path of a diff.
  url: The URL of a diff.
  git: A repository, remote or local, that has the diff at `file`.
  ref: The repository's branch, tag or commit.
  lru_cache: A top-level function of the module `file` to cache.
  file: With git, the diff's path in the repository. With lru_cache, the module's path in site-packages.
  sha256: The diff's expected hash.
  strip: Leading path parts to drop.
  only: Globs of the paths to patch.
  needs: Text that a file in site-packages must hold.
Pipeline:
  layout_engine: paddle, onnxruntime or transformers. auto is onnxruntime on aarch64.
  layout_model: The layout model's name.
  pages_at_once: Pages in each process. One's layout is found while the others are read.
  defaults: A recipe's own changes to PaddleX's configuration, below `settings`.
  onnx_weights: The weights to use with onnxruntime.
  memory_gb: The most GiB that one replica may use. With none, a host's pipelines share half of its memory.
  settings: Merged over PaddleX's configuration.
Requires:
  arch: The processors that will do.
  glibc: The lowest glibc.
  chips: The Ascend chips that will do, of A2, A3 and 310P.
  cann: CANN's version.
  driver: The lowest driver.
  compute_capability: The lowest compute capability.
  memory_mib: Free memory on each device, in MiB.
  compiler: Whether a C++ compiler and Python's headers are needed.
RolloutLimits:
  max_unavailable: Replicas that may be down at once, as a count or as a share such as 25%.
  drain_timeout: Seconds for a replica to finish its requests.
  keep: Completed releases that stay on hosts.
Ssh:
  user: The user to log in as.
  port: The port of sshd.
  key: The path of a private key.
  sudo: Use sudo, which a user other than root needs.
  config_file: An SSH configuration in place of ~/.ssh/config.
  jump: Jump hosts as for ProxyJump, [USER@]HOST[:PORT] with commas between.
  timeout: Seconds of silence after which a host is unreachable.
Symbol:
  file: A path in site-packages.
  symbol: The text that it must hold.
Tls:
  cert: The certificate's file on the controller.
  key: Its private key's file on the controller.
Transfer:
  peers: With false, the controller sends every file to every host.
  port: Where a host offers its files to the others. By default, any free port.
  hosts_fetch: Hosts try a file's mirror or hub before the controller sends it.
  images: hosts pull container images themselves, or the controller sends them.
WeightsSource:
  host_path: A folder that every host has, such as one on NFS. It is verified there, and not copied.
  modelscope: A model's id on ModelScope.
  huggingface: A model's id on Hugging Face.
  path: A folder on the controller.
  revision: The hub's branch, tag or commit.
  exclude: Globs of files to leave out.
  expect: Globs of files that must be there.
  sha256: Expected hashes, by file.
