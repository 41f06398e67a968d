"""What a design may take of a part, and what it lacks there."""

from rbfhil.boards.board import Part, Resources
from rbfhil.boards.families.family import family_of

RESOURCE_NAMES = {"cells": "logic cells", "dsps": "DSPs", "rams": "block RAMs"}


def shortages(needed: Resources, available: Resources) -> str:
    """Say in words which resources fall short. The text is empty if none does."""
    return " and ".join(
        f"{count:,} {RESOURCE_NAMES[name]} where there is room for {getattr(available, name):,}"
        for name, count in needed
        if count > getattr(available, name)
    )


def room(part: Part) -> Resources:
    """Not all cells count, since a full part does not route at speed."""
    cells = int(part.resources.cells * family_of(part).usable_cells)
    return part.resources.model_copy(update={"cells": cells})


def utilisation(used: Resources, available: Resources) -> list[tuple[str, str]]:
    """A row of a table for each resource."""
    return [
        (RESOURCE_NAMES[name], f"{count:,} of {getattr(available, name):,}") for name, count in used
    ]
