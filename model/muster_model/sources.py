"""What a catalog's `puppet:///modules` sources hold, as it travels beside the catalog."""

from collections.abc import Mapping
from typing import Final

Listing = Mapping[str, str | None]
"""By path below a source, each file's digest, with links followed. "" is the source itself, and a folder has None."""

Listings = Mapping[str, Listing | None]
"""By URL, with None for an absent source. Under `links_key(url)` are the targets of the links there, if it has any."""

_LINKS: Final = "links:"


def links_key(url: str) -> str:
    """No URL starts this way, so an agent that knows nothing of links passes over the entry."""
    return _LINKS + url


def content_digests(listings: Listings) -> set[str]:
    """The files that the holder of the catalog may fetch."""
    of_files = (listing for key, listing in listings.items() if listing and not key.startswith(_LINKS))
    return {digest for listing in of_files for digest in listing.values() if digest}


def is_meant_for_nodes(target: str) -> bool:
    """Whether a source that is itself a link is served even if it leads nowhere in the code.

    Puppet finds none that leads nowhere on its server. A snapshot can't tell that of a target such as /dev/null.
    """
    return target.startswith("/")
