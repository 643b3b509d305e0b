"""The report's samples, and its pictures with every method's caption."""

from collections.abc import Iterator

from rankgan.core.runs import HUMAN
from rankgan.report.choice import Choice
from rankgan.report.document import Block, Cell, Fold, Group, Heading, Paragraph, Picture, Table
from rankgan.report.examples import Examples, Texts, picture_file, random_images
from rankgan.report.results import Results
from rankgan.report.tables import method_cell

_IN_VIEW = 4  # cards; the rest fold away


def _cards(title: str, about: str, cards: list[Block]) -> Iterator[Block]:
    yield Heading(title)
    yield Paragraph(about, style="aside")
    yield Group("cards", cards[:_IN_VIEW])
    if rest := cards[_IN_VIEW:]:
        yield Fold(f"{len(rest)} more", [Group("cards", rest)], "more")


def samples(results: Results, shown: Examples, choice: Choice) -> Iterator[Block]:
    def card(method: str, texts: Texts, note: str) -> Block:
        header = [method_cell(results, method, note)]
        return Group("card", [Table(header, [[text] for text in texts.values()], "words")])

    adversarial = filter(results.adversary_aucs, results.contenders)
    order = dict.fromkeys((choice.method, HUMAN, *adversarial, *results.methods))
    cards = [
        card(m, shown.texts[m], "held out" if m == HUMAN else "at temperature 1") for m in order
    ]
    if choice.decoding != "1" and (cooled := shown.decoded[choice.method].get(choice.decoding)):
        cards.append(cards[0])
        cards[0] = card(choice.method, cooled, choice.how)
    yield from _cards("Samples", "The first that each model drew, for the first seed.", cards)


def gallery(results: Results, shown: Examples, choice: Choice, count: int) -> Iterator[Block]:
    common = results.common_decoding
    alike = all(common in shown.decoded[method] for method in results.models)

    def row(method: str, decoding: str, image: int) -> list[Cell]:
        run = results.first(method)
        text = shown.decoded[method].get(decoding, shown.texts[method])[image]
        cider = run["items_by_decoding"][decoding]["cider"][image]
        how = "" if method == HUMAN or (alike and decoding == common) else decoding
        how = results.decoding_label(how)
        score = "" if cider is None else f"{cider:.2f}"
        return [method_cell(results, method, how), Cell(text), Cell(score, style="aside")]

    def card(image: int) -> Block:
        own = {method: results.own_decoding(method) for method in results.methods}
        pairs = [(m, common if alike and m != HUMAN else own[m]) for m in results.methods]
        if choice.decoding in shown.decoded[choice.method]:
            pairs = [*dict.fromkeys([*pairs, (choice.method, choice.decoding)])]
        others = [row(*pair, image) for pair in own.items() if pair not in pairs]
        for method in results.models:
            draws = [draw[image] for draw in results.first(method)["draws"] if image < len(draw)]
            if draws:
                sampled = method_cell(results, method, "samples")
                others.append([sampled, Cell("\n".join(draws)), Cell("")])
        name, header = shown.names[image], ["Model", "Caption", "CIDEr"]
        blocks: list[Block] = [
            Paragraph(name, style="aside"),
            Table(header, [row(*pair, image) for pair in pairs], "words captions"),
        ]
        if image in shown.pictures:
            blocks.insert(0, Picture(picture_file(image), name, shown.pictures[image]))
        if others:
            blocks.append(
                Fold("Other decodings", [Table(header, others, "words captions")], "more")
            )
        return Group("card", blocks)

    about = "Random test pictures, for the first seed. " + (
        f"Every model uses {results.decoding_words(common)}, unless another decoding is named."
        if alike
        else "Only each model's own decoding was stored, so these are not like against like."
    )
    if not shown.pictures:
        about += " The pictures are shown only if their files are here and report.pictures is true."
    random = [image for image in random_images(results, count) if image in shown.names]
    yield from _cards("Gallery", about, [card(image) for image in random])
    if worst := [card(image) for image in shown.names if image not in random]:
        about = f"The other pictures on which {results.name(shown.worst_of)} has its lowest CIDEr."
        yield Fold("Worst cases", [Paragraph(about, style="aside"), Group("cards", worst)])
