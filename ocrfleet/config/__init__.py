"""Site files and recipes, read from disk into the models of ocrfleet.core."""

from ocrfleet.config.fleet import load_fleet, site_file
from ocrfleet.config.recipes import load_recipe, shipped_recipes
from ocrfleet.config.site import load_site

__all__ = ["load_fleet", "load_recipe", "load_site", "shipped_recipes", "site_file"]
