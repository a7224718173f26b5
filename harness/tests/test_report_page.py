"""report.html in a real browser."""

import shutil
from urllib.parse import quote, unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from sample_results import HOSTILE_SHOWN, every_outcome, hostile, result, wrong

from perfconform.cli.shared.all_rules import RULES
from perfconform.results.reports import page as report
from perfconform.results.rule import Finding

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
DESK = {"width": 1440, "height": 900}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
CUT_OR_TOO_WIDE = """part => [part, ...part.querySelectorAll("*")].filter(each => {
    const box = each.getBoundingClientRect();
    return box.left < 0 || box.right > 390 || each.scrollWidth > each.clientWidth + 1;
}).map(each => each.tagName)"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    assert BROWSER, "Chromium is missing: `ci/setup.sh test` installs it"
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=arguments, timeout=120_000)


@pytest.fixture
def show(browser, tmp_path):
    """Open the page of some results. It may ask for nothing else, and log no error."""
    contexts, requests, messages = [], set(), []
    path = tmp_path / "report.html"

    def show(results, link="", **options):
        path.write_text(report.render(results, RULES), encoding="utf-8")
        contexts.append(browser.new_context(**options))
        tab = contexts[-1].new_page()
        tab.on("request", lambda request: requests.add(request.url))
        tab.on("console", lambda message: messages.append(message.text))
        tab.on("pageerror", messages.append)
        tab.goto(path.as_uri() + link)
        return tab

    yield show
    for context in contexts:
        context.close()
    assert (requests, messages) == ({path.as_uri()}, [])


def cell(tab, scenario, column=0):
    return tab.locator(f'tr:has(> th:text-is("{scenario}")) > td').nth(column).locator("> .cell")


def focused(tab):
    return tab.evaluate("(e => e.ariaLabel ?? e.innerText)(document.activeElement)")


def test_the_matrix_follows_the_faults_and_names_each_case_by_its_worst_outcome(show):
    tab = show(every_outcome())
    assert tab.locator("h1").inner_text() == "perfconform does not conform"
    headings = ["1 fault", "To look into 3", "Known failures 1", "Every case"]
    assert tab.locator("main h2").all_inner_texts() == headings
    assert tab.locator(".kernel").all_inner_texts() == [
        "6.12\n6.12.57+deb13-amd64",
        "5.10\n5.10.0-39-amd64",
    ]
    for name, mark in {
        "census-b, mine 1.0 on 6.12.57+deb13-amd64: 1 fail, 1 pass": "\u2715 1",
        "census-b, mine 1.0 on 5.10.0-39-amd64: 1 pass": "\u2713",
    }.items():
        assert tab.get_by_role("link", name=name, exact=True).inner_text() == mark
    assert cell(tab, "census-a", 1).count() == 0


@pytest.mark.parametrize("scripts", [True, False])
def test_a_cell_opens_its_findings_bytes_and_rerun_command(show, scripts):
    tab = show(every_outcome(), java_script_enabled=scripts, viewport=DESK)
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


def test_a_fault_and_its_cases_lead_to_each_other_and_quiet_rows_can_be_hidden(show):
    tab = show(every_outcome())
    tab.locator(".fault .chip").click()
    assert tab.locator("section:visible h2").inner_text() == "census-b"
    tab.get_by_role("link", name="fault 1").click()
    expect(tab.locator(".fault summary")).to_be_focused()
    assert tab.locator("section:visible").count() == 0
    tab.get_by_label("Hide rows").check()
    shown = tab.locator("tbody th:visible").all_inner_texts()
    assert shown == ["census-b", "maps-f", "maps-g", "names-c", "names-d"]


def test_a_link_opens_on_its_fault_or_finding_in_a_later_run_too(show):
    def run(offset, roles, fields, **case):
        return [
            result("fail", f"s-{field}", findings=findings, **case)
            for field in fields
            for findings in [tuple(wrong("COMM", field, role, offset) for role in roles)]
        ]

    tab = show(run(0x40, ["idler", "server"], ["pid"]))
    fault = tab.locator(".fault .permalink").get_attribute("href")
    finding = tab.locator("li:has-text('server') .permalink").get_attribute("href")
    fixed = tab.locator("li:has-text('idler') .permalink").get_attribute("href")

    roles, fields = [*map(str, range(18)), "server"], ["a", "b", "c", "d", "pid"]
    later = run(0x880, roles, fields, version="2.0", kernel="6.12.99")
    tab = show(later, fault)
    expect(tab.locator(".fault[open]:has-text('a wrong pid') .message")).to_be_in_viewport()
    address = tab.url.removesuffix(fault)
    tab.goto(address + finding)
    expect(tab.locator("li:focus")).to_contain_text("(server): the COMM record at 0x880 has pid")
    expect(tab.locator("li:focus")).to_be_in_viewport()
    tab.goto(address + fixed)
    expect(tab.get_by_role("status")).to_contain_text("not in this run. This is its case")
    expect(tab.locator("section:visible h2")).to_have_text("s-pid")
    tab.goto(address + "#fault--mine--fork--ppid")
    expect(tab.get_by_role("status")).to_have_text("That is not in this run.")


def test_a_link_to_a_fault_outlives_a_more_telling_symptom(show):
    missing = result("fail", findings=(Finding("no COMM", record="COMM", role="server"),))
    link = show([missing]).locator(".fault .permalink").get_attribute("href")
    tab = show([missing, result("fail", findings=(wrong("COMM", "tid"),))], link)
    expect(tab.locator(".fault summary:focus h3")).to_have_text("COMM records have a wrong tid.")


def test_the_keyboard_reaches_everything_in_the_order_of_the_page(show):
    case = {"rerun": "perfconform run -k 'a b'", "bundle": "bundles/one"}
    results = [result("fail", "s-1", **case), result("pass", "s-2"), result("pass", "s-3")]
    tab = show(results, permissions=["clipboard-read", "clipboard-write"])

    def press(*keys):
        return [tab.keyboard.press(key) or focused(tab).split("\n")[0] for key in keys]

    assert press(*["Tab"] * 6)[2:] == ["1", "synth.comm", "s-1", "Copy the command"]
    press("Enter")
    expect(tab.locator(".fault .copy")).to_have_text("Copied")
    assert tab.evaluate("navigator.clipboard.readText()") == case["rerun"]
    *_, first = stops = press(*["Tab"] * 6)
    assert stops[:3] == ["bundles/one", "synth.comm", "s-1"]
    assert first.startswith("s-1, mine")
    moves = press("Tab", "ArrowDown", "ArrowDown", "ArrowUp", "ArrowUp")
    assert [name[:3] for name in moves] == ["s-2", "s-3", "s-3", "s-2", "s-1"]

    press("Enter")
    expect(tab.get_by_role("dialog", name="s-1").locator(".copy")).to_be_visible()
    inside = ["Close", "Copy the command", "bundles/one", "synth.comm", "fault 1"]
    assert press(*["Tab"] * 7) == [*inside, "Link to this finding", "Close"]
    assert press("Shift+Tab", "Escape") == ["Link to this finding", first]
    assert tab.locator("section:visible").count() == 0


def test_a_command_is_copied_where_the_browser_offers_no_clipboard(show):
    tab = show(every_outcome(), permissions=["clipboard-read"])
    tab.evaluate("void (navigator.clipboard.writeText = undefined)")
    tab.locator(".fault .copy").click()
    assert tab.evaluate("navigator.clipboard.readText()") == "perfconform run -k census-b"


def test_any_rule_shows_its_statement_and_escape_closes_one_thing_at_a_time(show):
    tab = show(every_outcome())
    statement = tab.locator(":popover-open")
    tab.locator(".fault .rule").last.click()
    assert RULES.by_name["synth.comm"].statement in statement.inner_text()
    tab.keyboard.press("Escape")
    cell(tab, "census-b").click()
    tab.locator("section:visible .passes summary").click()
    tab.get_by_role("button", name="synth.fork").click()
    for part in RULES.by_name["synth.fork"].statement, RULES.by_name["synth.fork"].source:
        assert part in statement.inner_text()
    for still_open in 1, 0:
        tab.keyboard.press("Escape")
        assert (statement.count(), tab.locator("section:visible").count()) == (0, still_open)


@pytest.mark.parametrize("bundle", ["bundles/a #1?%41", "javascript:alert(1)"])
def test_evidence_is_a_link_to_its_folder(show, tmp_path, bundle):
    link = show([result("fail", bundle=bundle)]).get_by_role("link", name=bundle)
    address = urlsplit(link.evaluate("link => link.href"))
    assert (address.scheme, unquote(address.path)) == ("file", str(tmp_path / bundle))


def test_on_a_phone_nothing_is_wider_than_the_screen_and_row_names_stay(show):
    long = "/" + "x" * 4000
    row = f"> 0x000040  {'2f 78 78 78 78 78 78 78':26}  filename = {long[:48]}"
    finding = Finding("has a long path", 64, f"{long}a", f"{long}b", excerpt=(row, f"| {long}"))
    case = {"findings": (finding,), "rerun": long[:200], "bundle": long[:200]}
    results = [result("fail", "s-" + "w" * 60, kernel=f"6.{n}", **case) for n in range(12)]
    tab = show(results, **PHONE)

    def assert_all_fits(part):
        assert tab.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
        assert part.evaluate(CUT_OR_TOO_WIDE) == []
        assert part.locator(".values code").all_inner_texts() == [f"{long}b", f"{long}a"]
        assert part.locator(".values b").all_inner_texts() == ["b", "a"]

    assert_all_fits(tab.locator(".fault"))
    last = tab.locator(".cell").last
    last.scroll_into_view_if_needed()
    assert tab.locator(".matrix").evaluate("matrix => matrix.scrollLeft") > 390
    expect(tab.locator("tbody th")).to_be_in_viewport(ratio=0.99)
    last.tap()
    assert_all_fits(tab.locator("section:visible"))
    tab.locator("section:visible .rule").tap()
    assert tab.locator(":popover-open").evaluate(CUT_OR_TOO_WIDE) == []


def test_on_a_phone_a_column_is_as_wide_as_the_words_of_its_name(show):
    tab = show([result(implementation=f"longrecorder{n}") for n in range(6)], **PHONE)
    lines = """name => {
        const text = new Range();
        text.selectNode(name.firstChild);
        return text.getClientRects().length;
    }"""
    assert tab.locator("th[scope=col]").first.evaluate(lines) == 1


def test_names_stay_text(show):
    tab = show(hostile())
    tab.locator(".cell").click()
    assert tab.locator("section:visible h2").text_content() == HOSTILE_SHOWN
    assert tab.locator("section:visible mark").first.text_content() == f">{HOSTILE_SHOWN}"
    assert (tab.locator("img").count(), tab.locator("script").count()) == (0, 1)
    assert tab.locator("body").text_content().replace("\n", "").isprintable()
    ids = tab.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(set(ids)) == len(ids) and all(quote(each) == each for each in ids)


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
    expect(tab.locator("thead th").last).to_be_in_viewport()
