"""One POST to a judge, with its failures sorted into those worth another attempt and the rest. Slow to import."""

from collections.abc import Mapping

import httpx

from verdict_client.engine.calls.retrying import CallFailed, Hopeless, NoConnection, NoReply
from verdict_client.engine.permissions import url_origin
from verdict_client.network.certificates import UnusableCertificates
from verdict_client.network.clients import UnusableProxy, through_proxy
from verdict_client.network.pool import post_json
from verdict_client.network.replies import HttpReply, UnreadableBody


def post(url: str, headers: Mapping[str, str], body: bytes, *, seconds: float, max_bytes: int) -> HttpReply:
    """Gives the reply whatever its status. No error repeats anything that the service sent, which may echo the key."""
    origin = url_origin(url)
    try:
        return post_json(url, headers, body, seconds=seconds, max_bytes=max_bytes)
    except (UnusableProxy, UnusableCertificates) as error:
        raise Hopeless(f"{origin} could not be reached{through_proxy(url)} ({error})") from None
    except UnreadableBody as error:
        raise CallFailed(f"{origin} sent {error}") from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise NoConnection(f"{origin} could not be reached{through_proxy(url)} ({error})") from None
    except httpx.TimeoutException:
        raise NoReply(f"{origin} did not answer{through_proxy(url)} within {seconds:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
        raise NoReply(f"{origin} gave no usable reply{through_proxy(url)} ({type(error).__name__})") from None
