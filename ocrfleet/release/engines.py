"""The programs that can serve a release: each one's command, and the configuration file that it reads."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from ocrfleet.filtering.shipping import MIDDLEWARE, MODULE
from ocrfleet.release.model import Launchable, Release
from ocrfleet.site.argv import flags_by_name, serve_argv
from ocrfleet.site.asking import PIPELINE_ROUTE
from ocrfleet.site.recipe import EngineName, Recipe

# The packages that have a say in which flags vLLM takes.
PARSER_PACKAGES = {"vllm", "vllm-ascend", "paddlex"}

# PaddleX's own settings for PP-DocLayoutV2's classes, where they are not 0.5 and "union".
LAYOUT_CLASSES = 25
THRESHOLDS = {5: 0.4, 6: 0.4, 15: 0.4, 17: 0.4, 20: 0.45, 22: 0.4, 23: 0.4}
MERGED_INTO_LARGEST = (3, 5, 6, 15, 17)
# PaddleX's own list of what its Markdown leaves out, and those of them that are part of a page's text.
IGNORED_LABELS = ["number", "footnote", "header", "header_image", "footer", "footer_image", "aside_text"]
NOTE_LABELS = ("footnote", "aside_text")

# In PaddleX's words. A replica sees one card.
LAYOUT_DEVICES = {"cpu": "cpu", "cuda": "gpu:0", "ascend": "npu:0"}

# PaddleX's name for the model that reads the blocks. It asks the server for this name, unless it is given another.
RECOGNITION_MODEL = "PaddleOCR-VL-0.9B"


@dataclass(frozen=True)
class CommandLine:
    argv: list[str]
    # By name. They lie in the folder that `command` was given.
    files: dict[str, str] = field(default_factory=dict)


def backend_config(flags: Sequence[str]) -> dict[str, object]:
    """genai_server writes `--key value` for each entry, and a bare `--key` for true and false alike."""
    config: dict[str, object] = {}
    for name, words in flags_by_name(flags).items():
        value = words[0].partition("=")[2] if "=" in words[0] else " ".join(words[1:])
        config[name.removeprefix("--")] = value if len(words) > 1 or value else True
    return config


def parser_words(engine: EngineName, flags: Sequence[str]) -> list[str]:
    """What reaches vLLM's parser. genai_server turns every underscore of a name into a dash, after a dot too."""
    if engine != "genai":
        return list(flags)
    entries = backend_config(flags).items()
    return [word for name, value in entries for word in [f"--{name.replace('_', '-')}", value] if isinstance(word, str)]


def has_shipped_parser(recipe: Recipe) -> bool:
    """Whether its vLLM is that of a shipped lock, whose flags are known without a host."""
    own = recipe.image or not recipe.lock or recipe.lock.startswith("/") or recipe.packages.keys() & PARSER_PACKAGES
    return not own


def merged(base: Mapping[Any, Any], over: Mapping[Any, Any]) -> dict[Any, Any]:
    result = dict(base)
    for key, value in over.items():
        # Class numbers come from a site file as text.
        key = int(key) if isinstance(key, str) and key.isdecimal() and len(key) < 30 else key
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


def pipeline_config(release: Launchable, model_dir: str, threads: int | None) -> dict[str, Any]:
    pipeline, vlm = release.pipeline, release.vlm
    assert pipeline and vlm
    layout: dict[str, Any] = {
        "module_name": "layout_detection",
        "model_name": pipeline.layout_model,
        "model_dir": model_dir,
        "batch_size": 1,
        "threshold": {number: THRESHOLDS.get(number, 0.5) for number in range(LAYOUT_CLASSES)},
        "layout_nms": True,
        "layout_unclip_ratio": [1.0, 1.0],
        "layout_merge_bboxes_mode": {
            n: "large" if n in MERGED_INTO_LARGEST else "union" for n in range(LAYOUT_CLASSES)
        },
        **({"engine": pipeline.layout_engine} if pipeline.layout_engine in ("onnxruntime", "transformers") else {}),
    }
    # The other engines take their threads from variables.
    if threads and pipeline.layout_engine == "onnxruntime":
        layout["engine_config"] = {"intra_op_num_threads": threads}
    # With no key here the client reads OPENAI_API_KEY, which keeps it out of the release.
    client: dict[str, str | None] = {"api_key": None}
    # Only when needed: before 3.3.13, PaddleX fails to start with a name here.
    if vlm.model != RECOGNITION_MODEL or pipeline.defaults:
        client["model_name"] = vlm.model
    recognition = {
        "module_name": "vl_recognition",
        "model_name": RECOGNITION_MODEL,
        "model_dir": None,
        "batch_size": -1,
        "genai_config": {"backend": "vllm-server", "server_url": f"{vlm.origin}/v1", "client_kwargs": client},
    }
    # A release from before the filter keeps the files that it had.
    kept = () if isinstance(release, Release) and not release.filter else NOTE_LABELS
    config = {
        "pipeline_name": "PaddleOCR-VL",
        "batch_size": 64,
        "use_queues": True,
        "use_doc_preprocessor": False,
        "use_layout_detection": True,
        "use_chart_recognition": False,
        "format_block_content": False,
        "merge_layout_blocks": True,
        "markdown_ignore_labels": [each for each in IGNORED_LABELS if each not in kept],
        "SubModules": {"LayoutDetection": layout, "VLRecognition": recognition},
        # Drawing downloads a font. Without the null, only a PDF's first ten pages are read.
        "Serving": {"visualize": False, "extra": {"max_num_input_imgs": None}},
    }
    return merged(merged(config, pipeline.defaults), pipeline.settings)


def documents_config(release: Launchable) -> str:
    vlm = release.vlm
    assert release.documents and vlm
    urls = [origin + (PIPELINE_ROUTE if vlm.is_pipeline else "/v1") for origin in (vlm.origin, *vlm.others)]
    # Without defaults, since the code of an earlier release refuses the settings that came after it.
    ask = release.documents.ask.model_dump(exclude_defaults=True)
    return json.dumps({"urls": urls, "model": vlm.model, **release.documents.model_dump(), "ask": ask}, sort_keys=True)


def command(
    release: Launchable,
    flags: Sequence[str],
    model_dir: str,
    folder: str,
    host: str,
    port: int,
    filtered: bool = False,
    threads: int | None = None,
) -> CommandLine:
    """With `filtered`, behind the request filter, which must lie in `folder`. `threads` are a pipeline's."""
    where = ["--host", host, "--port", str(port)]
    # Last, which puts it outside any middleware of the site's.
    flags = [*flags, "--middleware", MIDDLEWARE] if filtered else flags
    if release.engine == "genai":
        model = ["--model_name", release.model, "--model_dir", model_dir, "--backend", "vllm"]
        argv = ["paddleocr", "genai_server", *model, *where, "--backend_config", f"{folder}/backend.yml"]
        return CommandLine(argv, {"backend.yml": yaml.safe_dump(backend_config(flags))})
    if release.engine == "documents":
        # -P, since the working folder is one that the server writes to.
        argv = ["python3", "-P", "-m", "ocrfleet.documents", f"{folder}/documents.json", *where]
        return CommandLine(argv, {"documents.json": documents_config(release)})
    if release.engine == "pipeline":
        program = ["python3", f"{folder}/{MODULE}.py"] if filtered else ["paddlex"]
        argv = [
            *program,
            "--serve",
            "--pipeline",
            f"{folder}/pipeline.yml",
            *where,
            "--device",
            LAYOUT_DEVICES[release.accelerator],
        ]
        return CommandLine(argv, {"pipeline.yml": yaml.safe_dump(pipeline_config(release, model_dir, threads))})
    return CommandLine(serve_argv(flags, model_dir, host, port))
