"""The official client against a gateway, called as the model's how-to calls it: no key, and an image by its URL."""

import openai
import pytest

from tests.lab.harness import picture, running_lab


def read(site, key, image):
    gateway = site.endpoint("atlas", "gw-1")["url"]
    content = [{"type": "image_url", "image_url": {"url": image}}, {"type": "text", "text": "OCR:"}]
    with openai.OpenAI(api_key=key, base_url=gateway, http_client=openai.DefaultHttpxClient(trust_env=False)) as client:
        messages = [{"role": "user", "content": content}]
        response = client.chat.completions.create(model="PaddleOCR-VL-0.9B", messages=messages, temperature=0.0)
    return response.choices[0].message.content.strip()


def test_the_refusals_name_the_two_settings_that_make_a_keyless_call_work():
    with running_lab(atlas=1, gw=1, devices=1) as site:
        (site.lab.files / "receipt.png").write_bytes(picture("Total 42.50"))
        image = f"{site.lab.url}/receipt.png"
        site.deploy()
        with pytest.raises(openai.AuthenticationError, match=r"api_key: false.*media_domains"):
            read(site, "EMPTY", image)
        with pytest.raises(openai.BadRequestError, match="media_domains"):
            read(site, site.key, image)

        with site.edit("atlas") as service:
            service |= {"api_key": False, "media_domains": [site.lab.controller]}
        assert "no API key" in site.deploy().text
        assert read(site, "EMPTY", image) == "Total 42.50"
