"""What the `report` stage writes, and its pages in a browser."""

import base64
import csv
import json
import re
import shlex
import shutil
import statistics
from dataclasses import replace
from functools import cache

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from rankgan.core.kinds import Captions
from rankgan.publishing import publish as publishing
from rankgan.publishing.publication import open_publication, rebuild
from rankgan.report import names
from rankgan.report.contents import report_files
from rankgan.report.pages.examples import Examples
from rankgan.report.pages.index import write_index
from rankgan.report.pages.report import Rest
from rankgan.report.pages.templates import as_markdown, markdown_text
from rankgan.report.settings import ReportSettings
from rankgan.report.verdicts.findings import Findings
from tests.helpers import ROOT, cli, edit_params, needs

HOSTILE = "<script>document.title='x'</script> =1+1 | *a* [b](c)"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 800}
A4 = {"width": 718, "height": 1047}  # less its margins
in_a_browser = needs(shutil.which("chromium"), "needs chromium")


def figure_in(folder, description):
    """The SVG that a report's page embeds."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    return base64.b64decode(re.search(f'base64,([^"]*)" alt="{description}"', page)[1]).decode()


def test_metrics_are_means_over_the_listed_runs_only(finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "p")
    for command in (
        "pretrain t --seed 1",
        "adversarial t seqgan --seed 1",
        "evaluate t human mle mle_best seqgan --seed 1",
    ):
        cli(project, *command.split())
    edit_params(
        project,
        {
            "run": {"text": {"methods": ["seqgan"], "seeds": [0, 1]}},
            "report": {"paper": "coco_text"},
        },
    )
    cli(project, "report", "t")
    metrics = json.loads(
        (project / "reports/metrics/t.json").read_text(), parse_constant=pytest.fail
    )
    runs = [
        json.loads((project / f"runs/t/scores/seqgan/{s}/scores.json").read_text()) for s in (0, 1)
    ]
    values = [each["metrics"]["test"]["bleu_2"] for each in runs]
    assert list(metrics) == ["human", "mle", "mle_best", "seqgan"]
    assert (metrics["seqgan"]["seeds"], metrics["seqgan"]["oracle_nll"]) == (2, None)
    assert metrics["seqgan"]["bleu_2"] == pytest.approx(statistics.mean(values), abs=1e-6)
    assert metrics["seqgan"]["bleu_2_std"] == pytest.approx(statistics.stdev(values), abs=1e-6)
    markdown = (project / "reports/t/README.md").read_text()
    assert "(paper: 0.815)" in markdown and "human text above both | not run" in markdown


def test_every_score_in_a_table_has_a_name_and_a_meaning(finished):
    for name in "otc":
        headers = re.findall(
            r"^\| Model \|.*", (finished / f"reports/{name}/README.md").read_text(), re.M
        )
        assert headers and not any("_" in header for header in headers)


@pytest.mark.parametrize(("name", "scores_first"), [("o", True), ("t", False)])
def test_only_an_oracles_scores_come_before_its_samples(finished, name, scores_first):
    page = (finished / f"reports/{name}/report.html").read_text(encoding="utf-8")
    assert (page.index("<h2>Scores</h2>") < page.index("<h2>Samples</h2>")) == scores_first


def test_the_index_of_a_clone_has_each_publications_verdict_and_no_dead_link(tmp_path, monkeypatch):
    folder = tmp_path / "reports/published/poems"
    folder.mkdir(parents=True)
    for file in ("record.json", "README.md"):
        shutil.copy(ROOT / "reports/published/poems" / file, folder)
    monkeypatch.chdir(tmp_path)
    write_index()
    advice = re.search(r"\*\*(.*?)\*\*", (folder / "README.md").read_text("utf-8"))[1]
    for file, linked in (("index.md", "README.md"), ("index.html", "report.html")):
        index = (tmp_path / "reports" / file).read_text("utf-8")
        assert advice in index and f"published/poems/{linked}" in index


def test_a_partial_report_names_the_runs_that_it_lacks():
    results = open_publication(ROOT / "reports/published/news_lstm")
    rest = Rest({("seqgan", 1): {"bleu_2": 0.25}}, {"seqgan": [0, 2], "cot": [0]})
    files = report_files(Findings(results), Examples(), ReportSettings(), rest)
    readme = files["README.md"].decode()
    assert "**Listed, but not in this report.** seqgan (seed 0, 2); cot (seed 0).\n" in readme
    assert "| seqgan | 1 | 0.250 |  |  |" in readme


def test_a_kind_with_references_and_no_images_gets_a_report_of_its_own():
    class Answers(Captions):
        has_images, usage, key_figure = False, ("answer", "FILE"), "answers.svg"
        headline = ("cider", "distinct_2", "heldout_nll")

    results = replace(open_publication(ROOT / "reports/published/flickr8k"), kind=Answers())
    files = report_files(Findings(results), Examples(), ReportSettings())
    figures = {name for name in files if name.endswith(".pdf")}
    assert figures == {"answers.pdf", "learning_curves.pdf"} and "decodings.csv" in files
    readme = files["README.md"].decode()
    assert re.search(r"rankgan answer \S+ FILE --strategy", readme) and "(answers.svg)" in readme
    assert "In accuracy (CIDEr)" in readme and "<b>The paper" not in readme


def test_the_command_to_copy_runs(finished):
    command = json.loads((finished / "reports/t/verdict.json").read_text())["command"]
    assert f"```sh\n{command}\n```" in (finished / "reports/t/README.md").read_text()
    assert len(cli(finished, *shlex.split(command)[1:]).stdout.split("\n")) == 11


@pytest.fixture(scope="module")
def hostile(finished, tmp_path_factory):
    """With markup in captions, samples, image names, common words and the note."""
    project = shutil.copytree(finished, tmp_path_factory.mktemp("hostile") / "p")
    scores = project / "runs/c/scores/cal/0"
    rows = [{"image_id": n, "caption": "=" + HOSTILE} for n in range(12)]
    (scores / "captions.json").write_text(json.dumps(rows))
    decoded = json.loads((scores / "decoded.json").read_text())
    marked = {how: [f"{how} {HOSTILE}"] * 12 for how in decoded}
    (scores / "decoded.json").write_text(json.dumps(marked))
    (project / "runs/t/scores/human/0/samples.txt").write_text(f"{HOSTILE}{'x' * 300}\n")
    for path, old in (
        (project / "data/prepared/c/images.json", '.jpg"'),
        (scores / "scores.json", 'the"'),
    ):
        path.write_text(path.read_text().replace(old, HOSTILE + '$^$"'))
    own = {"c": {"report": {"paper": "coco"}}}
    edit_params(project, {"report": {"note": HOSTILE}, "experiments": own})
    for name in "tc":
        cli(project, "report", name)
    return project


def test_users_text_stays_text_in_markdown_and_sheets(hostile):
    assert markdown_text("<b> a_b _c_ | *d*") == "&lt;b> a_b \\_c\\_ \\| \\*d\\*"
    for name in "tc":
        markdown = (hostile / f"reports/{name}/README.md").read_text()
        assert "<script" not in markdown and markdown_text(HOSTILE) in markdown
    verdict = {"kind": "text", "seeds": [0], "answers": ["", "1. a\n# b"], "warnings": []}
    entry = {"name": "x", "readme": "x", "verdict": verdict}
    assert "\n1\\. a<br>\\# b\n" in as_markdown("index.j2", title="", sections={"": [entry]})
    cli(hostile, "study", "export", "c", "cal", "--output", "study")
    with (hostile / "study/sheet.csv").open(encoding="utf-8-sig") as file:
        assert {row["text"] for row in csv.DictReader(file)} == {"'=" + HOSTILE}


def test_no_page_holds_a_control_character(finished, tmp_path, monkeypatch):
    project = shutil.copytree(finished, tmp_path / "p")
    for file in (project / "runs/c/scores").rglob("*.json"):
        file.write_text(file.read_text().replace("the", r"\u001b[2J\u0007\u009b"))
    listed = {"captions": {"methods": ["cal"]}}
    edit_params(project, {"run": listed, "report": {"share_examples": True, "note": "\x1b[2J"}})
    cli(project, "report", "c")
    monkeypatch.setattr(publishing, "_require_current", lambda *_: True)
    cli(project, "publish", "c")
    files = ("c/README.md", "c/report.html", "published/c/README.md")
    texts = [(project / "reports" / file).read_text(encoding="utf-8") for file in files]
    for written in (*texts, figure_in(project / "reports/c", "Word use")):
        assert r"\x1b" in written and not re.search("[\x1b\x07\x9b]", written)


def test_one_unreadable_report_leaves_the_rest_of_the_index(finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "p")
    (project / "reports/c/verdict.json").write_text("{")
    cli(project, "report", "o")
    _, broken, *others = (project / "reports/index.md").read_text().split("### ")
    assert "no verdict" in broken and ["at temperature" in card for card in others] == [True, True]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )


@pytest.fixture
def visit(browser):
    """Opens a file with no network, and checks that it asked for nothing else."""
    context, requests = browser.new_context(offline=True), []
    context.on("request", lambda request: requests.append(request.url))

    def opened(path, viewport):
        page = context.new_page()
        page.set_viewport_size(viewport)
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert all(
        re.fullmatch(r"data:.*|file:.*(\.html|/thumbnails/\w+\.jpg)", url) for url in requests
    )


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")


def bottom(page, selector):
    box = page.locator(selector).last.bounding_box()
    return box["y"] + box["height"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A shipped publication's folder with its page, which git does not keep."""
    root = tmp_path_factory.mktemp("built")

    @cache
    def folder(name):
        copy = shutil.copytree(ROOT / "reports/published" / name, root / name)
        rebuild(copy)
        return copy

    return folder


@in_a_browser
@pytest.mark.parametrize("name", ["oracle", "shakespeare", "flickr8k"])
def test_the_first_screen_has_the_verdict_the_warnings_and_the_key_figure(visit, built, name):
    folder = built(name)
    page, stored = visit(folder / "report.html", LAPTOP), (folder / "verdict.json").read_text()
    verdict, shown = json.loads(stored), page.inner_text(".verdict")
    assert all(s in shown for s in (*verdict["answers"], *verdict["warnings"], verdict["command"]))
    assert max(bottom(page, ".verdict > *"), bottom(page, ".figure img")) < LAPTOP["height"]
    claims = page.locator("details", has=page.get_by_role("heading", name="Claims")).locator("td")
    assert not claims.first.is_visible()
    page.get_by_role("heading", name="Claims").click()
    assert claims.first.is_visible()


@in_a_browser
@pytest.mark.parametrize(("name", "figures"), [("o", 2), ("t", 2), ("c", 4)])
def test_a_page_is_whole_offline_on_a_phone_and_on_paper(visit, hostile, name, figures):
    page = visit(hostile / f"reports/{name}/report.html", PHONE)
    unfold(page)
    assert page.title() == name and page.locator("script").count() == 0
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == figures
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert (HOSTILE in " ".join(page.locator(".card").all_inner_texts())) == (name != "o")

    page = visit(hostile / f"reports/{name}/report.html", A4)
    page.emulate_media(media="print")
    printed = page.locator(":is(td, p):not(.more *)")
    assert printed.evaluate_all("all => all.length && all.every(e => e.checkVisibility())")
    assert page.evaluate("document.documentElement.scrollWidth") <= A4["width"]


@in_a_browser
def test_the_gallery_has_every_methods_caption_in_one_decoding_and_a_human_one(visit, hostile):
    page = visit(hostile / "reports/c/report.html", LAPTOP)
    methods = json.loads((hostile / "reports/metrics/c.json").read_text())
    card = page.locator(".card").first
    image = json.loads((hostile / "data/prepared/c/images.json").read_text())["names"]["test"]
    image = image.index(card.locator("p").first.inner_text())
    rows = [
        text.split("\t") for text in card.locator("table").first.locator("tr").all_inner_texts()
    ]
    shown = {row[0]: row[1] for row in rows}
    common = shown["CAL"].split()[0]
    for method in methods:
        decoded = json.loads((hostile / f"runs/c/scores/{method}/0/decoded.json").read_text())
        (captions,) = decoded.values() if method == "human" else [decoded[common]]
        assert shown[names.method_name(method)] == captions[image]


@in_a_browser
def test_the_gallery_shows_thumbnails_that_lie_outside_the_report(visit, finished, tmp_path):
    project = shutil.copytree(finished, tmp_path / "a projéct")
    listing = json.loads((file := project / "data/prepared/c/images.json").read_text())
    listing["source"] |= {"precomputed": None, "images": "."}
    file.write_text(json.dumps(listing))
    for name in listing["names"]["test"]:
        Image.new("RGB", (480, 300), "teal").save(project / "data/raw/c" / name)
    edit_params(project, {"report": {"pictures": True}})
    cli(project, "report", "c")
    page = visit(project / "reports/c/report.html", LAPTOP)
    widths = page.locator(".card img").evaluate_all("all => all.map(i => i.naturalWidth)")
    assert widths and widths == [240] * page.locator(".card").count()
    assert "image/jpeg" not in page.content()


@in_a_browser
def test_a_method_has_one_colour_in_every_table_and_figure(visit, built):
    folder = built("oracle")
    page = visit(folder / "report.html", LAPTOP)
    dots = page.locator("i").evaluate_all(
        "dots => dots.map(i => [i.nextSibling.data.trim(), i.getAttribute('style').slice(-7)])"
    )
    colours = dict(dots)
    assert len({*map(tuple, dots)}) == len({*colours.values()}) == 15
    for figure in ("Quality and variety", "Learning curves"):
        legend = figure_in(folder, figure).partition('id="legend_1"')[2]
        entry = r"(?:fill|stroke): (#(?!1c1c1c)\w+).*?>([^<>]+)</text>"  # a mark's edge is dark
        drawn = {name: colour for colour, name in re.findall(entry, legend, re.S)}
        assert all(drawn[m] == colours[m] for m in ("MLE", "SeqGAN", "RankGAN (strong)"))


@in_a_browser
def test_the_index_leads_to_every_report_published_or_not(visit, finished, tmp_path):
    shutil.copytree(finished / "reports", tmp_path / "reports")
    shutil.copytree(ROOT / "reports/published/news_lstm", tmp_path / "reports/published/news_lstm")
    cli(tmp_path, "publish", "news_lstm", "--rebuild")
    page = visit(tmp_path / "reports/index.html", PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for name in ("c", "o", "t", "news_lstm"):
        link = page.get_by_role("link", name=name, exact=True)
        advice = page.locator(".card", has=link).locator("strong").first.inner_text()
        link.click()
        page.wait_for_url("**/report.html")
        assert (page.title(), page.locator("strong").first.inner_text()) == (name, advice)
        page.go_back()
