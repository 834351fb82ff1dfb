"""E-mail and IP addresses."""

import re

from triage.formats.steps import Step

EMAIL, IP = "[email]", "[ip]"

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+(?:@|%40)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}\b")
_OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
_IPV4 = re.compile(rf"(?:(?<!\d)|(?<=%\d\d)){_OCTET}(?:\.{_OCTET}){{3}}(?!\d)")
_IP_IN_HOST = re.compile(rf"\b(?:ip|ec2)-{_OCTET}(?:-{_OCTET}){{3}}(?!\d)|\b\d+(?:-\d+){{3}}(?=\.[\w-]+\.pod\b)")
# Addresses in use begin with 2, 3 or f, which tells them from times and from C++ names such as c10::Error.
_IPV6 = re.compile(r"(?:(?<![0-9A-Za-z])|(?<=\\[nt]))[23fF][0-9a-fA-F]{3}(?::[0-9a-fA-F]{0,4}){2,7}(?![0-9A-Za-z])")
_BEFORE_VERSION = re.compile(
    r"(?i)(?:\w[=<>~]=|version\W{1,3}|\bv|\.so\.|-cu\d\d[ -]+|(?:cudnn|cublas|tensorrt)[ :-]+)$"
)
_ANYONES_ADDRESSES = ("0.0.0.0", "127.0.0.1")  # They name nobody, and a fix may depend on them.


def _hide_ipv4(hit: re.Match[str]) -> str:
    is_version = _BEFORE_VERSION.search(hit.string[max(0, hit.start() - 60) : hit.start()])
    return hit[0] if is_version or hit[0] in _ANYONES_ADDRESSES else IP


def _hide_ipv6(hit: re.Match[str]) -> str:
    return IP if "::" in hit[0] or hit[0].count(":") == 7 else hit[0]


STEPS = (
    Step(("@", "%40"), _EMAIL, EMAIL),
    Step((".",), _IPV4, _hide_ipv4, gate=re.compile(r"\.\d{1,3}\.\d{1,3}\.\d")),
    Step(("ip-", "ec2-", ".pod"), _IP_IN_HOST, IP),
    Step((":",), _IPV6, _hide_ipv6, gate=re.compile(r":(?::|\w{1,4}(?::\w{1,4}){6})")),
)
