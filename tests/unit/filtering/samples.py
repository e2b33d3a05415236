"""Requests as real clients send them, and those that the filter must refuse. The real engine's test sends them too."""

DATA = "data:image/png;base64,AAAA"


def chat(*parts, model="m", **fields):
    return {"model": model, "messages": [{"role": "user", "content": list(parts)}], **fields}


def text(words):
    return {"type": "text", "text": words}


def image(url=DATA, **fields):
    return {"type": "image_url", "image_url": {"url": url}, **fields}


def of_clients(model, url, prompt):
    page = {"model": model, "messages": [{"role": "user", "content": [image(url), text(prompt)]}]}
    system, begun = {"role": "system", "content": "You read."}, {"role": "assistant", "content": "Order"}
    sampling = {"temperature": 0.0, "top_p": 0.01, "repetition_penalty": 1.0, "skip_special_tokens": False}
    return {
        # paddlex 3.7.2, inference/models/doc_vlm/predictor.py
        "PaddleX": page
        | sampling
        | {"max_completion_tokens": 24, "mm_processor_kwargs": {"min_pixels": 112896, "max_pixels": 1003520}},
        # docling 2.155, utils/api_image_request.py
        "Docling": page | {"temperature": 0.0, "max_tokens": 24, "stop": ["</doctag>"], "skip_special_tokens": False},
        "Docling with a prefix": page
        | {"messages": [*page["messages"], begun], "max_tokens": 24, "stream": True}
        | {"continue_final_message": True, "add_generation_prompt": False},
        # mineru-vl-utils 2.0.7, vlm_client/http_client.py
        "MinerU": page
        | sampling
        | {"messages": [system, *page["messages"]], "top_k": 1, "presence_penalty": 0.0, "frequency_penalty": 0.0}
        | {"vllm_xargs": {"no_repeat_ngram_size": 100, "debug": False}, "priority": 0}
        | {"max_completion_tokens": 24, "max_tokens": 24},
    }


def harmful(model, placeholder):
    """Each with its route, and the field that its refusal names."""
    hello, part = text("Hello"), "messages[0].content[0]"
    half = len(placeholder) // 2
    chats = [
        (chat(hello, n=10**6), "n"),
        (chat(hello, n="1000000"), "n"),
        (chat(hello, best_of=17), "best_of"),
        (chat(hello, chat_template="{{ 1 }}"), "chat_template"),
        (chat(hello, chat_template_kwargs={"chat_template": "{{ 1 }}"}), "chat_template_kwargs.chat_template"),
        (chat(hello, chat_template_kwargs={"thinking": placeholder}), "chat_template_kwargs"),
        (chat(hello, logits_processors=["own.Processor"]), "logits_processors"),
        (chat(hello, kv_transfer_params={"remote_port": 1}), "kv_transfer_params"),
        (chat(hello, vllm_xargs={"kv_transfer_params": 1}), "vllm_xargs"),
        (chat(hello, mm_processor_kwargs={"code_revision": "x"}), "mm_processor_kwargs.code_revision"),
        (chat(hello, mm_processor_kwargs={"min_pixels": 10**9}), "mm_processor_kwargs.min_pixels"),
        (chat(hello, stop_token_ids=[-1], min_tokens=2), "stop_token_ids"),
        (chat(hello, temprature=0), "temprature"),
        (chat({"type": "image_embeds", "image_embeds": "AAAA"}), f"{part}.type"),
        (chat({"image_embeds": "AAAA"}), f"{part}.type"),
        (chat(hello | {"uuid": "1", "image_embeds": "AAAA"}), f"{part}.uuid"),
        (chat({"type": "video_url", "video_url": {"url": DATA}}), f"{part}.type"),
        (chat(image("file:///scans/page.png")), f"{part}.image_url.url"),
        (chat(text(f"Read {placeholder}")), f"{part}.text"),
        (chat(placeholder), f"{part}.text"),
        (chat(text(placeholder[:half] + " "), image(), text(placeholder[half:])), "messages"),
        (chat(text("\ud800")), f"{part}.text"),
        ({"messages": [{"role": "system", "content": placeholder}]}, "messages[0].content"),
        ({"messages": [{"role": placeholder, "content": "Hello"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": "Hello", "name": placeholder}]}, "messages[0].name"),
        (chat(hello, tools=[{"type": "function", "function": {"name": placeholder}}]), "tools"),
    ]
    completions = [
        ({"prompt_embeds": "AAAA"}, "prompt_embeds"),
        ({"prompt": [1, 2]}, "prompt"),
        ({"prompt": [[1, 2]]}, "prompt"),
        ({"prompt": ["Hello"] * 17}, "prompt"),
        ({"prompt": ["Hello", placeholder]}, "prompt"),
        ({"prompt": "Hello", "n": 17}, "n"),
    ]
    routes = {"/v1/chat/completions": chats, "/v1/completions": completions}
    return [(path, body | {"model": model}, field) for path, cases in routes.items() for body, field in cases]
