"""An XMP packet whose lists can be read and edited, and whose other content stays as it is."""

import copy
from typing import TypeAlias

from lxml import etree

from subface.errors import DataFileError

Element: TypeAlias = etree._Element

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "subface": "urn:subface:xmp:1/",
}
_EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>\n'
    '<?xpacket end="w"?>'
).encode()


class Packet:
    """Parsed XMP, or an empty packet. Properties are named as in "dc:subject"."""

    def __init__(self, data: bytes = _EMPTY, label: str = "") -> None:
        # XMP needs no entities, and other people's files must not reach the disk or the network.
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_blank_text=True)
        remedy = "Repair it or move it away."
        try:
            self._tree = etree.fromstring(data, parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise DataFileError(f"{label}: its XMP is damaged ({error.msg}). {remedy}") from None
        rdf = next(self._tree.iter(_tag("rdf:RDF")), None)
        if rdf is None or self._tree.docinfo.doctype:
            raise DataFileError(f"{label}: this is not XMP. {remedy}")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8", pretty_print=True)

    def is_empty(self) -> bool:
        return len(self._rdf) == 0

    def get(self, name: str) -> Element | None:
        """A property that is written as an element, as lists and structures are."""
        return self._rdf.find(f"*/{_tag(name)}")

    def ensure(self, name: str, *prefixes: str) -> Element:
        """The same, added if need be. `prefixes` are those that its content will use."""
        found = self.get(name)
        if found is not None:
            return found
        element = etree.SubElement(self._describe(name.split(":")[0], *prefixes), _tag(name))
        for description in self._rdf.iterfind(f"*[@{_tag(name)}]"):
            element.text = description.attrib.pop(_tag(name))
        return element

    def adopt(self, name: str, other: "Packet") -> None:
        """Copy a property from another packet, unless this one has it."""
        theirs = other.get(name)
        if theirs is not None and self.get(name) is None:
            self._describe().append(copy.deepcopy(theirs))

    def remove(self, name: str) -> None:
        element = self.get(name)
        if element is not None:
            description = _detach(element)
            if len(description) == 0 and set(description.attrib) <= {_tag("rdf:about")}:
                _detach(description)

    def texts(self, name: str) -> list[str]:
        """The entries of a list of texts."""
        return [item.text or "" for item in items(self.get(name))]

    def add_text(self, name: str, text: str) -> None:
        add(bag(self.ensure(name)), "rdf:li", text)

    def remove_texts(self, name: str, texts: list[str]) -> None:
        """Take entries out of a list of texts, and the list itself with its last entry."""
        for item in items(self.get(name)):
            if item.text in texts and len(_detach(item)) == 0:
                self.remove(name)

    def _describe(self, *prefixes: str) -> Element:
        """A new `rdf:Description`. All of a packet's must be about the same thing."""
        about = _tag("rdf:about")
        subject = next((one.get(about, "") for one in self._rdf.iterfind("*")), "")
        declared = {prefix: NAMESPACES[prefix] for prefix in prefixes}
        return etree.SubElement(self._rdf, _tag("rdf:Description"), {about: subject}, declared)


def items(element: Element | None) -> list[Element]:
    """The entries of a list of any kind."""
    return [] if element is None else element.findall(f"*/{_tag('rdf:li')}")


def bag(element: Element) -> Element:
    """A property's list. One is made if it has none, and a plain value becomes its first entry."""
    found = element.find("*")
    if found is None:
        text, element.text = (element.text or "").strip(), None
        found = add(element, "rdf:Bag")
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
    element.text = text
    return element


def add_field(structure: Element, name: str, text: str | None = None) -> Element:
    """Append a field, which makes an empty element a structure."""
    body = _body(structure)
    if body is structure:
        structure.set(_tag("rdf:parseType"), "Resource")
    return add(body, name, text)


def remove_item(item: Element) -> None:
    _detach(item)


def _detach(element: Element) -> Element:
    """Take an element from its parent, and return the parent."""
    parent = element.getparent()
    assert parent is not None
    parent.remove(element)
    return parent


def _body(structure: Element) -> Element:
    nested = structure.find(_tag("rdf:Description"))
    return structure if nested is None else nested


def _tag(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"
