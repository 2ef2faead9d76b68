"""The one text normalizer. The layouts take U+0020 to U+00FF, with no space at either end."""

import re
import unicodedata

# What word processors and phones substitute while people type.
_TYPOGRAPHIC = str.maketrans(
    {
        **dict.fromkeys("‘’‚‛′‹›ʼ", "'"),
        **dict.fromkeys("“”„‟″", '"'),
        **dict.fromkeys("‐‑‒–—―−•◦▪⁃", "-"),
        **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff", ""),
        "…": "...",
        "⁄": "/",
        "€": "EUR",
        "™": "(TM)",
        "№": "Nº",
        "μ": "µ",
        "Œ": "OE",
        "œ": "oe",
    }
)
_ASCII = str.maketrans(
    {
        **dict(zip("°×÷´¨¸·«»¡¿¦¯¬⁄μØøÐð", 'ox/\'",.""!?|--/uOoDd', strict=True)),
        **{"§": "par.", "©": "(C)", "®": "(R)", "±": "+/-", "ß": "ss", "Æ": "AE", "æ": "ae", "µ": "u"},
        **{"£": "GBP", "¥": "JPY", "¢": "c", "¼": " 1/4", "½": " 1/2", "¾": " 3/4"},
    }
)
_BEYOND_LATIN_1 = re.compile(r"[^\x00-\xff]")
_NOT_LATIN_1 = re.compile(r"[^\n -~\xa1-\xff]")
_NOT_ASCII = re.compile(r"[^\n -~]")


def strip_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def normalize(text: str, *, fold: bool = False, multiline: bool = False) -> str:
    """Raises ValueError, with a Portuguese predicate, for a character that has no equivalent."""
    if text.isascii() and text.isprintable():
        return " ".join(text.split())
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHIC)
    text = _BEYOND_LATIN_1.sub(lambda found: strip_accents(found[0]), text)
    if fold:
        text = strip_accents(text.translate(_ASCII))
    lines = text.splitlines() if multiline else [text]
    text = "\n".join(" ".join(line.split()) for line in lines).strip()
    if refused := (_NOT_ASCII if fold else _NOT_LATIN_1).search(text):
        raise ValueError(f"contém um caractere que o leiaute não aceita (U+{ord(refused[0]):04X})")
    return text
