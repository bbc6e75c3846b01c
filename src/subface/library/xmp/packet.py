"""An XMP packet whose properties can be read and edited, while the others stay as they are."""

import copy
import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from lxml import etree

from subface.errors import DataFileError

Element: TypeAlias = etree._Element

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "subface": "urn:subface:xmp:1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
_PREFIXES = {uri: prefix for prefix, uri in NAMESPACES.items()}
_EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>\n'
    '<?xpacket end="w"?>'
).encode()
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SYNTAX = f"{{{NAMESPACES['rdf']}}}", f"{{{NAMESPACES['xml']}}}"
_INDENT = re.compile(rb">\s+<")
# Real packets nest about ten deep, and `_plain` is recursive.
_TOO_DEEP = "/".join("*" * 100)


class Packet:
    """Parsed XMP, or an empty packet.

    A property is named as "dc:subject", or as "{URI}name" if `NAMESPACES` lacks its namespace.
    """

    def __init__(self, data: bytes = _EMPTY, label: str = "") -> None:
        # XMP needs no entities, and other people's files must not reach the disk or the network.
        # Without `huge_tree`, a value of over 10 MB, such as a depth map, counts as damage.
        parser = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_blank_text=True, huge_tree=True
        )
        remedy = "Repair it or move it away."
        try:
            self._tree = etree.fromstring(data, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise DataFileError(f"{label}: its XMP is damaged ({error.msg}). {remedy}") from None
        rdf = next(self._tree.iter(_tag("rdf:RDF")), None)
        if rdf is None or self._tree.docinfo.doctype or rdf.xpath(_TOO_DEEP):
            raise DataFileError(f"{label}: this is not XMP. {remedy}")
        self._rdf, self._data = rdf, data

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8", pretty_print=True)

    def is_as_subface_left_it(self) -> bool:
        """Whether it was read as it would be written. Each library spells XML in its own way."""
        return _INDENT.sub(b"><", bytes(self)) == _INDENT.sub(b"><", self._data)

    @property
    def toolkit(self) -> str:
        """The library that wrote the packet, by its own word."""
        return self._tree.getroot().get("{adobe:ns:meta/}xmptk", "")

    def names(self) -> list[str]:
        """The properties that it has."""
        tags = (tag for node in self._rdf.iterfind("*") for tag, _ in _fields(node))
        return [_name(tag) for tag in dict.fromkeys(tags)]

    def digests(self, but: tuple[str, ...] = ()) -> dict[str, str]:
        """A checksum of each value, however it is spelled, `but` for the names with a prefix."""
        fields = (
            (_name(tag), one) for node in self._rdf.iterfind("*") for tag, one in _fields(node)
        )
        return {
            name: checksum(repr(_plain(one))) for name, one in fields if not name.startswith(but)
        }

    def get(self, name: str) -> Element | None:
        """A property that is written as an element, as lists and structures are."""
        return self._rdf.find(f"*/{_tag(name)}")

    def text(self, name: str) -> str:
        """A plain property, or ""."""
        return next(filter(None, (value(node, name) for node in self._rdf.iterfind("*"))), "")

    def texts(self, name: str) -> list[str]:
        """The entries of a list of texts. Some programs write a single one as a plain value."""
        entries = [item.text or "" for item in items(self.get(name))] or [self.text(name)]
        return list(filter(None, entries))

    def short_texts(self) -> list[str]:
        """Every value, at any depth, that is no longer than a name or a keyword."""
        found = self._rdf.xpath("(.//text() | .//@*)[string-length() < 1000]")
        return [str(one) for one in found]

    def ensure(self, name: str, *prefixes: str) -> Element:
        """The property as an element, added if need be. `prefixes` are those of its content."""
        found = self.get(name)
        if found is not None:
            return found
        text = self.text(name)
        self.remove(name)
        declared = {prefix: NAMESPACES[prefix] for prefix in (name.split(":")[0], *prefixes)}
        return add(self._description(declared), name, text or None)

    def put(self, name: str, texts: Iterable[str], kind: str = "Bag") -> None:
        """Set a property to a "Bag", "Seq" or "Alt" of texts, or with no kind to a plain one."""
        self.remove(name)
        for text in texts:
            if not kind:
                self.ensure(name).text = legal(text)
                continue
            item = add(bag(self.ensure(name), kind), "rdf:li", text)
            if kind == "Alt":
                item.set(_tag("xml:lang"), "x-default")

    def copy(self, name: str, source: "Packet") -> None:
        """Make a property what it is in another packet, which may lack it."""
        self.remove(name)
        tag = _tag(name)
        for node in source._rdf.iterfind("*"):
            element = node.find(tag)
            if element is None and tag not in node.attrib:
                continue
            known = (node if element is None else element).nsmap
            home = self._description({p: u for p, u in known.items() if p and f"{{{u}}}" in tag})
            if element is None:
                home.set(tag, node.attrib[tag])
            else:
                home.append(copy.deepcopy(element))
            return

    def remove(self, name: str) -> None:
        tag = _tag(name)
        for node in self._rdf.findall("*"):
            found = node.findall(tag)
            for element in found:
                node.remove(element)
            had = node.attrib.pop(tag, None) is not None or found
            if had and len(node) == 0 and not _fields(node):
                self._rdf.remove(node)

    def add_text(self, name: str, text: str) -> None:
        add(bag(self.ensure(name)), "rdf:li", text)

    def remove_texts(self, name: str, texts: list[str]) -> None:
        """Take entries out of a list of texts, and the list itself with its last entry."""
        for item in items(self.get(name)):
            if item.text in texts and len(remove_item(item)) == 0:
                self.remove(name)

    def _description(self, declared: dict[str, str]) -> Element:
        """An `rdf:Description` with these prefixes. All of a packet's are about the same thing."""
        nodes, about = self._rdf.findall("*"), _tag("rdf:about")
        for node in nodes:
            if declared.items() <= node.nsmap.items():
                return node
        subject = nodes[0].get(about, "") if nodes else ""
        return etree.SubElement(self._rdf, _tag("rdf:Description"), {about: subject}, declared)


def legal(text: str) -> str:
    """The text with a replacement character for each that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


def checksum(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=4).hexdigest()


def items(element: Element | None) -> list[Element]:
    """The entries of a list of any kind."""
    return [] if element is None else element.findall(f"*/{_tag('rdf:li')}")


def bag(element: Element, kind: str = "Bag") -> Element:
    """A property's list. One is made if it has none, and a plain value becomes its first entry."""
    found = element.find("*")
    if found is None:
        text, element.text = (element.text or "").strip(), None
        found = add(element, f"rdf:{kind}")
        if text:
            add(found, "rdf:li", text)
    return found


def field(structure: Element | None, name: str) -> Element | None:
    """A structure's field that is itself a list or a structure."""
    return None if structure is None else _body(structure).find(_tag(name))


def value(structure: Element | None, name: str) -> str:
    """A structure's plain field, which RDF lets be an attribute or an element; "" if absent."""
    if structure is None:
        return ""
    body = _body(structure)
    return (body.get(_tag(name)) or body.findtext(_tag(name)) or "").strip()


def add(parent: Element, name: str, text: str | None = None) -> Element:
    """Append an element."""
    prefix = name.split(":")[0]
    element = etree.SubElement(parent, _tag(name), nsmap={prefix: NAMESPACES[prefix]})
    element.text = text and legal(text)
    return element


def add_field(structure: Element, name: str, text: str | None = None) -> Element:
    """Append a field, which makes an empty element a structure."""
    body = _body(structure)
    if body is structure:
        structure.set(_tag("rdf:parseType"), "Resource")
    return add(body, name, text)


def remove_item(item: Element) -> Element:
    """Take an entry from its list, and return the list."""
    parent = item.getparent()
    assert parent is not None
    parent.remove(item)
    return parent


def _body(structure: Element) -> Element:
    nested = structure.find(_tag("rdf:Description"))
    return structure if nested is None else nested


def _fields(node: Element) -> list[tuple[str, Element | str]]:
    """The attributes and elements that are content, and not RDF's syntax."""
    found: list[tuple[str, Element | str]] = [*node.items()]
    found += [(str(child.tag), child) for child in node.iterfind("*")]
    return [one for one in found if one[0].startswith("{") and not one[0].startswith(_SYNTAX)]


def _plain(content: Element | str) -> object:
    """A value as nested lists. Only a Seq's order has a meaning."""
    if isinstance(content, str):
        return content.strip()
    if len(content) == 0 and not content.attrib:
        return (content.text or "").strip()
    if entries := items(content):
        texts = [repr(_plain(entry)) for entry in entries]
        return texts if content.find(_tag("rdf:Seq")) is not None else sorted(texts)
    fields = sorted(((tag, _plain(one)) for tag, one in _fields(_body(content))), key=repr)
    return fields or (content.text or content.get(_tag("rdf:resource"), "")).strip()


@lru_cache(maxsize=1024)
def _tag(name: str) -> str:
    if name.startswith("{"):
        return name
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def _name(tag: str) -> str:
    uri, _, local = tag[1:].rpartition("}")
    return f"{_PREFIXES[uri]}:{local}" if uri in _PREFIXES else tag
