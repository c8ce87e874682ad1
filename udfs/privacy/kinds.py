"""The kinds of value that are found, and what can be done with each."""

from typing import Literal, get_args

# Of two that cover the same characters, the earlier names them.
Kind = Literal["private_key", "api_key", "email", "resident_id", "bank_card", "ip_address", "phone"]
Action = Literal["mask", "drop", "count"]
KINDS: tuple[Kind, ...] = get_args(Kind)
