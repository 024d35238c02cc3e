"""Firefox over the WebDriver BiDi protocol. Playwright cannot drive Debian's release."""

import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from threading import Thread

import pytest

_OPTIONS = ["--headless", "--offline", "--no-remote", "--remote-debugging-port=0"]
_KEYS = {"Tab": "\ue004", "Enter": "\ue006", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


@contextmanager
def firefox():
    client = pytest.importorskip("websockets.sync.client")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("there is no firefox on PATH")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_OPTIONS, "--profile", profile]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                lines = (re.search(r"listening on (ws://\S+)", line) for line in process.stderr)
                address = next(filter(None, lines))[1]
                Thread(target=process.stderr.read, daemon=True).start()  # a full pipe would stop it
                with client.connect(f"{address}/session", max_size=None, proxy=None) as socket:
                    yield Session(socket)
            finally:
                process.terminate()
                process.wait()


class Session:
    def __init__(self, socket):
        self.socket, self.numbers, self.problems = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])

    def call(self, method, **parameters):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv(60))).get("id") != number:
            self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


class FirefoxTab:
    """The few things that `Tab` needs of a browser."""

    def __init__(self, session):
        self.session, self.problems = session, session.problems
        self.problems.clear()
        self.id = session.call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **parameters):
        return self.session.call(method, context=self.id, **parameters)

    def goto(self, address):
        self._call("browsingContext.navigate", url=address, wait="complete")

    def back(self):
        self._call("browsingContext.traverseHistory", delta=-1)

    def reload(self):
        self._call("browsingContext.reload", wait="complete")

    def resize(self, width, height):
        self._call("browsingContext.setViewport", viewport={"width": width, "height": height})

    def evaluate(self, expression):
        script = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        found = self.session.call(
            "script.evaluate", expression=script, target={"context": self.id}, awaitPromise=True
        )
        assert found["type"] == "success", found["exceptionDetails"]["text"]
        return json.loads(found["result"]["value"])

    def click_at(self, x, y):
        steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", steps)

    def press(self, key):
        self._act(
            "key", [{"type": kind, "value": _KEYS.get(key, key)} for kind in ("keyDown", "keyUp")]
        )

    def _act(self, device, steps):
        self._call(
            "input.performActions", actions=[{"type": device, "id": device, "actions": steps}]
        )

    def close(self):
        self._call("browsingContext.close")
