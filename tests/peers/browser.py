"""The `browser` fixture: headless Chromium in the `sandbox`, where it reaches only the pool's pages."""

import http.client
import json
import shutil
import socket
import time

import pytest
from conftest import until

pytest.importorskip("selenium", reason="python3-selenium is missing; `scripts/setup test` installs it")
from selenium import webdriver  # noqa: E402
from selenium.webdriver.remote.remote_connection import RemoteConnection  # noqa: E402

DRIVER_PORT = 9515
MATCHES = "[...document.querySelectorAll(arguments[0])]"
# In the sandbox everyone is root, and Chromium's own sandbox refuses root.
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--window-size=1280,900"]


class IntoSandbox(RemoteConnection):
    """Reaches ChromeDriver through socat, since its port is in another network namespace."""

    def __init__(self, sandbox):
        super().__init__(f"http://127.0.0.1:{DRIVER_PORT}")
        self.connection = http.client.HTTPConnection("127.0.0.1", DRIVER_PORT)
        self.connection.sock, theirs = socket.socketpair()
        with theirs:
            sandbox.start("socat", "STDIO", f"TCP:127.0.0.1:{DRIVER_PORT},forever,interval=0.05",
                          stdin=theirs, stdout=theirs)

    def _request(self, method, url, body=None):
        path = url.partition(f":{DRIVER_PORT}")[2]
        self.connection.request(method, path, body if method == "POST" else None)
        response = self.connection.getresponse()
        text = response.read().decode()
        return json.loads(text) if response.status == 200 else {"status": response.status, "value": text}


class Browser:
    """Elements are named by CSS selectors. Whatever looks for one waits until it is there."""

    def __init__(self, driver):
        self.driver = driver

    def run(self, script, *arguments):
        time.sleep(0.03)  # Tests poll through this, and each call keeps three programs busy.
        return self.driver.execute_script(script, *arguments)

    def open(self, address):
        """An address may be a path on the server that was opened before."""
        self.driver.get(self.run("return location.origin") + address if address[0] == "/" else address)
        self.find("main[aria-busy=false]")

    def address(self):
        return self.run("return location.pathname + location.search")

    def texts(self, selector):
        return self.run(f"return {MATCHES}.map(e => e.textContent)", selector)

    def find(self, selector, words=""):
        script = f"return {MATCHES}.find(e => e.textContent.includes(arguments[1]))"
        return until(lambda: self.run(script, selector, words))

    def click(self, selector, words=""):
        self.find("main[aria-busy=false]")
        self.find(selector, words).click()

    def shows(self, selector, texts):
        until(lambda: self.texts(selector) == texts)

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self):
        return self.driver.switch_to.active_element

    def emulate(self, width=1280, theme="light"):
        for command, parameters in (
            ("setDeviceMetricsOverride", dict(width=width, height=800, deviceScaleFactor=1, mobile=False)),
            ("setEmulatedMedia", dict(features=[dict(name="prefers-color-scheme", value=theme)])),
        ):
            self.driver.execute("cdp", dict(cmd=f"Emulation.{command}", params=parameters))

    def block(self, *patterns):
        """Requests for these addresses fail, and no others."""
        for command, parameters in ("enable", {}), ("setBlockedURLs", dict(urls=patterns)):
            self.driver.execute("cdp", dict(cmd=f"Network.{command}", params=parameters))

    def complaints(self):
        """The console's exceptions, breaches of the policy and failed requests, since the last call."""
        return self.driver.execute("log", dict(type="browser"))["value"]


@pytest.fixture
def browser(sandbox):
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not chromedriver:
        pytest.skip("chromium or chromedriver is missing; `scripts/setup test` installs them")
    # Chromium keeps a socket in TMPDIR, whose path must be short.
    sandbox.start(chromedriver, f"--port={DRIVER_PORT}", "--silent", env={"TMPDIR": "/tmp"})
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in FLAGS:
        options.add_argument(flag)
    connection = IntoSandbox(sandbox)
    connection._commands |= {"cdp": ("POST", "/session/$sessionId/goog/cdp/execute"),
                             "log": ("POST", "/session/$sessionId/se/log")}
    with webdriver.Remote(connection, options=options) as driver:
        browser = Browser(driver)
        yield browser
        assert [entry for entry in browser.complaints() if entry["source"] != "network"] == []
