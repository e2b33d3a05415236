"""What a replica is told: its release's part of the site file."""

from pydantic import BaseModel

from ocrfleet.site.asking import Asking


class Settings(BaseModel):
    # The gateways or fronts of the service that reads pages, and how to ask it.
    urls: list[str]
    model: str
    prompt: str
    ask: Asking
    media_domains: list[str]
    max_pages: int
    max_jobs: int
    max_disk_gb: float
    keep_hours: float
