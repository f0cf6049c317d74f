"""Network addresses as sources, without their secrets."""

import re

DEFAULT_TIMEOUT = 15.0

_SCHEMES = "(?:https?|rtsps?)"
_ADDRESS = re.compile(rf"{_SCHEMES}://", re.IGNORECASE)
# A path has one slash where the address had two, and people leave any character in a password unescaped.
_LOGIN = re.compile(r"\b([a-z][a-z0-9+]+:[/\\]+).*@", re.IGNORECASE)
# Cameras also take their login as parameters, after a question mark or in the path itself.
_PARAMETERS = re.compile(rf"\b({_SCHEMES}:[/\\]+[^\s?=]*)[?=]\S*", re.IGNORECASE)


def is_address(source: object) -> bool:
    """Whether `source` names a stream or file on a network."""
    return isinstance(source, str) and bool(_ADDRESS.match(source))


def without_secrets(text: str) -> str:
    """Return `text` with the login and the parameters of any address in it left out."""
    return _PARAMETERS.sub(r"\1", _LOGIN.sub(r"\1", text))
