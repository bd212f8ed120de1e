"""Reads watch's pages over HTTP, for tests that need no browser."""

import html
import re


def main_text(reply):
    assert reply.status_code == 200, reply.text
    main = reply.text.partition('<main id="main">')[2].partition("</main>")[0]
    spaced = re.sub(r"</?(?:b|bdi|a|code|q|time|mark)\b[^>]*>", "", main)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", spaced)).split())


def assert_says(reply, *phrases):
    text = main_text(reply)
    assert [phrase for phrase in phrases if phrase not in text] == [], text


def addresses(reply, pattern):
    """The links whose address matches, in order."""
    found = map(html.unescape, re.findall(r'href="([^"]*)"', reply.text))
    return [address for address in found if re.search(pattern, address)]


def next_page(reply):
    found = re.search(r'rel="next" href="([^"]*)"', reply.text)
    return found and html.unescape(found[1])
