"""What a person may be called."""

import unicodedata

_RESERVED = ("unknown", "undecided")
# Control characters, surrogates, invisible formatting, and separators of lines and paragraphs.
_UNPRINTABLE = ("Cc", "Cs", "Cf", "Zl", "Zp")
# Persian and Indic spelling needs these between letters.
_JOINERS = "\u200c\u200d"
# Letters and symbols that are drawn as nothing.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"


def normal_name(name: object) -> str:
    """Return `name` in the one spelling that all keyboards and file systems agree on."""
    if not isinstance(name, str):
        raise ValueError(f"A name is a string that is not blank; got {name!r}.")
    return unicodedata.normalize("NFC", name.strip())


def check_name(name: object) -> str:
    """Return the `normal_name`, if someone new may have it."""
    text = normal_name(name)
    visible = "".join(letter for letter in text if letter not in _JOINERS + _BLANKS).strip()
    if any(unicodedata.category(letter) in _UNPRINTABLE for letter in visible):
        raise ValueError(
            f"A name is one line of text, with no control or invisible characters; got {name!a}."
        )
    if all(unicodedata.category(letter).startswith("M") for letter in visible):
        raise ValueError(f"A name is a string that is not blank; got {name!a}.")
    if unicodedata.normalize("NFKC", visible).casefold() in _RESERVED:
        raise ValueError(f"{text!r} is what strangers and doubtful faces are called; choose another name.")
    return text
