import os
import shutil

import pytest
from helpers import C, E, answering
from playwright.sync_api import sync_playwright

import entails

HOSTILE = "<img src=x onerror=\"document.title='taken'\"></script>"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        yield browser.new_page()
        browser.close()


def test_the_page_stands_alone_filters_violations_and_shows_text_as_text(page, write):
    rows = [{"group": 1, "text": text} for text in ("cat", "dog", HOSTILE)]
    models = {"first": answering({"catdog": C, HOSTILE + "cat": E}), HOSTILE: answering({"dog" + HOSTILE: C})}
    path = write("report.html", entails.render(entails.compare(rows, models), "html"))
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())

    assert (requests, errors, page.locator("img").count()) == ([path.as_uri()], [], 0)
    assert page.locator("[data-rule=mirror] .rule .tau").all_inner_texts() == ["100.0%", "100.0%"]
    assert "Not checked: the data has no gold labels" in page.locator("tbody[data-rule=annotation]").inner_text()
    assert page.locator("[data-rule=mirror] .bar").first.bounding_box()["width"] > 100
    assert page.locator(".matrix").first.locator("td").all_inner_texts() == list("010121010")

    shown = page.locator("article:visible")
    assert shown.count() == 3
    page.select_option("[name=rule]", "mirror")
    assert shown.count() == 2
    page.fill("[name=words]", "ONERROR dog")
    assert HOSTILE in shown.locator("dl").inner_text()
    page.select_option("[name=model]", "first")
    assert (shown.count(), page.locator("output").inner_text()) == (0, "0 of 3 shown")
