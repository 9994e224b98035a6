"""A tab that shows the explorer, and the few things that every test does with it."""

import json
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect

from tests.support import tensor

A2 = "Ascend910B4"


def rms_norm(rows, platform=A2):
    inputs = {"x": tensor("bfloat16", rows, 1024), "gamma": tensor("bfloat16", 1024)}
    return {"platform": platform, "inputs": inputs}


class Explorer:
    def __init__(self, page, url):
        self.page, self.url, self.requests, self.errors = page, url, [], []
        self.answer = page.locator("#answer")
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.errors.append(error))

    def check_conduct(self):
        """The page has thrown nothing, and asked nothing of an address outside the service's."""
        own = (f"{self.url}/", "data:", "blob:")
        requests, errors, self.requests, self.errors = self.requests, self.errors, [], []
        assert [asked.url for asked in requests if not asked.url.startswith(own)] == []
        assert errors == []

    def open(self, **state):
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in state.items()}
        self.page.goto(f"{self.url}/explore#{urlencode(texts)}")
        self.wait()

    def wait(self):
        self.page.locator("#answer[aria-busy=false]").wait_for()

    def link(self):
        """The state in the address, once the page has drawn it."""
        self.wait()
        state = dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment))
        return state | {k: json.loads(state[k]) for k in ("request", "versus") if k in state}

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def figure(self, label):
        return self.answer.locator(f'dt:text-is("{label}") + dd')

    def row(self, first_cell):
        cell = self.page.get_by_role("cell", name=first_cell, exact=True)
        return self.answer.get_by_role("row").filter(has=cell)

    def fault_at(self, label):
        expect(self.field(label)).to_have_attribute("aria-invalid", "true")
        return self.page.locator("#" + self.field(label).get_attribute("aria-describedby"))

    def copied(self, button):
        self.click(button)
        expect(self.page.get_by_role("status")).to_contain_text(button.removeprefix("Copy "))
        return self.page.evaluate("navigator.clipboard.readText()")

    def drop(self, name, text):
        files = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        self.page.dispatch_event("body", "drop", {"dataTransfer": files})
