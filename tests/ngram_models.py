"""Modified Kneser-Ney in plain Python, from Heafield et al. 2013: the twin of the estimate in Spark."""

import math
from collections import Counter, defaultdict


def _discounts(counts):
    having = Counter(counts)
    if all(having[k] for k in (1, 2, 3)):
        ratio = having[1] / (having[1] + 2 * having[2])
        found = [k - (k + 1) * ratio * having[k + 1] / having[k] for k in (1, 2, 3)]
        if min(found) > 0:
            return [0, *found]
    return [0, 0.5, 1, 1.5]


def estimate(sentences, order, prune=(0,)):
    """Each kept n-gram's log10 probability and backoff."""
    raw = Counter()
    for words in (("<s>", *sentence, "</s>") for sentence in sentences):
        raw.update(words[start : start + n] for n in range(1, order + 1) for start in range(len(words) - n + 1))
    before = Counter(gram[1:] for gram in raw)
    counts = {gram: raw[gram] if len(gram) == order or gram[0] == "<s>" else before[gram] for gram in raw}
    counts |= {("<s>",): 0, ("<unk>",): 0}
    discounts = {n: _discounts(c for gram, c in counts.items() if len(gram) == n) for n in range(1, order + 1)}
    kept = [gram for gram in counts if len(gram) == 1 or raw[gram] > prune[min(len(gram), len(prune)) - 1]]
    totals, left = Counter(), defaultdict(lambda: 1.0)
    for gram, count in counts.items():
        totals[gram[:-1]] += count
    own = {gram: (counts[gram] - discounts[len(gram)][min(counts[gram], 3)]) / totals[gram[:-1]] for gram in kept}
    for gram, share in own.items():
        left[gram[:-1]] -= share
    found = {(): 1 / (sum(len(gram) == 1 for gram in counts) - 1)}
    for gram in sorted(kept, key=len):
        found[gram] = own[gram] + left[gram[:-1]] * found[gram[1:]]
    return {gram: (-99 if gram == ("<s>",) else math.log10(found[gram]), math.log10(left[gram])) for gram in kept}


def write_arpa(path, grams, order):
    sections = {n: [gram for gram in grams if len(gram) == n] for n in range(1, order + 1)}
    lines = ["\\data\\", *(f"ngram {n}={len(section)}" for n, section in sections.items())]
    for n, section in sections.items():
        lines += ["", f"\\{n}-grams:"]
        for gram in section:
            lines.append(f"{grams[gram][0]:.7f}\t{' '.join(gram)}" + (f"\t{grams[gram][1]:.7f}" if n < order else ""))
    path.write_text("\n".join([*lines, "", "\\end\\", ""]))


def read_arpa(path):
    rows = (line.split("\t") for line in path.read_text().split("\n") if "\t" in line)
    return {tuple(gram.split(" ")): (float(score), float(*backoff)) for score, gram, *backoff in rows}
