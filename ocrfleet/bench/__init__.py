"""Measuring a fleet, trying settings on one of its replicas, and reporting both.

Each replica is measured on its own host, over loopback, all at the same time. The pages cross SSH once and stay in
memory. Then the controller measures the fleet through its gateways, or else its fronts, so that figure includes your
link. Requests of other clients lower both.

After three pages of warm-up, each client sends its next page when it has the last. The window opens once every client
has had an answer, and the load stays on until the window's requests are done. A page that straddles an edge counts by
its share inside. Percentiles are of the pages that began inside; with fewer than 100, p99 is the slowest. Errors, loops
and cut-off answers are counted over the whole step, and are no pages.

Each request has a new `cache_salt` and a new image `uuid`, so vLLM (0.10.2 and later) finds it in none of its caches. A
pipeline makes its own requests: `bench` warns if its VLM has the prefix or the image cache on.

A card is slow when its best rate is more than 15%, and more than three standard errors, below the median of the other
replicas of its service with the same chip, processor and release.

Huawei publishes 1.4 s end to end for PaddleOCR-VL on an Atlas 800I A2, with `paddleocr_vl_demo.png`. For that model on
Ascend, `bench` shows the time of one page alone beside it. The two compare only for a pipeline service, on that page.

The JSON, in which `trials` holds the experiments of --try:

`{format, began, concurrency, seconds, pages, problems, services: [{service, model, replicas, fleet, trials, notes}]}`,
with `format` 1. Each replica, the fleet and each of `trials.settings` is a series:

- Any series: `name`, `pages_per_second` (the best step's), `steps`, `samples: [{page, outcome, text}]`, `error`.
- A step: `concurrency`, `pages_per_second`, `tokens_per_second`, `noise` (the relative standard error), `p50`, `p90`,
  `p99` (seconds), `pages`, `requests`, `errors`, `loops`, `cut_off`, `first_error`.
- A replica: `host`, `device`, `hardware`, `release`, `slow`, `relative` (to its like).
- The fleet: `urls`, `replicas`.
- `trials`: `host`, `device`, `hardware`, `restored`, `site_file` (the lines to merge), `settings`.
- A setting: `settings`, `present`, `best`, `rejected`, `relative` (to the present one).
"""
