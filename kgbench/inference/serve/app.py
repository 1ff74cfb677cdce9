"""The API, the page's files and the guard, as one ASGI app."""

import mimetypes
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from kgbench.errors import InputError
from kgbench.inference.run import Run
from kgbench.inference.serve.api import router
from kgbench.inference.serve.guard import Guard
from kgbench.inference.serve.long_lists import LongLists
from kgbench.inference.serve.service import Service

STATIC = Path(__file__).with_name("static")
_ABOUT = (
    "Entities and relations are given by label or by name. A request that cannot be answered gets status 400, with "
    "the cause and the remedy in `detail`. A server with a token takes it as `Authorization: Bearer TOKEN`."
)


def create_app(run: Run, lists: LongLists, token: str | None = None, notes: Sequence[str] = ()) -> FastAPI:
    """`notes` are what a reviewer should know before trusting the answers."""
    service = Service(run, lists, notes)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await service.start()
        yield
        service.stop()

    # FastAPI's own docs pages load from a CDN.
    app = FastAPI(
        title="kgbench",
        version=version("kgbench"),
        description=_ABOUT,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.include_router(router)
    app.add_api_route("/", lambda: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: FileResponse(STATIC / "docs.html"), include_in_schema=False)
    for suffix in (".js", ".mjs"):  # Windows may call them plain text, which a browser will not run
        mimetypes.add_type("text/javascript", suffix)
    app.mount("/static", StaticFiles(directory=STATIC))
    for error in (InputError, OSError):
        app.add_exception_handler(error, _refusal)
    app.add_middleware(Guard, token=token)
    return app


async def _refusal(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, OSError):
        return JSONResponse({"detail": f"{error}. Check the run folder's permissions and the free space."}, 500)
    return JSONResponse({"detail": str(error)}, 400)
