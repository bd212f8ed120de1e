"""The ways in which services want an image written."""

import base64

from blake3 import blake3

from verdict_client.engine.inputs.evidence import Image
from verdict_client.engine.providers.hosted.limits import format_of


def as_base64(image: Image) -> str:
    return base64.b64encode(image.content).decode()


def as_data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{as_base64(image)}"


def as_asset(image: Image) -> dict[str, str]:
    return {"type": "image", "format": format_of(image), "data_base64": as_base64(image)}


def reference_to(image: Image) -> str:
    """The service puts the image wherever this occurs, so it must not occur in a text by chance."""
    return f"<image:{blake3(image.content).hexdigest(length=16)}>"
