"""The three roles, and who is asking."""

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["viewer", "reviewer", "admin"]
# Each role may do all that the ones before it may.
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True, slots=True)
class Visitor:
    user_id: int
    name: str
    role: Role
    credential_id: int
    way_in: Literal["password", "link", "token"]

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def lesser(first: str, second: str) -> Role:
    return next(role for role in ROLES if role in (first, second))
