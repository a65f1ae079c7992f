"""The local server: the page, and the files of the results."""

import os
import secrets
import socket
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse
from nicegui import app, ui

from trilinea.app.guard import Guard
from trilinea.app.page import Page
from trilinea.app.workbench import Workbench
from trilinea.errors import TrilineaError

# A result may be any file in the user's folder, so it gets no script and an origin of its own.
_RESULT_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'self'",
    "Cache-Control": "no-store",
}
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" stroke-width="2.5">'
    '<path d="M2 14V2" stroke="#0072B2"/><path d="M2 14h12" stroke="#E69F00"/>'
    '<path d="M2 14l9-9" stroke="#009E73"/></svg>'
)


def serve(folder: Path | None, *, out: Path | None, port: int, browser: bool, n_jobs: int) -> None:
    """Serve the workbench on 127.0.0.1 until Ctrl-C.

    Parameters
    ----------
    folder : a folder of raw files, a recipe, or a study in one file; None to choose on the page.
    out : where each study gets a folder for its recipe and results; None is ~/trilinea-app.
    port : 0 is any free one.
    browser : whether to open the link, besides printing it.
    n_jobs : threads for the fits; -1 is one per core.
    """
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else error
        raise TrilineaError(f"cannot listen on port {port}: {cause}; leave out --port") from None
    with listener:
        bench, token = Workbench(out, n_jobs), secrets.token_urlsafe(24)
        if folder is not None:
            bench.open(folder)
        port = listener.getsockname()[1]
        guarded = Guard(_application(bench, token), token, port)
        link = f"http://127.0.0.1:{port}/{token}/"
        print(f"Trilinea is at {link}\nLeave this window open. Ctrl-C stops it.", flush=True)
        if browser:
            app.on_startup(lambda: webbrowser.open(link))
        options = uvicorn.Config(
            guarded,
            log_level="warning",
            proxy_headers=False,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(options).run([listener])
        bench.worker.stop()


def _application(bench: Workbench, token: str) -> FastAPI:
    @ui.page("/")
    def page() -> None:
        Page(bench)

    @app.get("/results/{name:path}")
    def result(name: str) -> FileResponse:
        if not bench.project or (file := bench.project.result_files().get(name)) is None:
            raise HTTPException(404)
        download = None if file.suffix == ".html" else file.name
        return FileResponse(file, filename=download, headers=_RESULT_HEADERS)

    application = FastAPI(openapi_url=None)
    ui.run_with(
        application,
        mount_path=f"/{token}",
        title="Trilinea",
        favicon=_ICON,
        tailwind=False,
        reconnect_timeout=30,
        binding_refresh_interval=None,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return application
