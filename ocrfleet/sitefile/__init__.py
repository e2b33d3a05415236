"""Site files and recipes, read from disk into the models of ocrfleet.site."""

from ocrfleet.sitefile.fleet import load_fleet, site_file
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes
from ocrfleet.sitefile.site import load_site

__all__ = ["load_fleet", "load_recipe", "load_site", "shipped_recipes", "site_file"]
