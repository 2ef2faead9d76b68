"""Which of a group's tags are written, in what order, and which are missing or out of place."""

from dataclasses import dataclass
from functools import lru_cache

from issuance.layouts.problems import Problem
from issuance.layouts.xsd.model import Block

REQUIRED = "é obrigatório"


@dataclass(frozen=True)
class Arrangement:
    order: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()  # paths start inside the group


@lru_cache(maxsize=4096)
def arrange(block: Block, given: frozenset[str], zeros: frozenset[str] = frozenset()) -> Arrangement:
    """`zeros` are the given amounts that say nothing: they give way where they would be a fault."""
    given = given.intersection(block.tags)
    if not given and block.optional:
        return Arrangement()
    if block.tag:
        missing = Problem((block.tag,), "required", REQUIRED)
        return Arrangement((block.tag,)) if given else Arrangement(problems=(missing,))
    result = _choose(block, given, zeros) if block.is_choice else _follow(block, given, zeros)
    return Arrangement() if result.problems and block.optional and given <= zeros else result


def _follow(sequence: Block, given: frozenset[str], zeros: frozenset[str]) -> Arrangement:
    parts = [arrange(part, given, zeros) for part in sequence.parts]
    return Arrangement(
        tuple(tag for part in parts for tag in part.order),
        tuple(problem for part in parts for problem in part.problems),
    )


def _choose(choice: Block, given: frozenset[str], zeros: frozenset[str]) -> Arrangement:
    # A tag may sit in several branches (IPI does), so the branch is the one that covers most.
    def misfit(branch: Block) -> tuple[int, int, int]:
        left_out = given.difference(branch.tags)
        return len(left_out - zeros), len(arrange(branch, given, zeros).problems), len(left_out)

    branch = min(choice.parts, key=misfit)
    result = arrange(branch, given, zeros)
    if not given and result.problems:
        first, *others = (part.tags[0] for part in choice.parts)
        message = f"{REQUIRED} (ou, em seu lugar, {', '.join(others)})" if others else REQUIRED
        return Arrangement(problems=(Problem((first,), "required", message),))
    rival = next((tag for tag in result.order if tag not in zeros), branch.tags[0])
    conflicts = tuple(
        Problem((tag,), "conflict", f"não pode ser informado junto com {rival}")
        for tag in sorted(given.difference(branch.tags, zeros))
    )
    return Arrangement(result.order, result.problems + conflicts)
