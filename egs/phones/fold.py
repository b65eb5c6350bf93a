"""Copies ref.txt and hyp.txt, merging the phones in a file of pairs: fold.py FROM TO [PAIRS]."""

import sys
from pathlib import Path

from dtk.io.text import read_keyed, write_keyed

if __name__ == "__main__":
    source, folder, *pairs = map(Path, sys.argv[1:])
    folding = read_keyed(pairs[0]) if pairs else {}
    folder.mkdir(parents=True, exist_ok=True)
    for name in "ref.txt", "hyp.txt":
        phones = read_keyed(source / name)
        write_keyed(folder / name, {key: folding.get(phone, phone) for key, phone in phones.items()})
