"""Makes a PDF with a page for each argument, and posts it to the documents service. Also an example of a client."""

import io
import json
import subprocess
import sys

import httpx
from PIL import Image

from ocrfleet.plan.staging.pages import draw
from ocrfleet.rollout.key_file import read_key
from ocrfleet.sitefile import load_site

site = load_site()
endpoints = json.loads(subprocess.check_output(["ocrfleet", "status", "--json"]))["endpoints"]
url = next(each["url"] for each in endpoints if site.services[each["service"]].engine == "documents")
first, *rest = (Image.open(io.BytesIO(draw(text, (512, 512)))) for text in sys.argv[1:])
first.save(pdf := io.BytesIO(), "PDF", save_all=True, append_images=rest, resolution=200)
reply = httpx.post(
    f"{url}/documents",
    headers={"Authorization": f"Bearer {read_key(site)}", "Accept": "text/markdown"},
    files={"file": ("demo.pdf", pdf.getvalue())},
    timeout=300,
    trust_env=False,
)
print(f"The PDF's pages say: {', '.join(sys.argv[1:])}")
print(f"POST {url}/documents gave:\n{reply.raise_for_status().text}", end="")
