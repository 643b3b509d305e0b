"""The cards of examples.j2: each method's samples, or each item with every method's text."""

from typing import NamedTuple

from rankgan.core.config.runs import HUMAN
from rankgan.report.pages.cells import Cell, Table, method_cell, table
from rankgan.report.pages.examples import Examples, Texts, item_metric, random_items
from rankgan.report.statistics.results import Results
from rankgan.report.verdicts.choice import Choice


class Card(NamedTuple):
    texts: Table
    others: Table | None = None  # folded away
    name: str = ""  # of the image in the user's data; or the prompt
    number: int | None = None  # of the item in the test split


def samples(results: Results, shown: Examples, choice: Choice) -> list[Card]:
    def card(method: str, texts: Texts, note: str) -> Card:
        return Card(table([method_cell(results, method, note)], [[t] for t in texts.values()]))

    adversarial = filter(results.adversary_aucs, results.contenders)
    order = dict.fromkeys((choice.method, HUMAN, *adversarial, *results.methods))
    cards = [
        card(m, shown.texts[m], "held out" if m == HUMAN else "at temperature 1") for m in order
    ]
    if choice.decoding != "1" and (cooled := shown.decoded[choice.method].get(choice.decoding)):
        return [card(choice.method, cooled, choice.how), *cards[1:], cards[0]]
    return cards


def decoded_alike(results: Results, shown: Examples) -> bool:
    return all(results.common_decoding in shown.decoded[method] for method in results.models)


def by_item(
    results: Results, shown: Examples, choice: Choice, count: int
) -> tuple[list[Card], list[Card]]:
    """The random ones, and the worst."""
    common = results.common_decoding if decoded_alike(results, shown) else ""
    own = {method: results.first(method).decoding for method in results.methods}
    pairs = [(m, common if common and m != HUMAN else own[m]) for m in results.methods]
    if choice.decoding in shown.decoded[choice.method]:
        pairs = [*dict.fromkeys([*pairs, (choice.method, choice.decoding)])]

    folded = [*own.items()]
    if results.kind.has_prompts:
        folded += [(method, name) for method in results.models for name in shown.decoded[method]]
    metric = results.metric(item_metric(results))

    def row(method: str, decoding: str, item: int) -> list[Cell]:
        text = shown.decoded[method].get(decoding, shown.texts[method]).get(item)
        numbers = results.first(method).items_by_decoding[decoding].get(metric.key)
        number = numbers[item] if numbers and text is not None else None
        how = "" if method == HUMAN or decoding == common else results.decoding_label(decoding)
        score = "" if number is None else f"{number:.2f}"
        return [method_cell(results, method, how), Cell(text or ""), Cell(score, style="aside")]

    def captions(rows: list[list[Cell]]) -> Table:
        return table(
            ["Model", "Response" if results.kind.has_prompts else "Caption", metric.label],
            rows,
            "words captions",
        )

    def card(image: int) -> Card:
        others = [row(*pair, image) for pair in dict.fromkeys(folded) if pair not in pairs]
        for method in results.models:
            if draws := [d[image] for d in results.first(method).draws if image < len(d)]:
                sampled = method_cell(results, method, "samples")
                others.append([sampled, Cell("\n".join(draws)), Cell("")])
        first = captions([row(*pair, image) for pair in pairs])
        return Card(first, captions(others) if others else None, shown.names[image], image)

    random = [image for image in random_items(results, count) if image in shown.names]
    return [*map(card, random)], [card(image) for image in shown.names if image not in random]
