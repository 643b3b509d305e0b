"""Whether a ViGGO response drops or invents a fact, by literal matches.

It checks names, developers, years, genres, platforms and perspectives. It does not check ratings,
the facts that are a yes or a no, or the kind of sentence that was asked for. The patterns were
written on the training split.
"""

import csv
import re
from functools import cache
from pathlib import Path

_TRAIN = Path("data/raw/viggo/train.csv")  # for the names that a response could invent
_LISTS = ("genres", "platforms", "player_perspective")
_SAID_AS = {
    "shooter": r"shoot|\bfps",
    "action": r"\baction",
    "adventure": r"adventur",
    "role-playing": r"role.?play|rpg",
    "simulation": r"simulat|\bsims?\b",
    "driving/racing": r"driving|\bdrive\b|\brac(ing|er)",
    "sport": r"\bsport(?!s (a|an|the)\b)",
    "puzzle": r"puzzl",
    "indie": r"\bindie|independent",
    "strategy": r"strateg|\brts",
    "platformer": r"platform(er|ing)",
    "tactical": r"tactic",
    "real-time": r"real.?time|\brts",
    "turn-based": r"turn.?based",
    "point-and-click": r"point.{1,5}click",
    "MMORPG": r"\bmmo|massively",
    "hack-and-slash": r"hack.{1,5}slash",
    "vehicular combat": r"vehic",
    "text": r"\btext",
    "fighting": r"fight",
    "music": r"music",
    "trivia/board game": r"trivia|board.?game",
    "arcade": r"arcade",
    "pinball": r"pinball",
    "PC": r"\bpcs?\b",
    "PlayStation": r"playstation|\bps\d?\b",
    "Xbox": r"xbox",
    "Nintendo": r"nintendo|(?-i:Switch)",
    "Switch": r"nintendo switch|(?-i:Switch)",
    "first person": r"(first|1st)\W*(person|and|or|as|to)|\bfps|\b(and|or|to) first",
    "third person": r"(third|3rd)\W*(person|and|or|as|to)|\b(and|or|to) third",
    "bird view": r"bird|top.?down",
    "side view": r"\bside.?(view|scroll|perspective)|from the side",
}
_PARTS = {
    "action-adventure": ["action", "adventure"],
    "text adventure": ["text", "adventure"],
    "real-time strategy": ["real-time", "strategy"],
    "turn-based strategy": ["turn-based", "strategy"],
    "Nintendo Switch": ["Nintendo", "Switch"],
}
_IMPLIED = {"MMORPG": "role-playing"}  # it may be said, and need not be
_YEAR = r"\b(?:19|20)\d\d\b"


def score(responses: list[str], prompts: list[str]) -> list[float]:
    return [float(bool(faults(*pair))) for pair in zip(responses, prompts, strict=True)]


def faults(response: str, prompt: str) -> set[str]:
    """The facts that only one of the two has."""
    slots, found = _slots(prompt), set()
    for name in _names(slots):  # taken out, since a name may hold a year or a genre
        response, count = re.subn(re.escape(name), " ", response, flags=re.IGNORECASE)
        found |= set() if count else {name}
    found |= {name for name in _known_names() if re.search(rf"\b{re.escape(name)}\b", response)}
    listed = [value for slot in _LISTS for value in slots.get(slot, "").split(", ") if value]
    wanted = {part for value in listed for part in _PARTS.get(value, [value])}
    said = {fact for fact, words in _SAID_AS.items() if re.search(words, response, re.IGNORECASE)}
    found |= (wanted ^ said) - {_IMPLIED[fact] for fact in wanted & _IMPLIED.keys()}
    dates = slots.get("release_year", "") + " " + slots.get("exp_release_date", "")
    return found | set(re.findall(_YEAR, dates)) ^ set(re.findall(_YEAR, response))


def _slots(prompt: str) -> dict[str, str]:
    return dict(re.findall(r"(\w+)\[([^\]]*)\]", prompt))


def _names(slots: dict[str, str]) -> list[str]:
    names = (slots.get(slot, "").rstrip(".") for slot in ("name", "developer"))
    return sorted(filter(None, names), key=len, reverse=True)


@cache
def _known_names() -> set[str]:
    with _TRAIN.open(encoding="utf-8-sig", newline="") as file:
        return {name for row in csv.DictReader(file) for name in _names(_slots(row["mr"]))}
