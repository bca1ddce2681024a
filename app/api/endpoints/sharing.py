"""Share links and their QR codes."""

from typing import TypedDict

from pydantic import Field, HttpUrl, StrictInt

from streamglass.model.experiments.schemas import StrictModel

from ...services.context import RequestContext
from ...services.share_links import list_reachable_roots
from ..declaration import EndpointGroup

group = EndpointGroup("Sharing")

MAX_QR_BYTES = 2953  # the capacity of the largest QR code


class ShareRequest(StrictModel):
    root: HttpUrl = Field(description="The app's base URL in the browser.", examples=["http://localhost:8000/"])
    path: str = Field(
        "", pattern=r"^[ -~]*$", description="The rest of the link, percent-encoded.", examples=["lessons/belt#3"]
    )
    choice: StrictInt = Field(0, ge=0, description="The index in `roots` of the base URL to use.")


class ShareLink(TypedDict):
    """`qr` is an SVG data URI, and `qr_modules` its width in modules."""

    roots: list[str]
    link: str
    qr: str | None
    qr_modules: int


@group.declare_endpoint("POST", "/api/share")
def create_share_link(body: ShareRequest, context: RequestContext) -> ShareLink:
    """A page's link under a base URL that other devices can reach. If there is none, `roots` is empty."""
    roots = list_reachable_roots(str(body.root), context.services.settings, context.session)
    link = (roots[body.choice % len(roots)] if roots else str(body.root)) + body.path
    if not roots or len(link.encode()) > MAX_QR_BYTES:
        return {"roots": roots, "link": link, "qr": None, "qr_modules": 0}
    import segno  # slow to import, and only this endpoint needs it

    # A code on a screen is undamaged, so it gets the lowest error correction. It is black on white in both themes.
    qr_code = segno.make_qr(link.encode(), error="L", boost_error=False)
    data_uri = qr_code.svg_data_uri(light="white", omitsize=True)
    return {"roots": roots, "link": link, "qr": data_uri, "qr_modules": len(qr_code.matrix)}
