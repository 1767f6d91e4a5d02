"""Serves DynamoDB on a free port of loopback, and prints the URL.

It ends with its standard input, so that it cannot outlive the test that started it.
"""

import logging
import sys
import threading

from moto.moto_server.werkzeug_app import create_backend_app
from werkzeug.serving import make_server

dynamodb = create_backend_app("dynamodb")
lock = threading.Lock()


def one_at_a_time(environ, start_response):
    """moto's conditional writes are not atomic under threads."""
    with lock:
        return dynamodb(environ, start_response)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.port}", flush=True)
sys.stdin.read()
