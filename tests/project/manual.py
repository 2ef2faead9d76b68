"""The manual's pages, read as their reader meets them."""

import json
import re
from dataclasses import dataclass

from tests.running_demo import CHECKOUT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (CHECKOUT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*) ?(\d*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    language: str
    text: str
    answer: object = None
    status: int | None = None


def blocks(page):
    """A `json` block is the answer to the block before it. `json 422` says that the answer is that error."""
    found = []
    for language, status, text in FENCE.findall((CHECKOUT / page).read_text()):
        if language == "json":
            assert (found[-1].language, found[-1].answer) == ("sh", None), f"nothing asks for {text}"
            found[-1].answer, found[-1].status = json.loads(text), int(status) if status else None
        else:
            found.append(Block(language, text))
    return found


def shows(shown, actual):
    """The manual leaves out members and items, and writes `...` for text that varies."""
    if isinstance(shown, dict):
        return isinstance(actual, dict) and all(
            key in actual and shows(shown[key], actual[key]) for key in shown
        )
    if isinstance(shown, list) and shown:
        return isinstance(actual, list) and all(any(shows(item, each) for each in actual) for item in shown)
    if isinstance(shown, str) and isinstance(actual, str):
        return bool(re.fullmatch(".+".join(map(re.escape, shown.split("..."))), actual))
    return type(shown) is type(actual) and shown == actual


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(path):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link
