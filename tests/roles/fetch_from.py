"""Runs in the container: fetches a metric from pmcd as if from the loopback address given."""

import select
import socket
import subprocess
import sys

with socket.create_server(("127.0.0.1", 0)) as listener:
    port = listener.getsockname()[1]
    probe = subprocess.Popen(["pmprobe", "-v", "-h", f"127.0.0.1:{port}", "hinv.ncpu"])
    client, _ = listener.accept()
pmcd = socket.create_connection(("127.0.0.1", 44321), source_address=(sys.argv[1], 0))
while True:
    source = select.select([client, pmcd], [], [])[0][0]
    data = source.recv(65536)
    if not data:
        break
    (pmcd if source is client else client).sendall(data)
client.close()
probe.wait()
