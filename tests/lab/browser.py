"""Headless Chromium, driven through the DevTools protocol on a pipe."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time

from tests.lab.cache import need_programs

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,900"
)
PATIENCE_SECONDS = 180


class Browser:
    """`problems` gathers the page's exceptions and errors, and `requests` all that it loads."""

    def __enter__(self):
        need_programs("chromium")
        self._profile = tempfile.mkdtemp(prefix="hwcheck-")
        flags = [*FLAGS.split(), f"--user-data-dir={self._profile}"]
        flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium wants its pipes as descriptors 3 and 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._unread, self._number, self._session = b"", 0, {}
        self.problems, self.requests, self._loaded = [], [], False
        try:
            target = self._call("Target.createTarget", url="about:blank")
            self._session = self._call("Target.attachToTarget", flatten=True, **target)
            for domain in ("Page", "Runtime", "Log", "Network"):
                self._call(f"{domain}.enable")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        shutil.rmtree(self._profile, ignore_errors=True)

    def open(self, path):
        self.problems, self.requests, self._loaded = [], [], False
        self._call("Page.navigate", url=path.as_uri())
        while not (self._loaded and self.evaluate("location.protocol") == "file:"):
            self._receive()

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"
        )

    def click(self, selector):
        self.evaluate(f"document.querySelector({selector!r}).click()")

    def enter(self, selector, value):
        self.evaluate(
            f"{{ const field = document.querySelector({selector!r}); field.value = {value!r};"
            "field.dispatchEvent(new Event('input', {bubbles: true})); }"
        )

    def resize(self, width, scheme="light"):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self._call("Emulation.setEmulatedMedia", features=features)

    def download(self, selector, folder):
        """Clicks a link, and returns the file that it saves."""
        self._call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        path = folder / self.evaluate(f"document.querySelector({selector!r}).download")
        self.click(selector)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (path.exists() and path.stat().st_size):
            assert time.monotonic() < deadline, "nothing was saved"
            time.sleep(0.05)
        return path

    def screenshot(self, path, most=None):
        """Saves the whole page, or the `most` pixels at its top."""
        width, height = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": min(height, most or height), "scale": 1}
        shot = self._call("Page.captureScreenshot", captureBeyondViewport=True, clip=clip)
        path.write_bytes(base64.b64decode(shot["data"]))

    def _call(self, method, **params):
        self._number += 1
        message = {"id": self._number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != message["id"]:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            ready = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0]
            data = self._process.stdout.read(1 << 20) if ready else b""
            if not data:
                raise RuntimeError("Chromium stopped answering")
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        if method in ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"):
            self.problems.append(params)
        elif method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        self._loaded |= method == "Page.loadEventFired"
        return message
