"""The request filter's files in an instance."""

import json

from ocrfleet.filtering import shipping
from ocrfleet.onhost import layout
from ocrfleet.onhost.serve.engine_keys import SHARED_KEYS
from ocrfleet.release.model import Release
from ocrfleet.site.argv import flags_by_name

# What a site asks for by setting one of vLLM's own switches.
OPENED_BY = {
    "--trust-request-chat-template": "chat_template",
    "--enable-prompt-embeds": "prompt_embeds",
    "--logits-processor-pattern": "logits_processors",
    "--allowed-local-media-path": "file:",
}


def filter_settings(release: Release, weights: str) -> layout.Json:
    assert release.filter
    flags = flags_by_name(release.flags)
    pipeline = release.pipeline and {
        "pages_at_once": release.pipeline.pages_at_once,
        "onnx_on_card": (release.accelerator, release.pipeline.layout_engine) == ("cuda", "onnxruntime"),
    }
    return {
        **(pipeline or {}),
        **release.filter.model_dump(exclude={"code"}),
        "engine": release.engine,
        "model": release.model,
        "weights": weights,
        "opened": [field for flag, field in OPENED_BY.items() if flag in flags],
        "direct": release.direct_port is not None,
        "keys_file": str(SHARED_KEYS) if release.direct_key else None,
        "key_variable": layout.REPLICA_KEY_VARIABLE,
        "key_header": layout.REPLICA_KEY_HEADER,
        "names_header": layout.NAMES_HEADER,
        "limit_header": "x-ocrfleet-max-body",
    }


def filter_files(release: Release, weights: str) -> dict[str, str]:
    if not release.filter:
        return {}
    return {
        f"{shipping.MODULE}.py": shipping.module_text(),
        "sitecustomize.py": shipping.startup_text(),
        "filter.json": json.dumps(filter_settings(release, weights), sort_keys=True),
    }
