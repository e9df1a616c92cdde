"""An orchestrator's API and dashboard with no broker behind them."""

import socket
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import uvicorn

from muster_orchestrator.apps import operator_app
from muster_orchestrator.service import Orchestrator


@contextmanager
def served(context, *more_routers):
    """Gives the URL of an orchestrator that is never started."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        oidc = replace(context.settings.oidc, dashboard_url=context.settings.oidc.dashboard_url or url)
        settings = replace(context.settings, broker_admin=url, oidc=oidc)
        with closing(Orchestrator(replace(context, settings=settings))) as replica:
            app = operator_app(replica)
            for router in more_routers:
                app.include_router(router)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield url
            finally:
                server.should_exit = True
                thread.join()
