"""The page in headless Chromium."""

import shutil

import numpy as np
import polars as pl
import pytest

import tallybayes as tb

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")

HOSTILE = [
    "<script>console.error(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</style></title></svg><!--",
    r"$\frac{1}{$ 与 $x^2$",
    "{{ 7 * 7 }} {% raw %} &amp;",
    "' onfocus='alert(1)' autofocus='",
]
CLASSES = ["<i>好</i>", '"$_$"', "</td><u>"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture(scope="module", params=[tb.NaiveBayes, tb.TunedNaiveBayes])
def report(request):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 300)
    noisy = [(y + (random.random(300) < 0.4)) % 3 for _ in range(6)]
    columns = [random.normal(values, 0.3) for values in noisy[:3]]
    columns += [np.array(HOSTILE)[noisy[3]], np.array(["长" * 300, "x" * 300, "\u202e\x1b"])[noisy[4]]]
    columns.append([f"these are some words: {HOSTILE[value]} {row}" for row, value in enumerate(noisy[5])])
    labels = pl.Series("</title><u>目标", np.array(CLASSES)[y])
    model = request.param({HOSTILE[3]: "categorical", HOSTILE[4]: "categorical", HOSTILE[5]: "text"})
    return tb.cross_validate(model, dict(zip(HOSTILE, columns, strict=True)), labels, 2).report()


@pytest.mark.parametrize("width", [1280, 390])
def test_hostile_names_are_text_and_nothing_is_fetched_or_logged(browser, report, tmp_path, width):
    report.save(path := tmp_path / "report.html")
    # Without the page's own policy, so that the escaping is tested alone.
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, bypass_csp=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert complaints == []
    text = page.inner_text("body")
    assert [name for name in HOSTILE + CLASSES if name not in text] == []
    assert page.title().startswith("</title><u>目标")
    assert page.locator("script, img, u, [onerror], [onfocus]").count() == 0
    assert page.locator("svg:visible").count() >= 3
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_notebook_frame_shows_the_page_within_its_policy(browser, report):
    page, complaints = browser.new_page(offline=True), []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_content(report._repr_html_())
    assert "目标" in page.frame_locator("iframe").locator("h1").inner_text()
    assert complaints == []
