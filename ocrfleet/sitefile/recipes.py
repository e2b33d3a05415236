"""Recipes by name or by path, with all that they extend."""

import os
from pathlib import Path

from ocrfleet.errors import InputError
from ocrfleet.site.recipe import Recipe
from ocrfleet.site.values import suggest
from ocrfleet.sitefile.document import read_document
from ocrfleet.sitefile.faults import Faults, Place, Text, Tree
from ocrfleet.sitefile.flags.names import check_owned
from ocrfleet.sitefile.layers import absolute, merge, normal_layer
from ocrfleet.sitefile.schema import build, known_keys

SHIPPED = Path(__file__).parent.parent / "recipes"
MAX_CHAIN = 10


def shipped_recipes() -> list[str]:
    return sorted(file.stem for file in SHIPPED.glob("*.yml"))


def load_recipe(reference: str) -> Recipe:
    """A shipped recipe, or the one at a path from the working directory."""
    try:
        file = _find(Text(reference, Place(Path.cwd() / "-")))
    except ValueError as error:
        raise InputError(str(error)) from None
    faults = Faults()
    tree = _read(file, faults, ())
    recipe = None
    if tree is not None:
        check_merged(tree, faults)
        recipe = build(Recipe, tree, Place(file), faults)
    faults.check()
    assert recipe
    return recipe


def check_merged(recipe: dict[str, Tree], faults: Faults) -> None:
    """What can be judged only once all overrides are in."""
    check_owned(recipe, faults)
    locks = sorted({file.stem.rpartition(".")[0] for file in SHIPPED.glob("locks/*.json")})
    if isinstance(lock := recipe.get("lock"), Text) and not os.path.isabs(lock) and lock not in locks:
        faults.add(lock.place, f'no shipped lock is named "{lock}". {suggest(lock, locks)}')


def recipe_tree(key: Text, reference: Tree, faults: Faults, chain: tuple[Path, ...] = ()) -> dict[str, Tree] | None:
    """The merged recipe that `key` names, or None once `faults` says why not."""
    try:
        if not isinstance(reference, Text):
            raise ValueError(f"must be a path or one of: {', '.join(shipped_recipes())}")
        file = _find(reference)
        if file.resolve() in chain:
            raise ValueError(f"makes a cycle: {' -> '.join(link.name for link in (*chain, file))}. Remove one link")
        if len(chain) >= MAX_CHAIN:
            raise ValueError(f"makes a chain of more than {MAX_CHAIN} recipes, the limit")
    except ValueError as error:
        faults.add(key.place, str(error))
        return None
    return _read(file, faults, chain)


def _find(reference: Text) -> Path:
    if reference in shipped_recipes():
        return SHIPPED / f"{reference}.yml"
    file = Path(absolute(reference))
    if os.path.isfile(file):
        return file
    if "/" in reference or reference.endswith((".yml", ".yaml")):
        raise ValueError(f"there is no recipe file {file}. A path counts from the file that holds it.")
    raise ValueError(f'no shipped recipe is named "{reference}". {suggest(reference, shipped_recipes())}')


def _read(file: Path, faults: Faults, chain: tuple[Path, ...]) -> dict[str, Tree] | None:
    written = read_document(file, faults)
    if written is None:
        return None
    written = known_keys(written, [*Recipe.model_fields, "extends", "version"], faults)
    base: dict[str, Tree] | None = {}
    for key in [key for key in written if key == "extends"]:
        base = recipe_tree(key, written.pop(key), faults, (*chain, file.resolve()))
    tree = merge(base or {}, normal_layer(written, faults))
    if base is None:
        build(Recipe, tree, Place(file), faults, partial=True)
        return None
    return tree
