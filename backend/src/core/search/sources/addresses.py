"""Which addresses a link from the web may lead to."""

import os
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from ...errors import UsageError

ALLOW_PRIVATE = "SEARCH_AGENT_ALLOW_PRIVATE"

_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Azure's host agent, and blocks that some releases of Python take for public.
_ALSO_PRIVATE = [ip_network(n) for n in ("168.63.129.16/32", "192.0.0.0/24", "2001::/23")]


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    if ip.is_multicast or any(ip in network for network in _ALSO_PRIVATE):
        return False
    return ip.is_global and (ip.version == 4 or ip in _GLOBAL_V6)


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


@dataclass(frozen=True, slots=True)
class Allowed:
    """The private places that the operator has opened. It is never read from the database."""

    everything: bool = False
    names: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    def covers(self, host: str, address: str) -> bool:
        if self.everything or host.lower().rstrip(".") in self.names:
            return True
        return any(_unwrapped(address) in network for network in self.networks)


def allowed_by_operator() -> Allowed:
    said = os.environ.get(ALLOW_PRIVATE, "").strip().lower()
    if said in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        return Allowed(everything=said in ("1", "true", "yes", "on"))
    names, networks = set[str](), list[IPv4Network | IPv6Network]()
    for entry in re.findall(r"[^\s,]+", said):
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            if not re.fullmatch(r"[\w.-]*[a-z][\w.-]*", entry):
                raise UsageError(
                    f'{ALLOW_PRIVATE} takes "true", or names and networks with commas between '
                    'them, such as "wiki.corp,10.2.0.0/16". Leave out schemes and ports.'
                ) from None
            names.add(entry.rstrip("."))
    return Allowed(False, frozenset(names), tuple(networks))
