"""A stand-in for the three requests that youtube-transcript-api makes of YouTube."""

import json
from html import escape
from urllib.parse import parse_qsl, urlsplit

from tests.support.web import Site

VIDEO = "abc_DEF-123"

_KEY = "page-key"


class YouTube(Site):
    """Has one video. `tracks` maps a language and a kind ("asr" if generated, else "") to a transcript's lines."""

    def __init__(self):
        super().__init__()
        self.tracks = {("en", ""): ["Hello & welcome", "to the\nkitchen"]}
        self.playability = {"status": "OK"}
        self.details = {"title": "Crêpes", "shortDescription": "Flour, eggs.\nMilk."}
        self.serve("/watch", f'<script>ytcfg.set({{"INNERTUBE_API_KEY": "{_KEY}"}})</script>')
        self.pages |= {"/youtubei/v1/player": self._player, "/api/timedtext": self._transcript}

    def _player(self, request):
        if request.command != "POST" or _query(request).get("key") != _KEY:
            return request.reply("", 400)
        reply = {"playabilityStatus": self.playability, "videoDetails": self.details}
        if json.loads(request.body)["videoId"] != VIDEO:
            reply = {"playabilityStatus": {"status": "ERROR", "reason": "This video is unavailable"}}
        elif self.tracks:
            tracks = [_track(*key) for key in self.tracks]
            reply["captions"] = {"playerCaptionsTracklistRenderer": {"captionTracks": tracks}}
        return request.reply(json.dumps(reply), Content_Type="application/json")

    def _transcript(self, request):
        query = _query(request)
        lines = self.tracks[query["lang"], query.get("kind", "")]
        # YouTube escapes a line as HTML, and then as XML.
        texts = "".join(f'<text start="{at}" dur="1">{escape(escape(line))}</text>' for at, line in enumerate(lines))
        request.reply(f"<transcript>{texts}</transcript>", Content_Type="text/xml")


def _track(language, kind):
    return {
        "baseUrl": f"https://www.youtube.com/api/timedtext?v={VIDEO}&lang={language}&kind={kind}",
        "name": {"runs": [{"text": language}]},
        "languageCode": language,
        "kind": kind,
    }


def _query(request):
    return dict(parse_qsl(urlsplit(request.path).query))
