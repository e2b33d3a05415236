"""How many texts the judge flags, as they are and once spoilt in each way that a reply goes bad.

In a checkout: .venv/bin/python -m benchmarks.judge FOLDER...
Each .txt or .md file below them is one page, taken to have ink and to have ended by itself.
"""

import itertools
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from ocrfleet.reading.asking.judging import judge


def spoilt(page, chance):
    """Kinds and texts. All are judged as if they had ended by themselves, since any other ending is a fault anyway."""
    phrases = re.findall(r"[^\W\d_][^\n<>|]{15,120}", re.sub(r"<[^<>]*>", "\n", page))
    cut = chance.randrange(len(page) + 1)
    start, rest = page[:cut], page[cut:]
    yield "noise at the end", start + "!" * chance.randint(6, 400)
    yield "noise in the middle", start + chance.choice("!\ufffd") * chance.randint(20, 400) + rest
    yield "tags alone", "".join(re.findall(r"</?(?:doctag|text|loc_\d+)>", page))
    if not phrases:
        return
    phrase, turns = chance.choice(phrases) + chance.choice([" ", "\n", "\n\n"]), chance.randint(15, 200)
    places = ("".join(f"<loc_{chance.randrange(500)}>" for _ in range(4)) for _ in range(turns))
    yield "loop at the end", start + phrase * turns
    yield "loop in the middle", start + phrase * turns + rest
    yield "loop with changing places", start + "".join(f"<text>{place}{phrase}</text>\n" for place in places)
    yield "counting loop", start + "".join(f"{number}. {phrase}" for number in range(1, 320 + turns))


def main(folders):
    files = sorted(file for folder in folders for file in Path(folder).rglob("*") if file.suffix in (".txt", ".md"))
    pages = [file.read_text(errors="replace").strip() for file in files]
    if not pages:
        sys.exit(__doc__)
    began = time.process_time()
    verdicts = [judge(page) for page in pages]
    seconds = time.process_time() - began
    for file, verdict in zip(files, verdicts, strict=True):
        if verdict.faults:
            print(f"{file}: {', '.join(verdict.faults)}{' (in doubt)' * bool(verdict.doubt)}")
    flagged, doubted = (sum(bool(getattr(each, name)) for each in verdicts) for name in ("faults", "doubt"))
    print(f"{flagged} of {len(pages)} pages flagged, {doubted} of them in doubt.")
    print(f"{seconds / len(pages) * 1000:.2f} ms of CPU a page, of {sum(map(len, pages)) // len(pages)} characters.")
    chance, made, caught, unsure = random.Random(0), Counter(), Counter(), Counter()
    for kind, text in itertools.chain.from_iterable(spoilt(page, chance) for page in pages):
        verdict = judge(text)
        made[kind] += 1
        caught[kind] += bool(verdict.faults)
        unsure[kind] += bool(verdict.doubt)
    for kind in made:
        print(f"{kind}: {caught[kind]} of {made[kind]} caught, {unsure[kind]} of them in doubt.")
    print(f"In all: {caught.total()} of {made.total()} caught, {unsure.total()} of them in doubt.")


if __name__ == "__main__":
    main(sys.argv[1:])
