"""The routes of keys, members and signing in."""

from litestar import Router

from verdict_server.access.routes import keys, members, sign_ins

router = Router("/", route_handlers=[keys.router, members.router, sign_ins.sign_out], tags=["access"])
keyless_router = Router("/v1", route_handlers=[sign_ins.start_sign_in, sign_ins.poll_sign_in], tags=["access"])
