"""A headless Firefox, driven over WebDriver BiDi. Playwright drives only its own patched build."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest


class Firefox:
    def __init__(self, connection):
        self._connection, self.errors = connection, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.resize(390, 800)

    def send(self, method, **params):
        self._connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._connection.recv(60)))["type"] == "event":
            self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def resize(self, width, height):
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": height})

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, script):
        """The value of a JavaScript expression, as if a user's click had run it."""
        expression = f"(async () => JSON.stringify(await ({script}) ?? null))()"
        options = {"target": {"context": self.tab}, "awaitPromise": True, "userActivation": True}
        answer = self.send("script.evaluate", expression=expression, **options)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def wait_for(self, condition):
        self.evaluate(f"new Promise(done => setInterval(() => ({condition}) && done(), 20))")

    def type(self, selector, text):
        self.evaluate(f"document.querySelector({selector!r}).focus()")
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self.send("input.performActions", context=self.tab, actions=[{"type": "key", "id": "keys", "actions": keys}])


@contextmanager
def open_firefox(profile):
    """`profile` is an empty folder. Fails on a script error."""
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("no firefox on PATH")
    from websockets.sync.client import connect

    with (profile / "user.js").open("a") as preferences:
        preferences.write('user_pref("network.dns.disabled", true);\n')  # so that Firefox itself reaches no one
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next((line.split()[-1] for line in process.stderr if "BiDi listening" in line), None)
            if not url:  # as with Ubuntu's snap, which cannot read a profile in /tmp
                pytest.skip("firefox did not start")
            with connect(f"{url}/session", max_size=None, proxy=None) as connection:
                yield (firefox := Firefox(connection))
                assert firefox.errors == []
        finally:
            process.kill()
