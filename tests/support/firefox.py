"""Debian's Firefox, driven over WebDriver BiDi. Playwright needs commands that it lacks."""

import itertools
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from live_runs import ending
from serving import eventually
from websockets.sync.client import connect

ARROW_RIGHT, ENTER = "\ue014", "\ue007"
# Firefox's own requests go to a proxy that is not there. Those for loopback never use one.
OFFLINE = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 1,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
}


class Tab:
    def __init__(self, socket):
        self.socket, self.ids = socket, itertools.count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def read(self, selector, member):
        expression = f"document.querySelector({json.dumps(selector)})?.{member}"
        target = {"context": self.context}
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        return answer["result"].get("value")

    def press(self, *keys):
        actions = [{"type": way, "value": key} for key in keys for way in ["keyDown", "keyUp"]]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self.send("input.performActions", context=self.context, actions=[keyboard])


@contextmanager
def tab_in(firefox):
    (profile := Path("profile").resolve()).mkdir()
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in OFFLINE.items())
    (profile / "user.js").write_text("\n".join(preferences))
    command = [firefox, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    environment = os.environ | {"G_DEBUG": "", "HOME": str(profile)}
    with ending(subprocess.Popen(command, env=environment)):
        listening = profile / "WebDriverBiDiServer.json"
        port = json.loads(eventually(lambda: listening.exists() and listening.read_text()))["ws_port"]
        with connect(f"ws://127.0.0.1:{port}/session", max_size=None, proxy=None) as socket:
            yield Tab(socket)
