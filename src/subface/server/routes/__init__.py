"""The REST API. Each route is a thin call of the library, and its docstring is its OpenAPI text.

Names go in the query: in a path, clients and routers would act on "/", "." and "..".
Photos reach the library as `bytes`, which it never takes for a path.
"""

from subface.server.routes.attendance import attendance_routes
from subface.server.routes.files import TICKETED, file_routes
from subface.server.routes.library import library_routes
from subface.server.routes.people import people_routes
from subface.server.routes.photos import photo_routes
from subface.server.routes.scan import scan_routes

__all__ = [
    "TICKETED",
    "attendance_routes",
    "file_routes",
    "library_routes",
    "people_routes",
    "photo_routes",
    "scan_routes",
]
