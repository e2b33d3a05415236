import pytest
from PIL import Image

from ocrfleet.errors import InputError
from ocrfleet.rollout.golden import difference
from ocrfleet.rollout.golden_pages import load_golden
from ocrfleet.sitefile import load_site


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "样本").mkdir()
    page = Image.new("RGB", (80, 80), "white")
    page.save(folder / "a.PNG")
    page.save(folder / "b.tiff", save_all=True, append_images=[page])
    return folder


def load(folder, golden="样本", recipe="lightonocr-cuda"):
    (file := folder.parent / "fleet.yml").write_text(
        f"services: {{ocr: {{recipe: {recipe}, hosts: a, golden: {golden}}}}}"
    )
    return load_golden(load_site(file).services["ocr"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["b.txt", "B.TXT", "b.tiff.md"])
def test_expected_text_is_found_however_it_was_saved(folder, encoding, name):
    (folder / name).write_bytes("发票\r\n\fTwo\f\r\n".encode(encoding))
    pages = load(folder)
    found = [(page["name"], page["expected"]) for page in pages]
    assert found == [("a.PNG", None), ("b.tiff, page 1", "发票\n"), ("b.tiff, page 2", "Two")]
    assert pages[0]["ask"] == {"max_tokens": 4096, "timeout": 300, "sampling": {"temperature": 0.2, "top_p": 0.9}}


def test_a_task_has_its_prompt(folder):
    assert load(folder, "{path: 样本, task: table}", "paddleocr-vl-cuda")[0]["ask"]["prompt"] == "Table Recognition:"


@pytest.mark.parametrize(
    ("name", "content", "golden", "words"),
    [
        ("b.txt", b"one page", "样本", "text of 1 pages, but b.tiff has 2"),
        ("a.txt", "发票".encode("gbk"), "样本", "GBK"),
        ("c.png", b"\x89PNG", "样本", "c.png"),
        ("c.txt", b"", "elsewhere", "elsewhere"),
        ("c.txt", b"", "{path: 样本, task: table}", "its recipe has ocr"),
    ],
)
def test_a_bad_folder_is_named(folder, name, content, golden, words):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        load(folder, golden)


def test_the_difference_is_short_and_cannot_steer_a_terminal():
    lines = difference(
        {"name": "a.png", "before": "same\nold", "now": "same\n\x1b[2Jnew\n" + "loop\n" * 99}
    ).splitlines()
    assert lines[3:6] == ["   same", "  -old", "  + [2Jnew"]
    assert lines[-1] == "  and 75 more lines"
