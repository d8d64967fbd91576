"""Free text, XMP and IPTC."""

import re
import struct
from collections.abc import Iterator
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from quantize.formats.decoding.metadata import IPTC_RESOURCE, iptc_resource

# Even a caption can hold a position, since some cameras write one there.
_POSITION = re.compile(
    rb"(?i)gps|latitude|longt?itude|\b(?:lat|lon|lng)\s*[=:]|geo:|\d\s*(?:deg|\xc2?\xb0)\s*\d"
    rb"|\d\.\d{3,}[nsew]?[\s,;/+-]{1,4}\d{1,3}\.\d{3}"
    rb"|\b[ns] ?\d[\d .,']{2,14}[ew] ?\d|\d['\"]? ?[ns]\b[\s,;]*\d[\d .,'\"]{2,14}[ew]\b"
)
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_ADOBE = "http://ns.adobe.com/"
# Properties by namespace, as patterns. These describe an HDR gain map, which a viewer needs.
_XMP_FOR_VIEWERS = {
    _ADOBE + "hdr-gain-map/1.0/": ".*",
    "http://ns.google.com/photos/1.0/container/": "Directory",
    "http://ns.apple.com/HDRGainMap/1.0/": ".*",
    "http://ns.apple.com/pixeldatainfo/1.0/": ".*",
}
_XMP_DESCRIPTIVE = {
    "http://purl.org/dc/elements/1.1/": "(?!coverage).*",
    "http://creativecommons.org/ns#": ".*",
    "http://ns.useplus.org/ldf/xmp/1.0/": "Licensor|CopyrightOwner|ImageCreator|DataMining",
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/": ".*Accessibility",
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29/": "DigitalSourceType",
    _ADOBE + "xap/1.0/": ".*Date|CreatorTool|Label|Rating",
    _ADOBE + "xap/1.0/rights/": ".*",
    _ADOBE + "xap/1.0/mm/": ".*ID|History|DerivedFrom",
    _ADOBE + "photoshop/1.0/": "Credit|Source|Headline|DateCreated|ColorMode|ICCProfile",
    _ADOBE + "tiff/1.0/": "Artist|Copyright|Make|Model|Orientation|.*Resolution.*|Image.*",
    _ADOBE + "exif/1.0/": "Pixel.Dimension|ColorSpace|DateTime.*|UserComment",
}
EMPTY_XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
# Record and data set: the character set and version, the title, keywords, dates, the creator,
# headline, credit, source, copyright and caption.
_IPTC = {(1, 90), *((2, number) for number in (0, 5, 25, 55, 60, 80, 85, 105, 110, 115, 116, 120))}


def is_harmless(text: bytes) -> bool:
    return not _POSITION.search(text.replace(b"\0", b""))


def scrub_xmp(packet: bytes, strip: bool) -> bytes | None:
    """None if nothing stays, and the same bytes if everything does."""
    allowed = _XMP_FOR_VIEWERS if strip else _XMP_FOR_VIEWERS | _XMP_DESCRIPTIVE
    if b"<!DOCTYPE" in packet or b"\0" in packet.rstrip(b"\0"):
        return None
    try:
        document = minidom.parseString(packet.strip(b"\0 \t\r\n"))
        properties, kept = list(_properties(document)), 0
        for parent, node in properties:
            text = node.value if node.nodeType == node.ATTRIBUTE_NODE else node.toxml()
            pattern = allowed.get(node.namespaceURI)
            if pattern and re.fullmatch(pattern, node.localName) and is_harmless(text.encode()):
                kept += 1
            elif node.nodeType == node.ATTRIBUTE_NODE:
                parent.removeAttributeNode(node)
            else:
                parent.removeChild(node)
        if not kept:
            return None
        if kept == len(properties) and is_harmless(packet):
            return packet
        root: Any = document.documentElement
        result = root.toxml().encode()
    except (ExpatError, RecursionError, ValueError, LookupError):
        return None
    return (
        bytes(result) if is_harmless(re.sub(rb"""xmlns:\S+?=["'].*?["']""", b"", result)) else None
    )


def _properties(document: Any) -> Iterator[tuple[Any, Any]]:
    """Each property of the file, with the element that has it as an attribute or a child."""
    for rdf in document.getElementsByTagNameNS(_RDF, "RDF"):
        for subject in rdf.childNodes:
            if subject.nodeType == subject.ELEMENT_NODE:
                for node in (*subject.attributes.values(), *subject.childNodes):
                    if node.nodeType != node.TEXT_NODE and not _is_syntax(node):
                        yield subject, node


def _is_syntax(node: Any) -> bool:
    return node.nodeType == node.ATTRIBUTE_NODE and node.name.startswith(("xmlns", "rdf:about"))


def scrub_iptc(records: bytes) -> bytes:
    kept, place = [], 0
    while len(records) >= place + 5 and records[place] == 0x1C:
        record, data_set, length = struct.unpack_from(">xBBH", records, place)
        whole, place = records[place : place + 5 + length], place + 5 + length
        if (record, data_set) in _IPTC and is_harmless(whole[5:]):
            kept.append(whole)
    return b"".join(kept)


def scrub_resources(resources: bytes) -> bytes:
    """Of Photoshop's image resources, only IPTC stays."""
    place = 0
    while resources[place : place + 4] == b"8BIM" and len(resources) >= place + 12:
        start = place + 6 + (resources[place + 6] + 2 & ~1) + 4
        length = int.from_bytes(resources[start - 4 : start])
        if int.from_bytes(resources[place + 4 : place + 6]) == IPTC_RESOURCE:
            return iptc_resource(scrub_iptc(resources[start : start + length])) or b""
        place = start + length + length % 2
    return b""
