"""A gallery behind a REST API and a page."""

from subface.server.running import Server, serve

__all__ = ["Server", "serve"]
