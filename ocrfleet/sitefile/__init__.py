r"""Site files and recipes, read from disk into the models of ocrfleet.site.

How files are read:

- Text stays as typed: `1.10`, `0755` and `no` reach a variable or a version unchanged. Inside a flag's map, quotes
  decide between text and number, as in JSON.
- One string may stand where a list is meant. Anchors and `<<` work; tags do not.
- UTF-8 and UTF-16, with or without a BOM, and any line ends are read. Other encodings, such as GBK, are accepted in
  comments only.
- Duplicate keys, tabs and invisible characters are refused by name. So is full-width punctuation in syntax, or in a
  flag or variable without quotes. To pass an invisible character on purpose, write its escape: `"\u00a0"`.
- `validate` warns of curly quotes around any other value, full-width characters in an address, and a duplicate key
  inside a flag's JSON.

The limits:

- Size of a file: 1 MiB.
- Nesting, in YAML and in a flag's JSON: 20 levels.
- Keys and values in a file, with aliases written out: 100,000.
- Characters that aliases stand for: 10,000,000.
- Services: 256.
- Hosts in a range or a list: 4,096.
- Hosts under `hosts`, with repeats: 65,536.
- One flag's value or one variable: 128 KiB. All of a service's: 2 MiB.
- Recipes in an `extends` chain: 10.
"""

from ocrfleet.sitefile.fleet import load_fleet, site_file
from ocrfleet.sitefile.recipes import load_recipe, shipped_recipes
from ocrfleet.sitefile.site import load_site

__all__ = ["load_fleet", "load_recipe", "load_site", "shipped_recipes", "site_file"]
