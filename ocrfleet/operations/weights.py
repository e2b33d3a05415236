"""Put a model on a host."""

from collections.abc import Sequence

from pyinfra.api.operation import operation

from ocrfleet.artifacts.fetch.origins.weights import pinned_weights
from ocrfleet.errors import InputError
from ocrfleet.onhost.alone import models
from ocrfleet.operations.alone import Python, plainly, source_of, store_for
from ocrfleet.operations.fleet import Commands
from ocrfleet.site.recipe import WeightsSource


@operation()
@plainly
def downloaded(
    path: str,
    modelscope: str | None = None,
    huggingface: str | None = None,
    folder: str | None = None,
    revision: str | None = None,
    exclude: Sequence[str] = (),
) -> Commands:
    """Send a model's files to a folder on the host, and verify each one there.

    The controller downloads, so the host needs no network. Files that are right are not sent again, and other files
    in the folder are left alone.

    + modelscope, huggingface, folder: the model's name on that hub, or a folder on the controller. Give one.
    + revision: a branch, tag or commit on the hub. Without one, the first download's commit is kept.
    + exclude: globs of files to leave out

    .. code:: python

        weights.downloaded(name="PaddleOCR-VL", path="/opt/ocr/model", modelscope="PaddlePaddle/PaddleOCR-VL")
    """
    python, root = Python(), f"{path}/.staging"
    if sum(map(bool, (modelscope, huggingface, folder))) != 1:
        raise InputError("Give exactly one of modelscope, huggingface and folder.")
    source = {"modelscope": modelscope, "huggingface": huggingface, **(source_of(folder) if folder else {})}
    with store_for(is_local=bool(folder)) as store:
        blobs = pinned_weights(
            store, WeightsSource.model_validate({**source, "revision": revision, "exclude": exclude})
        ).files
        lacking = python.ask(models.lacking, path=path, blobs=[blob.model_dump() for blob in blobs])
        blobs = [blob for blob in blobs if lacking is None or blob.name in lacking]
        files = store.fetch(blobs)
    if blobs:
        yield from python.send(root, path, blobs, files)
        yield python.do(models.fill, root=root, path=path, blobs=[blob.model_dump() for blob in blobs])
