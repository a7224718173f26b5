"""report.html in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from sample_results import HOSTILE_SHOWN, every_outcome, hostile, result

from perfconform.cli.shared.all_rules import RULES
from perfconform.results.reports import page as report

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)


@pytest.fixture(scope="module")
def browser():
    assert BROWSER, "Chromium is missing: `ci/setup.sh test` installs it"
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=arguments, timeout=120_000)


@pytest.fixture
def show(browser, tmp_path):
    """Open the page of some results. It may ask for nothing else, and log no error."""
    tab, requests, messages = browser.new_page(), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: messages.append(message.text))
    path = tmp_path / "report.html"

    def show(results):
        path.write_text(report.render(results, RULES), encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield show
    tab.close()
    assert (requests, messages) == ([path.as_uri()], [])


def cell(tab, scenario, column=0):
    return tab.locator(f'tr:has(> th:text-is("{scenario}")) > td').nth(column).locator("> .cell")


def test_the_matrix_shows_each_case_by_its_worst_outcome(show):
    tab = show(every_outcome())
    assert tab.locator("h1").inner_text() == "perfconform does not conform"
    assert tab.locator(".kernel").all_inner_texts() == [
        "6.12\n6.12.57+deb13-amd64",
        "5.10\n5.10.0-39-amd64",
    ]
    assert cell(tab, "census-b").get_attribute("aria-label") == "fail"
    assert cell(tab, "census-b", 1).get_attribute("aria-label") == "pass"
    assert cell(tab, "census-a", 1).count() == 0


def test_a_cell_opens_its_findings_bytes_and_rerun_command(show):
    tab = show(every_outcome())
    opened = tab.locator("section:visible")
    assert opened.count() == 0
    cell(tab, "census-b").click()
    for part in ("has the wrong name", "an escape was kept", "perfconform run -k census-b"):
        assert part in opened.inner_text()
    assert opened.locator("mark").inner_text() == "> 0x000040  61 62 00 00  comm = ab"

    for scenario, part in {
        "census-a": "8 lines of ps axH",
        "names-c": "It trims names.",
        "names-d": "no longer fails",
        "maps-e": "does not support: data",
        "maps-g": "the VM hung\nsee its log",
    }.items():
        cell(tab, scenario).click()
        assert part in opened.inner_text()
    opened.get_by_label("Close").click()
    assert opened.count() == 0


def test_the_overview_leads_to_a_failure_and_quiet_rows_can_be_hidden(show):
    tab = show(every_outcome())
    tab.locator(".cause").first.click()
    assert tab.locator("section:visible h2").inner_text() == "census-b"
    tab.get_by_label("Hide rows").check()
    shown = tab.locator("tbody th:visible").all_inner_texts()
    assert shown == ["census-b", "maps-f", "maps-g", "names-c", "names-d"]


def test_names_stay_text(show):
    tab = show(hostile())
    tab.locator(".cell").click()
    assert tab.locator("section:visible h2").text_content() == HOSTILE_SHOWN
    assert tab.locator("section:visible mark").first.text_content() == f">{HOSTILE_SHOWN}"
    assert tab.locator("img, script").count() == 0
    assert tab.locator("body").text_content().replace("\n", "").isprintable()


def test_the_whole_matrix_is_a_small_page_that_keeps_its_place(show, tmp_path):
    tab = show(
        [
            result("pass", f"group-{s}", f"some.rule-{r}", kernel=kernel, implementation=name)
            for kernel in ("5.10", "6.1", "6.12", "7.3")
            for name in ("refperf", "perf")
            for s in range(65)
            for r in range(58)
        ]
    )
    assert (tmp_path / "report.html").stat().st_size < 1 << 20
    last = cell(tab, "group-64", 7)
    last.scroll_into_view_if_needed()
    place = last.bounding_box()
    last.click()
    assert "perf 1.0 on 7.3" in tab.locator("section:visible").inner_text()
    assert last.bounding_box() == place
