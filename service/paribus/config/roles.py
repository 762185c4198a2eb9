"""The roles that a key or a person may have, and what each may do."""

from typing import Literal, TypeAlias, get_args

AccessRole: TypeAlias = Literal["explainer", "reader", "writer", "admin"]
# They are in order, from the fewest rights to the most.
ROLES: tuple[AccessRole, ...] = get_args(AccessRole)


def roles_that_serve(needed: AccessRole) -> tuple[AccessRole, ...]:
    """A role has the rights of those before it, but a reader may not have rows explained."""
    if needed == "explainer":
        return ("explainer", "writer", "admin")
    return ROLES[ROLES.index(needed) :]
