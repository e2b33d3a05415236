import io

import pytest

from ocrfleet.reading.drawing.documents import open_document
from tests.unit.reading.making import AS_IT_IS


@pytest.fixture
def read():
    """A file's whole pages. Its name's extension is wrong for most."""

    def read(data, rendering=AS_IT_IS):
        with open_document(io.BytesIO(data), "扫描.JPG", rendering) as document:
            return [document.page(index) for index in range(len(document))]

    return read


@pytest.fixture
def sliced():
    """The slices of a file's first page."""

    def sliced(data, rendering=AS_IT_IS):
        with open_document(io.BytesIO(data), "long", rendering) as document:
            return document.slices(0)

    return sliced
