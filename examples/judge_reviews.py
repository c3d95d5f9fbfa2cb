"""Certify the share of positive reviews in a JSON Lines file, with a language model as the judge.

    pip install torch transformers
    python examples/judge_reviews.py reviews.jsonl --m 100

The first run scores every review, and draws a sheet. Write yes or no in its column `label`, and run
the same command again for the certificate and its report. The judge only narrows the interval:
whether it holds depends on your labels alone.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def chances_of_positive(texts):
    try:
        from transformers import pipeline
    except ImportError:
        sys.exit("the judge needs two packages: pip install torch transformers")
    judge = pipeline("text-classification", model=MODEL)
    verdicts = judge(texts, batch_size=16, truncation=True)
    return [x["score"] if x["label"] == "POSITIVE" else 1 - x["score"] for x in verdicts]


def read_texts(path, field):
    texts = []
    with open(path, encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                text = json.loads(line)[field]
            except (ValueError, LookupError, TypeError):
                text = None
            if not isinstance(text, str):
                sys.exit(f"{path}: line {number} must be a JSON object with text in {field!r}")
            texts.append(text)
    return texts


def transbound(*words):
    words = list(map(str, words))
    print(f"$ transbound {shlex.join(words)}", flush=True)
    if status := subprocess.call([sys.executable, "-m", "transbound_tables", *words]):
        sys.exit(status)


def main(argv=None, score=chances_of_positive):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("reviews", type=Path, help="an object on each line")
    parser.add_argument("--field", default="text", help="the one with the review (default: text)")
    parser.add_argument("--m", type=int, default=100, help="how many to label (default: 100)")
    parser.add_argument("--seed", type=int, help="of the sample (default: at random)")
    options = parser.parse_args(argv)
    pool, sheet, report = (
        options.reviews.with_name(f"{options.reviews.stem}-{ending}")
        for ending in ("scored.jsonl", "sheet.csv", "report.html")
    )
    try:
        texts = read_texts(options.reviews, options.field)
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read {options.reviews}: {error}")

    if not pool.exists():
        pairs = zip(texts, score(texts), strict=True)
        lines = "".join(f"{json.dumps({'text': t, 'judge': round(s, 6)})}\n" for t, s in pairs)
        pool.touch(mode=options.reviews.stat().st_mode & 0o644 | 0o600)  # as private as the reviews
        pool.write_text(lines, "utf-8")
    elif read_texts(pool, "text") != texts:
        sys.exit(f"{pool} has other reviews; move it and its sheet away, to start again")

    if sheet.exists():
        transbound("certify", pool, "--labels", sheet, "--rate", "--report", report)
    else:
        seed = [] if options.seed is None else ["--seed", options.seed]
        transbound("sample", pool, "--m", options.m, *seed, "--guess", "judge", "--out", sheet)
        print("Write yes for a positive review and no for any other, and then run this again.")


if __name__ == "__main__":
    main()
