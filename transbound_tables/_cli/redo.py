"""Making a saved certificate again from its data, and comparing the two."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator

from ..certificates.document import Block, Points, as_text, one_line
from ..certificates.schema import Json, json_ready
from ..evaluate.target import OfFixedModel, meets
from ..report.page import described, options_in_words
from ..sheets.numbers import refuse_confidence
from .answer import Answer, answer
from .asking import checked, given

_MOST_NAMED = 6  # differences


def redo(options: argparse.Namespace, saved: Json, found: OfFixedModel) -> str:
    """Raise unless the files give `found`, which follows from `saved`. Says what is trusted."""
    data, expected = saved.get("data", {}), found.to_dict()
    ours = "options" in data
    if ours and options.labels is None and "labels" in data["files"]:
        raise ValueError("this certificate was made with a file of labels; give it after --labels")
    taken = checked(data["options"]) if ours else _implied(expected, options)
    vars(options).update({**taken, **given(options)})
    if ours:
        refuse_confidence(options.delta or 0)
    seeded = not ours and found.design.seed is not None
    fresh = answer(options, found.design if seeded else None)

    actual = fresh.certificate.to_dict()
    # Release 1.1.0 saved fewer keys. Python's notes quote a class by its type, which files lose.
    keys = [key for key in {**expected, **actual} if key in saved and (ours or key != "notes")]
    differences = list(_changed_values(data, fresh)) if ours else []
    differences += [x for key in keys for x in _differences(key, expected[key], actual.get(key))]
    if differences:
        more = f"; and {len(differences) - _MOST_NAMED:,} more" * (len(differences) > _MOST_NAMED)
        named = one_line("; ".join(differences[:_MOST_NAMED]))
        advice = "" if ours else ". It saved no options, so give those that it was made with"
        raise ValueError(f"these files do not give this certificate: {named}{more}{advice}")
    return as_text(list(_verdict(options, saved, fresh)))


def _implied(saved: Json, options: argparse.Namespace) -> dict[str, Json]:
    """The options that a certificate from Python, or from release 1.1.0, shows by itself."""
    if saved.get("trained"):
        raise ValueError(
            "this certificate counts rows that were used to train, and no file says which; call "
            "certify_classifier again with trained_on=, and compare"
        )
    design, evidence = saved.get("design", saved), saved.get("evidence", {})
    question = saved.get("question", "error")
    guessed = question != "error" and bool(evidence.get("draws"))
    needed = {"group": saved.get("groups"), "guess": guessed, "detector": question == "detector"}
    needed["strata"] = design.get("name") == "stratified" and design["seed"] is None
    for name in (name for name in needed if needed[name] and vars(options)[name] is None):
        raise ValueError(f"this certificate does not name its columns; give --{name} COLUMN")
    implied = {key: saved.get(key) for key in ("delta", "side", "on", "models", "baseline")}
    implied["seed"] = design["seed"]
    switches = {
        "per_class": saved.get("classes"),
        "shuffled": design["shuffled"] and design["seed"] is None,
        "anytime": saved.get("anytime") or evidence.get("anytime"),
        "skipped_as_errors": saved.get("skipped"),
        "missing_as_errors": saved.get("missing_predictions"),
    }
    if question in ("mean", "rate"):
        switches[question] = True
        switches["anytime"] = switches["anytime"] or "anytime" in evidence.get("rule", "")
        implied["between"] = saved["between"] if question == "mean" else None
        implied |= {"guess_came_first": evidence["guess_came_first"]} if guessed else {"guess": ""}
    return implied | {name: True for name, on in switches.items() if on}


def _changed_values(data: Json, fresh: Answer) -> Iterator[str]:
    saved = data.get("digests", {})
    for name in {**fresh.digests, **saved}:
        if saved.get(name) != fresh.digests.get(name):
            words = {"rows": "the rows drawn differ", "labels": "the labels differ"}
            yield words.get(name, f"the column for {name!r:.40} differs")


def _differences(key: str, saved: Json, fresh: Json) -> Iterator[str]:
    saved, fresh = _by_name(key, saved), _by_name(key, fresh)
    if isinstance(saved, dict) and isinstance(fresh, dict):
        for part in {**saved, **fresh}:
            yield from _differences(f"{key}.{part}", saved.get(part), fresh.get(part))
    elif saved != fresh:
        was, now = (json.dumps(json_ready(value)) for value in (saved, fresh))
        long = max(len(was), len(now)) > 60
        yield f"{key} differs" if long else f"{key} is {was}, but they give {now}"


def _by_name(key: str, value: Json) -> Json:
    """A file has a class as text where Python may have had a number, which sorts otherwise."""
    if key == "never_predicted":
        return sorted(map(str, value or ()))
    if not (value and isinstance(value, list) and isinstance(value[0], dict)):
        return value
    if "name" not in value[0]:
        return dict(enumerate(value))
    return {str(x["name"]): {k: v for k, v in x.items() if k != "name"} for x in value}


def _verdict(options: argparse.Namespace, saved: Json, fresh: Answer) -> Iterator[Block]:
    certificate = fresh.certificate
    words = "Valid: these files give this certificate"
    words += "." if certificate.design.seed is None else ", the draw included."
    for role, file in saved.get("data", {}).get("files", {}).items():
        if role in ("pool", "labels") and (path := vars(options)[role]) is not None:
            same = file["sha256"] is not None and described(path)["sha256"] == file["sha256"]
            how = "is the saved one, byte for byte" if same else "has other bytes, or was a pipe"
            words += f" The file of the {role} {how}."
    yield words
    if "target" in saved:
        yield meets(certificate, saved["target"]["asked"]).statement
    yield "Still taken on trust:"
    trusted = [*certificate.conditions, *fresh.unverified, *saved.get("unverified", ())]
    trusted.append("The files are the real pool, and the labels as the graders gave them.")
    if used := options_in_words(given(options)):
        trusted.append(f"These options say what the files mean, and were fixed in advance: {used}")
    sentences = (f"{x[:1].upper()}{x[1:].removesuffix('.')}." for x in trusted)
    yield Points(list(dict.fromkeys(map(one_line, sentences))))
