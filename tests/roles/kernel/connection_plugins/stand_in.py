"""Reaches a stand-in node. Its address is the process that holds its file system."""

import shutil
import subprocess

from ansible.plugins.connection import ConnectionBase


class Connection(ConnectionBase):
    transport = "stand_in"

    def _connect(self):
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        enter = ["nsenter", f"--target={self._play_context.remote_addr}", "-m", "-r", "-w"]
        done = subprocess.run([*enter, "sh", "-c", cmd], input=in_data or b"", capture_output=True)
        return done.returncode, done.stdout, done.stderr

    def put_file(self, in_path, out_path):
        shutil.copyfile(in_path, f"/proc/{self._play_context.remote_addr}/root{out_path}")

    def fetch_file(self, in_path, out_path):
        shutil.copyfile(f"/proc/{self._play_context.remote_addr}/root{in_path}", out_path)

    def reset(self):
        pass

    def close(self):
        pass
