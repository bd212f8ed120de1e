"""Fills in and sends the builder's form as a browser without scripts does."""

import html
import re
from html.parser import HTMLParser

from tests.client.watch.reading import main_text


class _Controls(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.values, self._open = {}, None
        self.feed(page.replace("\r\n", "\n"))

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "input" and given.get("type") == "checkbox":
            self.values |= {given["name"]: "on"} if "checked" in given else {}
        elif tag == "input":
            self.values[given["name"]] = re.sub("[\r\n]", "", given["value"])
        elif tag in ("select", "textarea"):
            self._open = tag, given["name"]
            self.values[given["name"]] = ""
        elif tag == "option" and "selected" in given:
            self.values[self._open[1]] = given["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] += data.replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class Tab:
    def __init__(self, client, **query):
        self._client = client
        self._show(client.get("/builder/edit", params=query))

    def _show(self, reply):
        self.text, self.page, self.values = main_text(reply), reply.text, _Controls(reply.text).values

    def fill(self, values):
        assert values.keys() <= self.values.keys(), values.keys() - self.values.keys()
        self.values |= values
        return self

    def press(self, *actions):
        for action in actions:
            self._show(self._client.post("/builder/edit", data=self.values | {"action": action}))
        return self

    def confirm(self):
        found = re.search(r'value="(save:\w+)"', self.page)
        assert found, (self.part("saving"), re.findall(r'<li class="bad">.*', self.page))
        return self.press(found[1])

    def save(self):
        assert "Wrote" in self.press("review").confirm().part("saving"), self.part("saving")
        return self

    def part(self, name):
        inner = re.search(rf'id="{re.escape(name)}"[^>]*>(.*?)</(ul|section)>', self.page, re.DOTALL)[1]
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", inner)).split())
