"""An OTLP receiver on the official packages. Prints its two ports, then each request as JSON."""

import json
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as traces_grpc

PRINTING = threading.Lock()
REQUESTS = {
    "/v1/traces": traces.ExportTraceServiceRequest,
    "/v1/metrics": metrics.ExportMetricsServiceRequest,
}


def accept(transport: str, headers: Iterable[tuple[str, str]], request: Message) -> bool:
    key = dict(headers).get("x-key")
    with PRINTING:
        print(json.dumps({"transport": transport, "key": key, **MessageToDict(request)}))
    return key != "wrong"


class Service:
    def __init__(self, answer: Message) -> None:
        self.answer = answer

    def Export(self, request: Message, context: grpc.ServicerContext) -> Message:
        # With these sent, the status comes in trailers.
        context.send_initial_metadata(())
        if not accept("grpc", context.invocation_metadata(), request):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong key")
        return self.answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        assert self.headers["content-type"] == "application/x-protobuf"
        body = self.rfile.read(int(self.headers["content-length"]))
        is_accepted = accept("http", self.headers.items(), REQUESTS[self.path].FromString(body))
        self.send_response_only(200 if is_accepted else 401)
        self.end_headers()


server = grpc.server(ThreadPoolExecutor())
traces_grpc.add_TraceServiceServicer_to_server(Service(traces.ExportTraceServiceResponse()), server)
metrics_grpc.add_MetricsServiceServicer_to_server(
    Service(metrics.ExportMetricsServiceResponse()), server
)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
web = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=web.serve_forever, daemon=True).start()
print(port, web.server_port, flush=True)
sys.stdin.read()
server.stop(None)
