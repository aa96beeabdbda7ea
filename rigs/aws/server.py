"""One loopback port for AWS, the chart repository, the webhooks and the control API."""

import json
from urllib.parse import urlsplit

from werkzeug.serving import BaseWSGIServer, make_server
from werkzeug.wrappers import Request, Response

from .charts import ChartRepository
from .cloud import Cloud
from .control import Control
from .gateway import Gateway
from .kubernetes import webhooks


def create_server(cloud: Cloud) -> BaseWSGIServer:
    charts = ChartRepository()
    control = Control(cloud, charts)
    gateway = Gateway(cloud)

    def route(request: Request) -> Response:
        # The rig is also its clients' proxy, and it forwards nothing.
        host = request.environ.get("HTTP_HOST", "")
        if request.method == "CONNECT" or not host.endswith(urlsplit(cloud.url).netloc):
            cloud.record("request-blocked", host=host)
            return Response("The rig forwards nothing.\n", 403)
        # No bucket name starts with an underscore.
        match request.path.split("/")[1:]:
            case ["_rig", "charts", file]:
                content = charts.file(file)
                return Response(status=404) if content is None else Response(content)
            case ["_rig", "webhooks", cluster_id]:
                with cloud.lock:
                    answer = webhooks.review(cloud, cluster_id, json.loads(request.get_data()))
                return Response(json.dumps(answer), mimetype="application/json")
            case ["_rig", "control", command]:
                with cloud.lock:
                    result = control.run(command, json.loads(request.get_data() or b"{}"))
                    return Response(json.dumps(result), mimetype="application/json")
            case ["_rig", name, rest] if name in cloud.routes:
                result = cloud.routes[name](rest, json.loads(request.get_data() or b"{}"))
                return Response(json.dumps(result), mimetype="application/json")
            case _:
                return gateway.handle(request)

    server = make_server("127.0.0.1", 0, Request.application(route), threaded=True)
    cloud.url = f"http://127.0.0.1:{server.port}"
    return server
