"""The base URLs at which other devices can reach this server."""

import ipaddress
import socket
from urllib.parse import urlsplit

from ..core.sessions import Session
from ..core.settings import Settings, is_loopback_host

FAMILY_BY_WILDCARD_HOST = {"0.0.0.0": socket.AF_INET, "::": socket.AF_INET6}
# Interfaces of containers, virtual machines and tunnels, which a classroom's devices can rarely reach.
VIRTUAL_INTERFACE_PREFIXES = (
    "docker", "br-", "veth", "virbr", "vmnet", "vbox", "virtualbox", "vmware", "bridge", "tun", "utun", "wg",
)  # fmt: skip


def list_reachable_roots(page_root: str, settings: Settings, session: Session) -> list[str]:
    """Return the base URLs, most likely first. The machine's addresses are disclosed only to the operator."""
    if settings.public_url:
        return [f"{settings.public_url.rstrip('/')}/"]
    hostname = urlsplit(page_root).hostname or "localhost"
    if not is_loopback_host(hostname) and hostname not in FAMILY_BY_WILDCARD_HOST:
        return [page_root]
    # In a container, `loopback_port` is None, and other devices cannot reach the addresses of its interfaces.
    if not session.is_operator or session.loopback_port is None or settings.host not in FAMILY_BY_WILDCARD_HOST:
        return []
    hosts = list_interface_hosts(FAMILY_BY_WILDCARD_HOST[settings.host])
    return [f"http://{host}:{session.loopback_port}/" for host in hosts]


def list_interface_hosts(family: socket.AddressFamily) -> list[str]:
    """Return this machine's addresses as URL hosts, physical interfaces first. No packet is sent."""
    import psutil  # only needed by a server

    active_names = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    candidates = [
        (name.lower().startswith(VIRTUAL_INTERFACE_PREFIXES), ipaddress.ip_address(entry.address))
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in active_names and entry.family == family
    ]
    candidates.sort(key=lambda candidate: (candidate[0], not candidate[1].is_private))
    addresses = [address for _, address in candidates if not (address.is_loopback or address.is_link_local)]
    return [f"[{address}]" if address.version == 6 else str(address) for address in addresses]
