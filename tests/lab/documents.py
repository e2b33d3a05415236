"""A documents service in the lab, and PDFs whose pages say their numbers."""

import io
import json
import threading
import time

import httpx
from PIL import Image

from ocrfleet.lab.services import add_service
from tests.lab.harness import eventually, picture

JOBS = "/api/v2/ocr/jobs"


def page_texts(count):
    return [f"Sheet number {4100 + number}" for number in range(count)]


def book(count):
    first, *rest = (Image.open(io.BytesIO(picture(text))) for text in page_texts(count))
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=rest, resolution=200, quality=95)
    return file.getvalue()


def add_documents(site, hosts, vlm="atlas", **settings):
    add_service(site.lab, "api", "documents", hosts, vlm=vlm, **settings)


def client(site, host=None, key=None):
    url = site.endpoint("api", host)["url"].removesuffix("/v1")
    return httpx.Client(
        base_url=url, headers={"authorization": f"Bearer {key or site.key}"}, trust_env=False, timeout=300
    )


def markdown_pages(http, content):
    reply = http.post("/v1/documents", content=content, headers={"accept": "text/markdown"})
    assert reply.status_code == 200, reply.text
    return reply.text.strip().split("\n\n")


def uploaded_pages(http, content):
    file = http.post("/v1/files", files={"file": content}).raise_for_status().json()["id"]
    url = http.get(f"/v1/files/{file}/url").raise_for_status().json()["url"]
    pages = http.post("/v1/ocr", json={"document": {"document_url": url}}).raise_for_status().json()["pages"]
    http.delete(f"/v1/files/{file}").raise_for_status()
    return [page["markdown"] for page in pages]


def submit(http, content):
    return http.post(JOBS, files={"file": content}).raise_for_status().json()["data"]["jobId"]


def ended(http, job):
    def end():
        status = http.get(f"{JOBS}/{job}").raise_for_status().json()["data"]
        return status["state"] in ("done", "failed") and status

    return eventually(end, 300)


def job_pages(http, job):
    lines = http.get(ended(http, job)["resultUrl"]["jsonUrl"]).raise_for_status().text.splitlines()
    return [json.loads(line)["result"]["layoutParsingResults"][0]["markdown"]["text"] for line in lines]


class Documents:
    """Steady requests, uploads and jobs. Nothing is retried."""

    def __init__(self, http, pages):
        self.http, self.content, self.wanted = http, book(pages), page_texts(pages)
        self.served, self.lost, self.done = [], [], threading.Event()
        ways = [markdown_pages, uploaded_pages, lambda http, content: job_pages(http, submit(http, content))]
        self.threads = [threading.Thread(target=self.repeat, args=(way,)) for way in ways]

    def repeat(self, way):
        while not self.done.is_set():
            try:
                assert way(self.http, self.content) == self.wanted
                self.served.append(way)
            except Exception as error:
                self.lost.append(f"{time.strftime('%T')} {way.__name__} {error!r}")
            time.sleep(0.2)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.done.set()
        for thread in self.threads:
            thread.join()
        print(f"documents: {len(self.served)} served, {len(self.lost)} lost")
