"""Runs inside a small guest and carries out the host's commands, one at a time.

Both ends exchange pickled tuples over a virtio port. The request is (command, user, stdin),
and the answer (returncode, stdout, stderr). None, sent while a command runs, kills it.
"""

import contextlib
import fcntl
import os
import pickle
import pwd
import select
import signal
import subprocess
import sys
import threading

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def send(write, message):
    body = pickle.dumps(message, protocol=4)
    rest = memoryview(len(body).to_bytes(8, "big") + body)
    while rest:
        rest = rest[write(rest) :]


def receive(read):
    size = int.from_bytes(read_exactly(read, 8), "big")
    return pickle.loads(read_exactly(read, size))


def read_exactly(read, size):
    data = bytearray()
    while len(data) < size:
        chunk = read(min(size - len(data), 1 << 16))
        if not chunk:
            raise EOFError
        data += chunk
    return data


def become(account):
    for stream in range(3):
        os.fchown(stream, account.pw_uid, account.pw_gid)  # or /dev/stderr cannot be opened
    os.initgroups(account.pw_name, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)


def start(command, user):
    account = pwd.getpwnam(user)
    return subprocess.Popen(
        ["/bin/sh", "-c", command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: become(account),
        cwd=account.pw_dir if os.path.isdir(account.pw_dir) else "/",
        env={"PATH": PATH, "HOME": account.pw_dir, "USER": user, "LOGNAME": user},
        start_new_session=True,
    )


def feed(pipe, data):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(data)


def discard(pipe):
    with pipe:
        while os.read(pipe.fileno(), 1 << 16):
            pass


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def run(port, command, user, stdin):
    """Ends with the shell, not with its pipes, which a background process may keep open."""
    process = start(command, user)
    in_background(feed, process.stdin, stdin)
    output = {process.stdout: bytearray(), process.stderr: bytearray()}
    pipes = set(output)
    exited = os.pidfd_open(process.pid)
    ready = []
    while exited not in ready:
        ready = select.select([exited, port, *pipes], [], [])[0]
        if port in ready:
            receive(port.read)
            os.killpg(process.pid, signal.SIGKILL)
        for pipe in pipes.intersection(ready):
            chunk = os.read(pipe.fileno(), fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
            output[pipe] += chunk
            if not chunk:
                pipes.remove(pipe)
    os.close(exited)
    for pipe in output:
        in_background(discard, pipe)
    return process.wait(), *map(bytes, output.values())


def main(device):
    with open(device, "r+b", buffering=0) as port:
        send(port.write, "ready")
        while True:
            if request := receive(port.read):
                try:
                    answer = run(port, *request)
                except (KeyError, OSError, ValueError) as error:
                    answer = (126, b"", f"cannot start the command: {error}\n".encode())
                send(port.write, answer)


if __name__ == "__main__":
    main(sys.argv[1])
