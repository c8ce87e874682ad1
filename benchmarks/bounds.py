"""What edited prose measures, beside the bounds of the rule set `tokenmill`: python -m benchmarks.bounds"""

import numpy as np

from benchmarks.data import data_folder, texts_in
from benchmarks.junk import profile
from tokenmill.cli.console import print_table
from udfs.text.language import identify

# THUCNews is left out, since it is the test.
_EDITED = {
    "en": ["wikipedia/*", "books/*", "web/en-c4-*", "web/en-wcxb-*"],
    "zh": ["wikipedia/*", "books/*", "news/zh-zhihu*", "pages/zh-g*", "pages/zh-cx*"],
}


def main() -> None:
    for language, patterns in _EDITED.items():
        rules = profile("tokenmill", language)
        texts = texts_in(path for pattern in patterns for path in data_folder().glob(pattern))
        measured = [rules.judge(text).signals for text in texts if len(text) >= 300 and identify(text)[0] == language]
        rows = []
        for limit in rules.limits:
            values = np.array([signals[limit.signal] for signals in measured])
            beyond = values < limit.bound if limit.is_minimum else values > limit.bound
            percentile = round(float(np.percentile(values, 1 if limit.is_minimum else 99)), 3)
            row = {"rule": limit.rule, "bound": limit.bound, "1st or 99th percentile": percentile}
            rows.append(row | {"% beyond the bound": round(100 * float(beyond.mean()), 2)})
        print_table(f"{language}: {len(measured):,} documents of 300 characters or more", rows)


if __name__ == "__main__":
    main()
