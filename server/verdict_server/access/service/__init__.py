"""Keys, accounts, members and sign-ins. The rules that they obey are in `caller`."""

from verdict_server.access.service.deletions import withdraw_access
from verdict_server.access.service.keys import KEYS_TOPIC, create_key_as_operator, has_keys, promoters_among

__all__ = ["KEYS_TOPIC", "create_key_as_operator", "has_keys", "promoters_among", "withdraw_access"]
