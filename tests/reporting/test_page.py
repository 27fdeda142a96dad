"""The page as Chromium shows it."""

import shutil

import pytest

from bench.datasets.strips.loading import load_strip_data
from bench.records.schema import DataSummary, ModelSummary
from tests.support.made_up_runs import classifier_run, detector_run

NAMES = ["<script>alert(1)</script>", "=1+1", "a_b&c", '"><img src=x>', "$x^2$"]
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory, report):
    results = tmp_path_factory.mktemp("page")
    for model, skill, ms in (("fpn", 0.9, 100), ("cfpn", 0.6, 9), ("ssd", 0.3, 20)):
        detector_run(results, model, skill, ms=ms)
    detector_run(results, "outside", 0.75, imported=True, latency_ms=None, hardware=None)
    for number, name in enumerate(NAMES):
        shared = {"suite": "z<b>", "classes": NAMES[:2], "dataset": DataSummary(name=NAMES[0], note=NAMES[3])}
        detector_run(results, name, 0.5, ms=number + 1, about=ModelSummary(title=name, note=name), **shared)
    classifier_run(results, "vgg16_lstm_attention", 0.8, load_strip_data(None, "smoke"), profile="smoke")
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
    page, events = browser.new_page(offline=True), []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.on("request", lambda request: request.url.startswith((address, "data:")) or events.append(request))
    page.goto(address)
    yield page
    page.close()
    assert events == []


def test_a_column_sorts_by_number_and_published_rows_stay_apart(page):
    table = page.locator('[id^="neu-det-quick"] table')

    def names(block):
        cells = table.locator("tbody").nth(block).locator(".model").all_inner_texts()
        return [cell.removesuffix(" imported") for cell in cells]

    assert names(0) == ["FPN", "OUTSIDE", "CFPN", "SSD"]
    table.get_by_role("button", name="Time (ms)").click()
    assert names(0) == ["CFPN", "SSD", "FPN", "OUTSIDE"]
    assert names(1)[:2] == ["YOLOv4", "YOLOv3"]
    table.get_by_role("button", name="Time (ms)").press("Enter")
    assert names(0) == ["FPN", "SSD", "CFPN", "OUTSIDE"]
    assert table.locator("[aria-sort=descending]").inner_text() == "Time (ms)"
    table.get_by_role("button", name="Cr", exact=True).click()
    assert names(1)[0] == "RAF-SSD *"
    table.get_by_role("button", name="Model").click()
    assert names(0) == ["CFPN", "FPN", "OUTSIDE", "SSD"]


def test_names_stay_text_in_tables_and_plots(page):
    assert set(page.locator("tbody .model").all_text_contents()) >= set(NAMES)
    assert set(page.locator("#speed svg text").all_text_contents()) >= set(NAMES)
    assert page.locator("script").count() == 1
    assert page.locator("b, img:not([src^='data:'])").count() == 0


def test_every_link_leads_to_a_place_on_the_page(page):
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert links and all(page.locator(f"[id='{link.removeprefix('#')}']").count() == 1 for link in links)


def test_a_phone_scrolls_tables_and_not_the_page(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_printing_unfolds_everything_and_no_table_leaves_the_sheet(page):
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 less its margins.
    page.emulate_media(media="print")
    assert page.locator("details:not([open])").count() > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 703


def test_pointing_at_a_legend_picks_out_that_models_curves(page):
    figure = page.locator("#diagnostics figure").first
    figure.locator(".legend li").first.hover()
    assert figure.locator("svg [data-series='0']:not(.faded)").count() == 2
    assert figure.locator("svg [data-series='1'].faded").count() == 2
