"""The dashboard's pages in Chromium, on a real pool. An exception or a breach of policy fails a test."""

import pytest
from browser import browser  # noqa: F401
from cards import Cards
from conftest import until
from dags import Dag
from dashboard import Dashboard
from sandbox import sandbox  # noqa: F401
from selenium.webdriver import Keys

pytestmark = pytest.mark.real_client

MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"
ROWS = "tbody .row-link"

# What is wrong with a page for someone with a small screen, or with a screen reader.
FLAWS = """
    const all = (selector) => [...document.querySelectorAll(selector)];
    const isNameless = (e) => !e.textContent.trim() && !e.getAttribute('aria-label');
    const page = document.documentElement;
    return [
      page.scrollWidth > page.clientWidth && 'it scrolls sideways',
      all('h1').length !== 1 && 'not one heading',
      /undefined|NaN|\\[object|\\bnull\\b(?<!dev.null)|false/.exec(document.body.innerText)?.[0],
      ...all('a, button, input, select, canvas, [role=img]').filter(isNameless).map((e) => e.outerHTML),
      ...all('main img, main b').map((e) => e.outerHTML),
    ].filter(Boolean)"""


@pytest.fixture(name="pool")
def pool_in_sandbox(sandbox):  # noqa: F811
    return sandbox


@pytest.fixture(name="page")
def page_in_browser(browser):  # noqa: F811
    return browser


def test_every_page_shows_the_pool_and_keeps_markup_as_text(pool, page):
    Cards(pool).add(model="Big card")
    pool.run("roost", "run", "--name", "quick", "--range", "0..2", "--wait", "--", "sh", "-c", "exit $0",
             status=1)
    pool.submit_script(f"./on-card $$ 4000 90; echo '{MARKUP}'; await go",
                       f"batch_name = {MARKUP}\nrequest_gpus = 1\noutput = out.$(Process)\nqueue 3")
    with Dashboard(pool) as web:
        until(lambda: web.get("/jobs/2.0/trace")["samples"])
        node = web.get("/nodes")["items"][0]["name"]
        page.open(web.url)
        assert page.address() == "/"
        wanted = {
            "/": {".tile": "GPUs booked1 of 1", ".node": "GPU 0", "[aria-label=Waiting] td.prose": "GPU"},
            f"/nodes/{node}": {"table[aria-label=GPUs] td": "Big card", ".span": MARKUP},
            "/nodes": {".node": node},
            "/queue": {ROWS: MARKUP, "td.progress": "1 running, 2 waiting"},
            "/jobs": {ROWS: "2.0", "td.meter": "/ 128M"},
            "/timeline": {"[aria-label='GPU 0'] .span": MARKUP},
            "/history?show=failed": {"td.prose": "2"},
            "/usage": {"[aria-label='Use by person'] td": "root", "canvas[width]": ""},
            "/sets/1": {"figcaption": "Peak memory", "canvas[width]": "", ".tabs": "Failed 2"},
            "/sets/2": {"h1": MARKUP, ".output": MARKUP},
            "/jobs/2.0": {"figcaption": "GPU memory", "canvas[width]": "", ".output": MARKUP},
            "/jobs/2.2": {".notice": "Job 2.2 is waiting"},
        }
        for path, parts in wanted.items():
            page.open(path)
            for selector, words in parts.items():
                page.find(selector, words)
            for width in 360, 1280:
                page.emulate(width)
                assert page.run(FLAWS) == [], f"{path} at {width} pixels"
        assert page.complaints() == []

        page.open("/jobs/7.0")
        page.find("main", "no job 7.0")


def test_output_and_actions_need_the_token_which_no_link_carries(pool, page):
    pool.submit_script(r"printf '\033[31mred\033(B\033[m\n10%%\r20%%'; echo oops >&2; await more;"
                       r"printf '\rdone\a\n'; await go",
                       "output = out\nerror = err\nenvironment = SECRET=hunter2\nqueue")
    with Dashboard(pool) as web:
        page.open(f"http://{web.authority}/jobs/1.0")
        page.find("[aria-label=Output]", "Output is private")
        assert page.texts("main button, summary") == [] and page.complaints() == []

        page.block("*/api/*")  # The token outlives a page that is left before any answer.
        page.open(f"/?token={web.token}")
        page.block()
        page.open("/jobs/1.0")
        page.find(".output")
        page.open("/jobs/1.0?token=of-an-old-bookmark")
        page.shows(".output", ["red\n20%"])
        assert web.token not in page.run("return location.href + document.documentElement.outerHTML")
        page.run("getSelection().selectAllChildren(document.querySelector('.output span'))")
        pool.write("more", "")
        page.shows(".output", ["red\ndone\u2407\n"])
        assert page.run("return getSelection().toString().trim()") == "red"
        page.click(".tabs a", "stderr")
        page.shows(".output", ["oops\n"])
        page.click("summary")
        page.find(".variables", "SECREThunter2")

        page.click("main button", "Cancel")
        page.press(Keys.ENTER)  # The safe answer has the focus.
        page.click("main button", "Hold")
        page.click("dialog[open] button", "Hold job 1.0")
        page.shows(".title .badge", ["held"])
        page.click("main button", "Release")
        page.shows(".title .badge", ["running"])
        page.click("main button", "Cancel")
        page.click("dialog[open] button", "Cancel job 1.0")
        page.shows(".title .badge", ["cancelled"])
        assert pool.history(1, "JobStatus") == ["3"]

        pool.run("roost", "stop")
        page.find("#trouble", "The page keeps trying")
        assert page.texts(".title .badge") == ["cancelled"]
        pool.run("roost", "status")
        page.shows("#trouble", [""])
    page.find("#trouble", "does not answer")
    with Dashboard(pool, port=web.port):
        page.find("#trouble", "out of date")
        page.find("[aria-label=Output]", "Output is private")


def test_a_page_whose_code_has_not_arrived_comes_when_the_server_is_back(pool, page):
    with Dashboard(pool) as web:
        page.block("*/usage.js")
        page.open(web.url)
        page.press("gu")
        page.find("#trouble button", "Reload")
    page.find("#trouble", "does not answer")
    page.block()
    with Dashboard(pool, port=web.port):
        page.shows("h1", ["Usage"])


def test_output_is_followed_until_the_reader_scrolls_away(pool, page):
    pool.submit_script("seq 200; await a; echo first; await b; echo second", "output = out\nqueue")

    def distance_from_end():
        return page.run("const [e] = arguments; return e.scrollHeight - e.clientHeight - e.scrollTop", output)

    with Dashboard(pool) as web:
        page.open(f"http://{web.authority}/sets/1?token={web.token}")
        output = page.find(".output", "200")
        pool.write("a", "")
        page.find(".output", "first")
        assert distance_from_end() < 1
        page.run("arguments[0].scrollTop = 100", output)
        page.find("button", "Go to the end")
        pool.write("b", "")
        page.find(".output", "second")
        assert output.get_property("scrollTop") == 100
        page.click("button", "Go to the end")
        until(lambda: distance_from_end() < 1)

        page.block("*/output*")  # As when its node is away.
        page.find("[aria-label=Output] footer", "keeps trying")
        assert page.texts(".pulse") == ["Live"] and "second" in output.text


def test_the_queue_is_live_and_works_by_keyboard_with_its_filters_in_the_address(pool, page):
    def hold(name):
        pool.run("roost", "run", "--hold", "--name", name, "--", "true")

    with Dashboard(pool) as web:
        page.open(web.url)
        page.find("main", "The queue is empty")
        assert page.run(FLAWS) == []
        for name in "alpha", "beta", "alphabet":
            hold(name)
        page.press("gq")
        page.shows(ROWS, ["1.0 alpha", "2.0 beta", "3.0 alphabet"])
        page.press("/", "alp")
        page.shows(ROWS, ["1.0 alpha", "3.0 alphabet"])
        hold("alpine")
        page.find(ROWS, "alpine")
        page.press("h")  # The field has kept the focus and the caret.
        page.shows(ROWS, ["1.0 alpha", "3.0 alphabet"])
        page.press(Keys.DOWN)
        assert page.focused().text == "1.0 alpha"
        page.click("th a", "Set")
        page.shows(ROWS, ["3.0 alphabet", "1.0 alpha"])
        assert page.address() == "/queue?search=alph&sort=-id"

        page.open(page.address())
        page.press("jj")
        hold("alpha2")
        page.shows(ROWS, ["5.0 alpha2", "3.0 alphabet", "1.0 alpha"])
        page.press(Keys.ENTER)
        page.shows("h1", ["Job 1.0 alpha"])
        page.driver.back()
        page.shows(ROWS, ["5.0 alpha2", "3.0 alphabet", "1.0 alpha"])
        page.press("/", "2.0", Keys.ENTER)
        page.shows("h1", ["Job 2.0 beta"])

        pool.run("roost", "run", "--hold", "--range", "1..40", "--", "true")
        page.open("/sets/6")
        page.click(".pager a", "Next")
        page.find(ROWS, "6.15")
        page.click(".pager a", "Previous")
        page.find(ROWS, "6.0")

        def ground():
            return page.run("return getComputedStyle(document.documentElement).backgroundColor")

        page.emulate(theme="light")
        light = ground()
        page.emulate(theme="dark")
        until(lambda: ground() != light)
        page.click("#theme")
        page.open("/")
        assert ground() == light


def test_a_dag_is_a_graph_in_which_many_siblings_are_one_box(pool, page):
    fits = " ".join(f"fit{number}" for number in range(300))
    lines = f"""VARS clean end="go"
        PARENT fetch CHILD clean plot
        PARENT clean CHILD {fits}
        PARENT {fits} CHILD plot"""
    Dag(pool, f"fetch clean {fits} plot", lines).submit().await_step("clean")
    with Dashboard(pool) as web:
        page.open(f"http://{web.authority}/sets/1")
        page.shows(".box strong", ["fetch", "clean"])
        page.find("[aria-label=Graph]", "The whole graph is private")

        page.open(f"/sets/1?token={web.token}")
        page.shows(".box", ["fetchsucceeded", "cleanrunning", "fit*300", "plotblocked"])
        assert len(page.texts(".graph path")) == 4
        page.find(".box").send_keys(Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
        page.find(".pager", "25 of 300 nodes")
        page.emulate(360)
        assert page.run(FLAWS) == []
        page.open("/sets/1?job=99.0")
        page.find("[aria-label=Output]:has(select)", "no job 99.0")
        page.click("main button", "Hold")
        page.find("dialog[open]", "Nodes that are in the queue run on")
        page.click("dialog[open] button", "Hold DAG 1")
        page.shows(".title .badge", ["held"])
        page.click(".box", "clean")
        page.find(".trail", "DAG 1")
