"""Pins and wheel locks, and `ocrfleet lock`.

`fleet.lock` holds a pin for each source:

    {
      "format": 1,
      "pins": {
        "git https://git.example/zoo.git ref main file fix.patch": {
          "commit": "…",
          "files": [{"name": "patch", "sha256": "…", "size": 5120}]
        }
      }
    }

These are the keys, each with what its entry holds besides `files`:

- `url URL`, `path PATH`, each with an optional `member GLOB`: `archive`, the hash of the archive that held the member.
- `index NAME==VERSION for cp311 ARCH glibc N`.
- `git URL ref REF file FILE`: `commit`, so that a moved branch still gives the pinned bytes.
- `modelscope REPO`, `huggingface REPO`, with `revision` and `exclude` if set: `commit`, so that a model that was edited
  since still gives the pinned files.
- `folder PATH`, with `exclude` if set.
- `image NAME:TAG`: `architectures`, each build's compressed bytes. The one file is the manifest.
- `image NAME@DIGEST for ARCH`: Nothing. These are the files of an image that goes through the controller.
- `files PATH`: Nothing. This is one entry of `os_package_files` or `cann.files`.

Keys hold no mirror, index, login or signing parameter. A path below the site file is relative, so the folder can move.
A changed source is a new key; entries that nothing uses stay until you delete them.

Bytes that differ from their pin are refused, with both hashes. If the change is meant, delete the entry, or deploy with
`--repin` (pyinfra: `--data repin=true`), which pins every source in use anew. Local sources are compared in each run,
and remote ones when they are downloaded. A pinned file or folder that is gone is an error only when a host needs it.

ModelScope lists only the commit that last changed each file. The pin takes the newest of those at which the hub lists
all the same files. If there is none, as on a mirror that serves only branches, the run says so and pins the hashes
alone. An entry with no `commit` is fetched from the branch, and is refused once the model has changed there. To give it
one, delete the entry and run `ocrfleet lock`; while the files are the same, so is the release.

A service's wheel lock, `lock`, is a shipped name or the path of your own file, in which `{arch}` stands for the host's
architecture. It lists one package a line:

    {"format": 1, "packages": [
    {"name": "einops", "version": "0.8.1", "file": "einops-0.8.1-py3-none-any.whl", "sha256": "…", "size": 64359}
    ]}

`ocrfleet lock` takes these options:

- `--arch NAME`: By default, each of `requires.arch` that the service's lock exists for.
- `--service NAME`: Only these services.
- `--override REQ`: Replaces every bound on that package: `--override transformers==5.5.4` sets vLLM's `<5` aside. Later
  runs remember it.
- `--repin`: Pins every source anew, and resolves again from the shipped lock, without earlier overrides.
- `--json`: Gives `archs`, `lock`, `in_site_file`, `files`, `overrides` and `changes` for each service.

When it resolves a service's `packages`:

- Other packages keep the base lock's versions wherever they can, and the shipped lock's overrides apply. The wheels fit
  the service's `python` and `requires.glibc`.
- A change of torch brings the matching torchvision, torchaudio and torch-npu. A change of torch-npu or vllm-ascend
  brings the torch that it pins. These override vLLM's own pins; its CUDA build runs only with the torch that it was
  compiled for, so change `vllm` there instead.
- A wheel from `url` or `path` stays in `packages`, and only its dependencies enter the lock.
- The file's `made_from` records the base, the packages and your overrides. While they stay the same, a run changes
  nothing. Run it again after you edit `packages`.
- A container's `packages` are not resolved. Its images are pinned for each architecture and chip, and with
  `transfer.images: controller` their layers too.
"""
