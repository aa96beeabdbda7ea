"""Splits DER, the encoding of certificates and of requests for them."""

from collections.abc import Iterator


def elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and the content of each. Raises ValueError or IndexError if one is incomplete."""
    while der:
        tag, length, start = der[0], der[1], 2
        if length > 0x80:
            start += length - 0x80
            length = int.from_bytes(der[2:start], "big")
        if start + length > len(der):
            raise ValueError("a DER element is truncated")
        yield tag, der[start : start + length]
        der = der[start + length :]


def contents(der: bytes) -> list[bytes]:
    return [content for _, content in elements(der)]
