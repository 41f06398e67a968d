"""What the host of a loadable core must know: the port's map, and the network's words."""

from string import ascii_letters, digits
from typing import Any

from amaranth.lib.crc.catalog import CRC32_MPEG_2

from rbfhil.hdl.ip.loading import register_map
from rbfhil.hdl.ip.loading.contents import Contents
from rbfhil.hdl.ip.loading.register_map import FIRST_WORD, REGISTER_BYTES, PortRegister
from rbfhil.model.numbers.sites import BIAS_COPIES

#: These stand for themselves in a C string, and can neither start a trigraph nor end a comment.
_PLAIN = frozenset((ascii_letters + digits + " _-+.,:;=()[]<>").encode())


def c_string(text: str | None) -> str:
    """A user's name as a C literal of its UTF-8 bytes. An octal escape ends after three digits."""
    if text is None:
        return "NULL"
    encoded = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in encoded) + '"'


def words_document(contents: Contents) -> dict[str, Any]:
    """A network as the port takes it."""
    shape = {register.name: value for register, value in contents.shape.items()}
    identity = {"checksum": contents.checksum, "scales_hash": contents.scales_hash}
    return {"shape": shape, **identity, "words": contents.words}


def port_facts() -> dict[str, Any]:
    """The map for the templates, with addresses in bytes."""
    return {
        "map": register_map,
        "addresses": {register.name: REGISTER_BYTES * register.value for register in PortRegister},
        "polynomial": CRC32_MPEG_2.polynomial,
        "bias_copies": BIAS_COPIES,
        "first_word": REGISTER_BYTES * FIRST_WORD,
    }
