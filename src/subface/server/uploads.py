"""Photos arrive as request bodies, a few at a time, and stay in memory."""

import asyncio
import io
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

UPLOAD_SECONDS = 30
# Bodies that may be arriving or waiting beside those being worked on.
_SPARE_PLACES = 4


class Uploads:
    """Holds at most `jobs` + 4 bodies of up to `limit` bytes, and lets `jobs` be decoded at once.

    Further requests wait unread, so TCP holds their senders back.
    """

    def __init__(self, limit: int, jobs: int) -> None:
        self.limit = limit
        self._places = asyncio.Semaphore(jobs + _SPARE_PLACES)
        self._cores = asyncio.Semaphore(jobs)

    async def photo(self, request: Request) -> AsyncIterator[bytes]:
        """A dependency that gives a route the body, and a core until the route is done."""
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise HTTPException(
                415, "Send the photo itself as the body, not a form: curl --data-binary @photo.jpg"
            )
        self._check_size(int(request.headers.get("content-length", 0)))
        async with self._places:
            body = await self._read(request)
            async with self._cores:
                yield body

    async def _read(self, request: Request) -> bytes:
        body = io.BytesIO()
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    self._check_size(body.tell() + len(chunk))
                    body.write(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(
                408, f"The photo did not arrive whole in {UPLOAD_SECONDS} s. Send it again."
            ) from None
        if not body.tell():
            raise HTTPException(422, "The body is empty. Send the photo's bytes as the body.")
        return body.getvalue()

    def _check_size(self, size: int) -> None:
        if size > self.limit:
            raise HTTPException(
                413,
                f"The photo is over the limit of {self.limit // 10**6} MB. "
                "Send a smaller copy, or start the server with a higher --max-upload.",
            )
