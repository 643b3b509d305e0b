"""Methods and decodings in words, and each method's colour."""

import colorsys
from collections.abc import Sequence
from typing import Any

from rankgan.core.config.grid import as_written
from rankgan.core.kinds import KINDS, Kind
from rankgan.methods import registry

_BASELINES = (
    registry.Method("human", "Human", "Held-out data, scored as a model's output is"),
    registry.Method("mle", "MLE", "Trained by likelihood alone: the papers' baseline"),
    registry.Method("mle_best", "MLE (best epoch)", "MLE at its lowest validation NLL"),
)
METHODS = {row.name: row for row in _BASELINES} | registry.METHODS
# Two methods share a colour only if no experiment can hold both. Any other gets a spare one.
_COLOURS = {
    **{"human": "#000000", "mle": "#0072b2", "mle_best": "#56b4e9"},
    **{"constant_reward": "#666666", "shuffled_reward": "#aaaaaa"},
    **{"maligan": "#8c6d31", "cot": "#882255", "relgan": "#999933", "leakgan": "#44aa99"},
    **{"rankgan_self": "#c2185b", "rankgan_self_shuffled": "#8c8c8c"},
    **dict.fromkeys(("rankgan", "cal"), "#d55e00"),
    **dict.fromkeys(("rankgan_authors", "cal_cider"), "#e69f00"),
    **dict.fromkeys(("rankgan_ngrams", "ggan_no_reg"), "#5e3c99"),
    **dict.fromkeys(("seqgan", "ggan"), "#009e73"),
    **dict.fromkeys(("pg_bleu", "scst"), "#cc79a7"),
}
_SPARE_COLOURS = ("#8c510a", "#b2182b", "#7f9a00", "#01665e", "#f4a582", "#e7298a", "#1b2a80")


def method_name(key: str, base: str = "") -> str:
    """`cal_long`, a variant of `cal`, is CAL (long). Any other keeps the name that it was given."""
    if key in METHODS:
        return METHODS[key].label
    if base in METHODS and key.startswith(f"{base}_"):
        return f"{METHODS[base].label} ({key.removeprefix(f'{base}_').replace('_', ' ')})"
    return key


def setting_words(settings: dict[str, Any]) -> str:
    return ", ".join(f"{k} {as_written(value)}" for k, value in settings.items())


def colours(methods: Sequence[str]) -> dict[str, str]:
    found = {key: _COLOURS[key] for key in methods if key in _COLOURS}
    for place, key in enumerate(key for key in methods if key not in _COLOURS):
        rgb = colorsys.hls_to_rgb(place * 0.382 % 1, 0.35 + place % 3 / 10, 0.6)
        more = "#" + bytes(round(255 * part) for part in rgb).hex()
        found[key] = _SPARE_COLOURS[place] if place < len(_SPARE_COLOURS) else more
    return found


def decoding_words(how: dict[str, Any]) -> str:
    words = {
        "greedy": "greedy search",
        "beam": f"beam search of width {how['beam']}",
        "sample": f"sampling at temperature {how['temperature']:g}",
    }[how["strategy"]]
    words += " with noise" if how["noise"] else ""
    words += ", normalised for length" if how.get("length_power") else ""
    words += ", barring repeats" if how.get("no_repeat") else ""
    words += f", with guidance of {how['guidance']:g}" if how.get("guidance") else ""
    words += ", with no caption twice" if how.get("distinct") else ""
    return words + _chosen(how)


def decoding_label(how: dict[str, Any]) -> str:
    """Short enough for a legend. It leaves out some settings."""
    words = {
        "greedy": "greedy",
        "beam": f"beam of {how['beam']}",
        "sample": f"sampled at {how['temperature']:g}",
    }[how["strategy"]]
    words += ", distinct" if how.get("distinct") else ", guided" if how.get("guidance") else ""
    return words + _chosen(how)


def _chosen(how: dict[str, Any]) -> str:
    which = "likeliest" if how.get("chosen_by") == "likelihood" else "best"
    return f", {which} of {how['candidates']}" if how["candidates"] > 1 else ""


def scope(kind: Kind, seeds: Sequence[int]) -> str:
    return f"{KINDS[kind].label}, {len(seeds)} {'seeds' if len(seeds) > 1 else 'seed'}."


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
