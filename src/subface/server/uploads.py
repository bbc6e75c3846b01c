"""Photos arrive as request bodies and stay in memory, of which they get a fixed amount."""

import asyncio
import io
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

UPLOAD_SECONDS = 30
# An upload that has a reserved place keeps others waiting, so it may not pause for long.
PAUSE_SECONDS = 3
# The shared memory, in bodies of the largest size.
_SHARED_BODIES = 4


@dataclass
class _Claim:
    """The memory that one upload holds: some of the shared bytes, or a reserved place."""

    shared_bytes: int = 0
    has_place: bool = False


class Uploads:
    """Holds at most (`jobs` + 4) * `limit` bytes of bodies, and lets `jobs` be decoded at once.

    Uploads draw on shared memory as their bytes arrive, so one that stalls delays nobody. Once
    that is full, each waits for one of `jobs` places that hold a whole body, so that some upload
    can always finish. Meanwhile TCP holds its sender back.
    """

    def __init__(self, limit: int, jobs: int) -> None:
        self.limit = limit
        self._free_bytes = _SHARED_BODIES * limit
        self._places = asyncio.Semaphore(jobs)
        self._cores = asyncio.Semaphore(jobs)

    async def photo(self, request: Request) -> AsyncIterator[bytes]:
        """A dependency that gives a route the body, and a core until the route is done."""
        if request.headers.get("content-type", "").lower().startswith("multipart/"):
            raise HTTPException(
                415, "Send the photo itself as the body, not a form: curl --data-binary @photo.jpg"
            )
        self._check_size(int(request.headers.get("content-length", 0)))
        claim = _Claim()
        try:
            body = await self._read(request, claim)
            async with self._cores:
                yield body
        finally:
            self._free_bytes += claim.shared_bytes
            if claim.has_place:
                self._places.release()

    async def core(self) -> AsyncIterator[None]:
        """A dependency that gives a core to a route that decodes a photo from the disk."""
        async with self._cores:
            yield

    async def _read(self, request: Request, claim: _Claim) -> bytes:
        body, chunks = io.BytesIO(), request.stream()
        seconds_left: float = UPLOAD_SECONDS  # waiting for memory is not the sender's fault
        while True:
            began = time.monotonic()
            patience = min(seconds_left, PAUSE_SECONDS) if claim.has_place else seconds_left
            try:
                async with asyncio.timeout(patience):
                    chunk = await anext(chunks, None)
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(
                    408, f"The photo stalled, or took over {UPLOAD_SECONDS} s. Send it again."
                ) from None
            if chunk is None:
                break
            seconds_left -= time.monotonic() - began
            self._check_size(body.tell() + len(chunk))
            await self._make_room(claim, len(chunk))
            body.write(chunk)
        if not body.tell():
            raise HTTPException(422, "The body is empty. Send the photo's bytes as the body.")
        return body.getvalue()

    async def _make_room(self, claim: _Claim, size: int) -> None:
        if claim.has_place:
            return
        if size <= self._free_bytes:
            self._free_bytes -= size
            claim.shared_bytes += size
        else:
            await self._places.acquire()
            self._free_bytes += claim.shared_bytes
            claim.shared_bytes, claim.has_place = 0, True

    def _check_size(self, size: int) -> None:
        if size > self.limit:
            raise HTTPException(
                413,
                f"The photo is over the limit of {self.limit // 10**6} MB. "
                "Send a smaller copy, or start the server with a higher --max-upload.",
            )
