"""A URDF's XML, and the numbers in it."""

import re
from pathlib import Path

import numpy as np
from lxml import etree

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose

_VERSIONS = ("1.0", "1.1", "1.2")
_LAX_MARKUP = re.compile(
    rb"<!--(?P<comment>.*?)-->|<!\[CDATA\[.*?\]\]>|(?P<bare>&)(?!#?\w+;)", re.DOTALL
)
_PREFIX = re.compile(rb"[<\s]([A-Za-z_][\w.-]*):[A-Za-z_][\w.-]*(?=[\s=/>])")
_ROOT = re.compile(rb"(?:\xef\xbb\xbf|\s|<\?.*?\?>|<!--.*?-->)*+<robot\b([^>]*)", re.DOTALL)


def parse_xml(content: bytes, file: Path) -> etree._Element:
    """Return the `<robot>`. Nothing is recovered from a broken file, which would lose links."""
    parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True)
    try:
        xml = etree.fromstring(_as_strict_xml(content.lstrip()), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{file}: broken XML: {error.msg}") from error
    # urdfdom knows no namespaces, so a default one changes nothing.
    for element in xml.iter(etree.Element):
        if element.prefix is None:
            element.tag = etree.QName(element).localname
    etree.cleanup_namespaces(xml)
    if xml.tag != "robot":
        raise InputError(f"{file}: not a URDF: its root is <{xml.tag}>, not <robot>")
    return xml


def _as_strict_xml(content: bytes) -> bytes:
    """Mend what urdfdom's parser accepts: undeclared prefixes, a bare `&`, and any comment."""

    def mended(markup: re.Match[bytes]) -> bytes:
        if markup["comment"] is None:
            return b"&amp;" if markup["bare"] else markup[0]
        text = markup["comment"].decode(errors="replace")
        return f"<!--{re.sub(r'-(?=-|$)', '- ', text)}-->".encode()

    if not _ROOT.match(content):
        return content
    content = _LAX_MARKUP.sub(mended, content)
    root = _ROOT.match(content)
    assert root
    declared = {b"xml", b"xmlns", *re.findall(rb"xmlns:([\w.-]+)", root[1])}
    prefixes = sorted(set(_PREFIX.findall(content)) - declared)
    declarations = b"".join(b' xmlns:%s="urn:%s"' % (prefix, prefix) for prefix in prefixes)
    return content[: root.start(1)] + declarations + content[root.start(1) :]


def version_of(element: etree._Element) -> str:
    version = str(element.getroottree().getroot().get("version", "1.0")).strip()
    if version not in _VERSIONS:
        raise InputError(f"URDF version {version!r} is not read; valid: {', '.join(_VERSIONS)}")
    return version


def require_version_1_1(element: etree._Element, what: str) -> None:
    if version_of(element) == "1.0":
        raise InputError(f'urdfdom ignores {what} in URDF 1.0; give <robot> version="1.1"')


def numbers(element: etree._Element, name: str, default: str | None = None) -> Floats:
    if (text := element.get(name, default)) is None:
        raise InputError(f"<{element.tag}> has no {name}")
    try:
        return np.array([float(word) for word in text.split()])
    except ValueError as error:
        raise InputError(f"<{element.tag}>: {name}={text!r} is not numbers") from error


def finite(element: etree._Element, name: str, count: int, default: str | None = None) -> Floats:
    values = numbers(element, name, default)
    if len(values) != count or not np.isfinite(values).all():
        wanted = "a finite number" if count == 1 else f"{count} finite numbers"
        raise InputError(f"<{element.tag}>: {name}={element.get(name)!r} is not {wanted}")
    return values


def origin_of(element: etree._Element) -> Pose:
    if (origin := element.find("origin")) is None:
        return Pose()
    xyz = finite(origin, "xyz", 3, "0 0 0")
    if "quat_xyzw" not in origin.attrib:
        return Pose.from_xyz_rpy(xyz, finite(origin, "rpy", 3, "0 0 0"))
    require_version_1_1(origin, "quat_xyzw")
    if "rpy" in origin.attrib:
        raise InputError("<origin> has both rpy and quat_xyzw; keep one")
    if not (xyzw := finite(origin, "quat_xyzw", 4)).any():
        raise InputError("<origin>: quat_xyzw is zero")
    return Pose.from_quaternion(xyz, np.roll(xyzw, 1) / np.linalg.norm(xyzw))
