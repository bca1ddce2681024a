"""The health check."""

from typing import Literal, TypedDict

from fastapi import APIRouter

router = APIRouter(tags=["Models"])


class HealthStatus(TypedDict):
    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> HealthStatus:
    """Status 200 once the server accepts requests."""
    return {"status": "ok"}
