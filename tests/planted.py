"""Results with known answers. Left as they are, they deserve no warning and show no gain."""

import numpy as np

from rankgan.core.layout import Layout
from rankgan.report.statistics.results import Results

SPLITS = ("validation", "test")
TEMPERATURES = (0.5, 0.7, 0.9, 1.0, 1.1)
SETTLED = (4.0, 3.2, 3.01, 3.0)  # validation NLL, by epoch
BEAM = {"strategy": "beam", "beam": 3, "temperature": 1.0, "noise": False, "candidates": 1}
DECODINGS = {"beam": BEAM, "rerank": BEAM | {"strategy": "sample", "noise": True, "candidates": 16}}
_SOUND = {"heldout_nll": 3.0, "collapsed": 0.0, "length": 20.0}


def gathered(kind, **methods):
    """From each method's list of runs, one a seed."""
    methods = methods if "mle" in methods else methods | {"mle": next(iter(methods.values()))}
    stored = {m: {str(s): run for s, run in enumerate(runs)} for m, runs in methods.items()}
    return Results.of(Layout("x"), kind, stored, {"seeds": {}})


def _around(mean, spread, count, rng):
    noise = rng.normal(0, spread, count)
    return list(mean + noise - noise.mean())


def _curve(method, nlls=SETTLED, auc=0.9, start=3.0):
    if method.startswith("mle"):
        return [{"phase": "pretrain", "step": n, "heldout_nll": v} for n, v in enumerate(nlls, 1)]
    judged = {} if auc is None else {"adversary_auc": auc}
    return [{"phase": "adversarial", "step": n, "heldout_nll": start} | judged for n in (0, 10)]


def _text_point(rng, heat=1.0, lead=0.0, matched=None, spread=0.01, judged=None, **scores):
    """Cooling by 0.1 adds 0.05 to Self-BLEU and 0.04 to BLEU. `lead` is BLEU beyond that line.

    `judged` is the same for a language model's NLL, which cooling by 0.1 lowers by 0.2.
    """
    sameness, cooled = 0.5 + (1 - heat) / 2, 0.5 + (1 - heat) * 0.4
    means = {"self_bleu_2": sameness, "bleu_2": cooled + lead}
    means |= {} if judged is None else {"lm_nll": 5 - (1 - heat) * 2 - judged}
    equal = {"self_bleu_2_matched": sameness}
    equal["bleu_2_matched"] = cooled + (lead if matched is None else matched)
    parts = {name: _around(mean, spread, 40, rng) for name, mean in (means | equal).items()}
    return _SOUND | {"copied": 0.0, "cut": 0.0, "distinct_3": 0.9} | means | scores, parts


def _text_run(method, rng, items, validation=None, curve=None, **own):
    """`own` holds for both splits, and `validation` for that one."""
    points = {"test": _text_point(rng, **own)}
    points["validation"] = _text_point(rng, **own | (validation or {}))
    judged = own.get("judged")
    sweep = [
        (heat, split, *_text_point(rng, heat, judged=judged))
        for heat in TEMPERATURES
        for split in SPLITS
    ]
    counts = {"heldout_nll": items, "self_bleu_N": 1000, "distinct_N": 1000}
    return {
        "metrics": {split: scores for split, (scores, _) in points.items()},
        "parts": {split: parts for split, (_, parts) in points.items()}
        | {"sweep": [parts for *_, parts in sweep]},
        "sweep": [{"temperature": heat, "split": split, **s} for heat, split, s, _ in sweep],
        "signatures": {name: f"planted|count:{count}" for name, count in counts.items()},
        "curve": [] if method == "human" else _curve(method, **curve or {}),
    }


def text(seeds=1, items=1000, **methods):
    """A list in place of a method's changes has each seed's."""
    human = {"bleu_2": 0.8, "self_bleu_2": 0.5} | methods.pop("human", {})
    rng, runs = np.random.default_rng(0), {}
    for method, own in ({"human": human, "mle": {}, "mle_best": {}} | methods).items():
        by_seed = own if isinstance(own, list) else [own] * seeds
        runs[method] = [_text_run(method, rng, items, **changes) for changes in by_seed]
    return gathered("text", **runs)


def _caption_run(method, rng, hard, validation=None, curve=None, recall=20.0, scores=None, **cider):
    """`cider` is by decoding. As in the paper, MLE's own is beam search; the rest re-rank."""
    cider = cider if method == "human" else {"beam": 0.35, "rerank": 0.2} | cider
    own = "rest" if method == "human" else "beam" if method == "mle" else "rerank"
    by_split = {"test": cider, "validation": cider | (validation or {})}
    shared = _SOUND | {"recall_1": recall} | (scores or {})
    items = {
        name: {
            "cider": list(hard + _around(mean, 0.1, len(hard), rng)),
            **{key: _around(v, 20, len(hard), rng) for key, v in shared.items() if "recall" in key},
        }
        for name, mean in cider.items()
    }
    rows = [
        {"decoding": name, "split": split, **shared, "cider": mean}
        for split in SPLITS
        for name, mean in by_split[split].items()
    ]
    run = {
        "metrics": {split: shared | {"cider": by_split[split][own]} for split in SPLITS},
        "items_by_decoding": items,
        "signatures": {"decoding": own, "recall_K": f"planted|images:{len(hard)}"},
    }
    trained = {"decodings": rows, "decoded_by": DECODINGS, "curve": _curve(method, **curve or {})}
    return run if method == "human" else run | trained


def captions(items=1000, **methods):
    """Some pictures are far harder than others for every model, which only pairing sees through."""
    rng = np.random.default_rng(0)
    hard = np.array(_around(0, 1, items, rng))
    every = {"human": {"rest": 0.7, "recall": 40.0}, "mle": {}} | methods
    return gathered("captions", **{m: [_caption_run(m, rng, hard, **c)] for m, c in every.items()})
