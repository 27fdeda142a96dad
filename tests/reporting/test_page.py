"""The page as Chromium shows it."""

import shutil
from itertools import product

import pytest

from bench.datasets import strip_sim
from bench.datasets.strips.loading import load_strip_data
from bench.records.schema import DataSummary, ModelSummary, Protocol
from bench.scoring.protocol import scoring_rule
from tests.support.boxes import sample
from tests.support.made_up_runs import classifier_run, detector_run

NAMES = ["<script>alert(1)</script>", "=1+1", "a_b&c", '"><img src=x>', "$x^2$"]
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory, report):
    results = tmp_path_factory.mktemp("page")
    for model, skill, ms in (("fpn", 0.9, 100), ("cfpn", 0.6, 9), ("ssd", 0.3, 20)):
        detector_run(results, model, skill, ms=ms)
    detector_run(results, "outside", 0.75, imported=True, latency_ms=None, hardware=None)
    detector_run(results, "fpn", 0.9, profile="standard")
    for suite, place in product("ab", range(12)):
        model = ("scfpn", "cfpn", "fpn", "ssd", *(f"rival{number}" for number in range(8)))[place]
        title = f"{model} on ResNet-18"
        detector_run(
            results, model, 0.9 - place / 20, suite=suite, classes=("dent",), title=title, ms=place + 1
        )
    detector_run(results, "scfpn", 0.95)
    for number, name in enumerate(NAMES):
        shared = {"suite": "z<b>", "classes": NAMES[:2], "dataset": DataSummary(name=NAMES[0], note=NAMES[3])}
        detector_run(results, name, 0.5, ms=number + 1, about=ModelSummary(title=name, note=name), **shared)
    classifier_run(results, "vgg16_lstm_attention", 0.8, load_strip_data(None, "smoke"), profile="smoke")
    frames = [sample("test_00_00.tif", [(100, 100, 140, 140)], [0])]
    simulated = {
        "dataset": DataSummary(name="strip_sim", simulated=True),
        "protocol": Protocol(
            data=strip_sim.content("quick"), split="", classes=["wave"], scoring=scoring_rule(100)
        ),
    }
    detector_run(results, "fpn", 1.0, frames, suite="csu_steel", **simulated)
    report(results, "--html")
    return (results / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser, address):
    """Every test also proves that there was no console message, error, dialogue or request."""
    page, events = browser.new_page(offline=True, viewport={"width": 1280, "height": 800}), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.on("request", lambda request: request.url.startswith((address, "data:")) or events.append(request))
    page.goto(address)
    yield page
    page.close()
    assert events == []


def open_tab(page, name):
    page.locator("nav").get_by_role("link", name=name).click()
    page.locator("#overview").wait_for(state="hidden")
    return page.locator(".tab:visible")


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


def test_the_first_screen_gives_the_best_model_whether_its_lead_is_real_and_the_claims(page):
    assert "on ResNet-18 ranks first" in page.locator("#overview .answer").inner_text()
    opening = page.locator(".opening")
    assert opening.locator("[data-kind=overall] tbody .name").count() == 12
    assert opening.locator(".point").count() == 12 and opening.locator(".frame.more").count() == 0
    assert "SCFPN over FPN" in opening.inner_text() and "quick is the laptop budget" in opening.inner_text()
    box = opening.bounding_box()
    assert box["y"] + box["height"] <= 800


def test_a_whole_heading_sorts_its_column_within_each_block_and_rank_restores_the_order(page):
    table = open_tab(page, "neu_det").locator("[data-profile=quick] [data-kind=leaderboard]")

    def names(block):
        return table.locator("tbody").nth(block).locator(".name > :first-child").all_inner_texts()

    ranked = names(0)
    time = table.locator("thead th", has_text="Time (ms)")
    time.click(position={"x": 1, "y": 1})
    assert names(0) == ["CFPN", "SCFPN", "SSD", "FPN"] != ranked
    assert names(1) == ["OUTSIDE"] and names(2)[:2] == ["YOLOv4", "YOLOv3"]
    time.get_by_role("button").press("Enter")
    assert (names(0)[0], time.get_attribute("aria-sort")) == ("FPN", "descending")
    table.get_by_role("button", name="Rank").click()
    assert names(0) == ranked


def test_filters_hide_the_other_division_and_profile(page):
    tab = open_tab(page, "neu_det")
    unfold(page)
    page.locator("select[name=division]").select_option("open")
    shown = tab.locator("tbody:not(.published) tr:visible .model > :first-child").all_inner_texts()
    assert set(shown) == {"OUTSIDE"}
    page.locator("select[name=profile]").select_option("standard")
    assert "No run on this data set fits" in tab.inner_text()
    page.locator("select[name=division]").select_option("closed")
    assert tab.locator(".board:visible h2").inner_text().startswith("neu_det, standard")


def test_each_note_is_there_once_folded_and_shown_on_the_tabs_that_it_holds_for(page):
    assert page.locator("body").text_content().count("AP50 is COCO's 101-point rule") == 1
    assert not page.locator("#notes p").first.is_visible()
    unfold(page)
    assert "How Luo et al. differ" not in page.locator("#notes").inner_text()
    open_tab(page, "neu_det")
    assert "How Luo et al. differ" in page.locator("#notes").inner_text()


def test_a_command_is_reached_by_tab_and_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    summary = open_tab(page, "neu_det").locator("summary", has_text="Commands").first
    summary.press("Enter")
    for _ in range(4):  # The table, and its two headings.
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Copied").wait_for()
    expected = "bench run --suite neu_det --models fpn --profile standard --seeds 0 --device cpu"
    assert page.evaluate("navigator.clipboard.readText()") == expected


def test_a_crop_names_its_boxes_enlarges_and_says_that_it_is_simulated(page):
    picture = open_tab(page, "csu_steel").locator(".gallery .picture").last
    assert [text.split()[0] for text in picture.locator("span").all_inner_texts()] == ["wave", "wave"]
    picture.click()
    enlarged = page.locator("dialog .picture")
    assert enlarged.bounding_box()["width"] > 3 * picture.bounding_box()["width"] > 450
    page.emulate_media(media="print")
    assert picture.evaluate("one => getComputedStyle(one, '::after').content") == '"simulated"'


def test_names_stay_text_in_tables_and_plots(page):
    assert set(page.locator("tbody .model").all_text_contents()) >= set(NAMES)
    assert set(page.locator(".speed svg text").all_text_contents()) >= set(NAMES)
    assert page.locator("script").count() == 1
    assert page.locator("b, img:not([src^='data:'])").count() == 0


def test_every_link_leads_to_a_place_on_the_page(page):
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert links and all(page.locator(f"[id='{link.removeprefix('#')}']").count() == 1 for link in links)


def test_a_phone_scrolls_tables_under_their_row_labels_and_shows_each_verdict_with_its_value(page):
    page.set_viewport_size({"width": 390, "height": 700})
    unfold(page)
    measured = page.locator(".opening [data-kind=verdicts] td.number").first.bounding_box()
    assert measured["x"] + measured["width"] < 360
    frame = open_tab(page, "neu_det").locator(".frame.more").first
    frame.locator(".scroll").evaluate("box => box.scrollLeft = 2000")
    assert page.locator(".tab:visible tbody .name").first.bounding_box()["x"] >= 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_printing_shows_every_tab_unfolded_within_the_sheet_at_seven_points_or_more(page):
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 less its margins.
    page.emulate_media(media="print")
    assert page.locator("details:not([open])").count() > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open]), .tab:not(:visible)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 703
    sizes = "all => Math.min(...all.map(one => parseFloat(getComputedStyle(one).fontSize)))"
    assert page.locator("main :not(button, select, option)").evaluate_all(sizes) * 72 / 96 >= 6.99


def test_pointing_at_a_legend_picks_out_that_models_curves(page):
    tab = open_tab(page, "neu_det")
    unfold(page)
    figure = tab.locator("[data-profile=quick] figure", has_text="Precision and recall")
    figure.locator(".legend li").first.hover()
    assert figure.locator("svg [data-series='0']:not(.faded)").count() == 6
    assert figure.locator("svg [data-series='1'].faded").count() == 6
