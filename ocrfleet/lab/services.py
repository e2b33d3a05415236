"""Any shipped recipe as a service of the running lab. Stand-ins enter only through overrides that any site may use."""

from typing import Any

from ocrfleet.lab import hardware, layers, registry, sitefile, supplies, wheels
from ocrfleet.lab.fleet import Lab
from ocrfleet.lab.hub import MODELS
from ocrfleet.lab.layout_model import write_layout_model
from ocrfleet.lab.system import architecture
from ocrfleet.site.recipe import Recipe
from ocrfleet.sitefile.recipes import load_recipe

PYTHON = "3.11"
IMAGE_PATH = "/usr/local/bin:/usr/bin"


def add_service(lab: Lab, name: str, recipe: str, hosts: list[str], **settings: Any) -> None:
    """Put the service in the lab's site file, and make what it needs: images, weights, its CANN on these hosts.

    `settings` are further keys of the service, such as `devices`, `port` and `vlm`.
    """
    wanted, arch = load_recipe(recipe), architecture()
    service: dict[str, Any] = {"recipe": recipe, "hosts": hosts}
    if wanted.engine == "pipeline":
        service |= _pipeline(lab, wanted)
    elif wanted.weights:
        service |= {"lock": None, **sitefile.replacements(lab, _wheels(wanted), list(wanted.patches), arch)}
        if wanted.lock in wheels.LATER_VLLMS:
            service["packages"]["vllm"] = {"path": str(lab.files / wheels.LATER_VLLMS[wanted.lock])}
        # Only the package index is within the lab's reach.
        service["packages"] |= {name: None for name, package in wanted.packages.items() if package.index}
        supplies.write_weights(lab.files / MODELS / str(wanted.weights.modelscope))
    if wanted.image:
        # The stand-in engine finds its card's memory and faults there.
        service |= {"python": PYTHON, "container": {"mounts": [*wanted.container.mounts, "/etc/lab"]}}
    elif wanted.requires.cann and wanted.engine != "pipeline":
        for host in hosts:
            hardware.install_cann(lab.disk(host), wanted.requires.cann, arch)
    if wanted.requires.arch and arch not in wanted.requires.arch and "requires" not in service:
        service["requires"] = {"arch": [arch]}
    sitefile.put(lab, name, service | settings, _push_images(lab, wanted, arch) if wanted.image else None)


def _wheels(recipe: Recipe) -> list[str]:
    """The recipe's own packages and, where no image brings them, those that stand for its lock.

    One that the recipe takes from the package index needs no stand-in.
    """
    names = list(recipe.packages)
    if not recipe.image:
        names += ["vllm", *(["paddleocr"] if recipe.engine == "genai" else [])]
        names += ["vllm-ascend", "torch-npu"] if recipe.patches else []
    return [name for name in names if not (name in recipe.packages and recipe.packages[name].version)]


def _pipeline(lab: Lab, recipe: Recipe) -> dict[str, Any]:
    """The real PaddleX, with a generated layout model."""
    assert recipe.pipeline.onnx_weights
    write_layout_model(
        lab.files / MODELS / str(recipe.pipeline.onnx_weights.modelscope), name=recipe.pipeline.layout_model
    )
    overrides: dict[str, Any] = {"pipeline": {"layout_engine": "onnxruntime"}}
    if recipe.accelerator != "cpu":
        # No simulated card can run the layout model.
        overrides |= {"accelerator": "cpu", "lock": "paddleocr-pipeline", "requires": None}
    if recipe.image:
        # The stand-in image has no PaddleX, so the lock puts it in a derived image.
        overrides |= {"lock": "paddleocr-pipeline", "packages": dict.fromkeys(recipe.packages)}
    return overrides


def _push_images(lab: Lab, recipe: Recipe, arch: str) -> dict[str, str]:
    """Publish a stand-in under each of the recipe's names, and return the mirrors that lead to them."""
    url = registry.start(lab)
    stack = [layers.base(arch)]
    if recipe.patches:
        stack.append(layers.ascend_packages(arch))
    if recipe.engine != "pipeline":
        stack.append(layers.programs(lab.files, hardware.CANN if recipe.accelerator == "ascend" else None, arch))
    mirrors = {}
    for reference in recipe.image.values() if isinstance(recipe.image, dict) else [str(recipe.image)]:
        name, _, tag = reference.rpartition(":")
        # By this a test tells which image a container came from.
        settings: dict[str, object] = {"Env": [f"PATH={IMAGE_PATH}", f"LAB_IMAGE={reference}"], "Cmd": ["bash"]}
        registry.push(url, name, tag, stack, settings, arch)
        origin = name.partition("/")[0]
        mirrors[origin] = f"{url}/{origin}"
    return mirrors
