"""The request filter, which runs inside each engine's server, with that Python's standard library alone.

One request can end the vLLM versions in the locks, or make them unpickle a client's bytes. So every engine runs behind
a filter: vLLM and `genai_server` load it as `--middleware`, and PaddleX's server is started through it. If a server of
your own ignores that flag, the deploy warns and `verify` fails. With `expose: direct`, it does not start.

The filter accepts:

- Fields: OpenAI's for text, and vLLM's for sampling and structured output; on a pipeline, those of PaddleX 3.7. Any
  other must be null.
- Parts of a message: `text` and `image_url`.
- `n`, `best_of`, and a list of prompts: At most 16 each.
- `prompt`: Text, not token ids.
- Text: None of the model's placeholders for images, such as `<image>`. They are read from its tokenizer's files.
- `mm_processor_kwargs`: `min_pixels`, up to 16,777,216, and `max_pixels`.
- `chat_template_kwargs`: `enable_thinking` and `thinking`.
- `stop_token_ids`: Ids that the model has.
- Numbers: Finite ones.

Anything else gets a 400 that names the field. A pipeline's also has PaddleX's `errorCode` and `errorMsg`.

    {"error": {"message": "n must be a whole number from 1 to 16.", "param": "n", "code": 400, ...}}

Requests in the shapes of the OpenAI SDK, PaddleX 3.7.2, Docling 2.155 and mineru-vl-utils 2.0.7 pass unchanged, at a
cost of milliseconds. Where you trust every client, vLLM's own switches in `serve` open their fields:

- `trust-request-chat-template`: `chat_template`, and any `chat_template_kwargs`.
- `enable-prompt-embeds`: `prompt_embeds`.
- `logits-processor-pattern`: `logits_processors`.
- `allowed-local-media-path`: `file:` URLs.

A vLLM as new as 0.32 refuses PaddleX's `mm_processor_kwargs` itself, unless `serve` has `trust-request-mm-kwargs`. The
filter's limits hold with that switch too.

The filter is part of a release, so a version of ocrfleet that changes it rolls out a new one. A rollback to a release
that had a filter runs today's. One that was made before there was a filter runs as it did: with none, and with no key.

No engine fetches a client's URL. For the hosts in `media_domains` the filter does, and hands the engine the bytes. That
covers `image_url`, a pipeline's `file`, and the `markdownImages` of an export.

- A host's name must match exactly. Any port will do.
- It follows up to five redirects, each only to such a host.
- A request's files share `max_body_mb`, and 60 s.
- A URL of another host, or a fetch that fails, gets a 400.
- Proxy variables in the service's `env` apply.

A pipeline's Markdown has footnotes and side notes, which PaddleX by itself leaves out. Headers, footers and page
numbers are only in the blocks: `prunedResult.parsing_res_list` in a reply, and `blocks` in the JSON of `ocrfleet ocr`.
So are the numbers of formulas, unless a request sets `showFormulaNumber`. To choose otherwise, set
`markdown_ignore_labels` under `pipeline.settings`, or `markdownIgnoreLabels` in a request.

A block that was not read soundly ends with one or two HTML comments, in its content and in the Markdown. In a table
they follow `</table>`. `ocrfleet ocr` asks for such a page again.

- `<!-- block: cut off -->`: The model reached its token limit. The block holds what it wrote.
- `<!-- block: aborted -->`: The engine gave the request up. The block holds what the model wrote.
- `<!-- block: looping -->`: The reply is mostly one repeat, which the model did not end, or which has over 300 turns
  (and, within a line, over 1,000 characters). The block holds the text around the repeat, and the repeat shortened.
- `<!-- block: empty -->`: The model wrote nothing, though at least 1% of the block is ink. Pictures, seals and charts
  are exempt.

A shorter repeat that the model ended by itself, such as the lines of a form, is kept whole and has no mark. PaddleX by
itself would cut it. If a PaddleX of your own is built so that the marks can't be added, it still serves, and its log
says so at the start.
"""
