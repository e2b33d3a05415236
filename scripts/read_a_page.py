"""Draws a line of text, and has the fleet's first model read it. Also an example of a client."""

import base64
import json
import subprocess
import sys

import httpx

from ocrfleet.plan.staging.pages import draw
from ocrfleet.rollout.key_file import read_key
from ocrfleet.sitefile import load_site

site = load_site()
endpoints = json.loads(subprocess.check_output(["ocrfleet", "status", "--json"]))["endpoints"]
endpoint = next(each for each in endpoints if not site.services[each["service"]].vlm)
gate = site.services[endpoint["service"]].gate
image = base64.b64encode(draw(sys.argv[1], gate.size)).decode()
content = [
    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
    {"type": "text", "text": gate.prompt},
]
reply = httpx.post(
    f"{endpoint['url']}/chat/completions",
    headers={"Authorization": f"Bearer {read_key(site)}"},
    json={"model": endpoint["model"], "messages": [{"role": "user", "content": content}], "temperature": 0},
    timeout=300,
    trust_env=False,
)
print(f"The image says: {sys.argv[1]}")
print(f"The model read: {reply.raise_for_status().json()['choices'][0]['message']['content'].strip()}")
