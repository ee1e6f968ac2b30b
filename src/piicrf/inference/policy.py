"""What counts as personal data: a built-in policy, or a user's own."""

import os
from dataclasses import dataclass

from piicrf.errors import PiicrfError


@dataclass(frozen=True)
class Policy:
    """What a detector masks: `Policy.load("personal")`."""

    name: str = "broad"
    leave_out: frozenset[str] = frozenset()

    @staticmethod
    def load(policy: "str | os.PathLike[str] | Policy") -> "Policy":
        if isinstance(policy, Policy):
            return policy
        if policy not in ("broad", "personal"):
            raise PiicrfError("unknown policy; choose from broad, personal")
        return Policy(str(policy), frozenset(("COUNTRY", "STATE", "COMPANYNAME") if policy == "personal" else ()))
