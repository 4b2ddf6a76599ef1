"""Check many awkward problems: ``python -m tests.awkward 10000``."""

import argparse
import faulthandler
import sys
from collections import Counter

from tqdm import tqdm

from tests.estimators import ENTRIES

from . import check
from .problems import draw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", type=int)
parser.add_argument("--first", type=int, default=0, help="the first seed")
options = parser.parse_args()

outcomes = Counter()
for number in tqdm(range(options.count), disable=None):
    seed = options.first + number // len(ENTRIES)
    problem = draw(ENTRIES[number % len(ENTRIES)], seed)
    # A kernel that hangs would never return to Python. The limit leaves time to compile.
    faulthandler.dump_traceback_later(300, exit=True)
    try:
        outcomes[check(problem)] += 1
    except Exception as error:
        outcomes["failed"] += 1
        tqdm.write(f"seed {seed}: {error!r}\n    {problem}")
print(dict(outcomes))
sys.exit(bool(outcomes["failed"]))
