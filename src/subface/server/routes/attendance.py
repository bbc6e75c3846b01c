"""The route of the daily attendance."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.server.routes.common import api_router
from subface.watching.days import AttendeeDay


class Days(BaseModel, extra="forbid"):
    since: str | None = Field(None, description="From 2015, 2015-06 or 2015-06-30 on.")
    until: str | None = Field(None, description="Up to the end of this year, month or day.")


def attendance_routes(gallery: Gallery) -> APIRouter:
    library, router = Library(gallery), api_router(gallery, "attendance")

    @router.get("/attendance")
    def attendance(query: Annotated[Days, Query()]) -> list[AttendeeDay]:
        """A row for each person on each day on which any face was seen, by date and name."""
        return library.attendance(since=query.since, until=query.until)

    return router
