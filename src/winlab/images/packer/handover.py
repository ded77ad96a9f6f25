"""What a template's provisioner runs. It hands the machine to the winlab that started Packer, and waits.

If that winlab fails or dies, so does this, and Packer removes the machine and takes no snapshot.
"""

import json
import os
import socket
import sys

SOCKET = "WINLAB_HANDOVER"
FIELDS = ("id", "host", "port", "user", "password")
VERIFIED = b"verified"

if __name__ == "__main__" and sys.platform != "win32":
    booted = {field: os.environ.get(f"WINLAB_MACHINE_{field.upper()}", "") for field in FIELDS}
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(os.environ[SOCKET])
        line.sendall(json.dumps(booted).encode() + b"\n")
        sys.exit(0 if line.recv(len(VERIFIED), socket.MSG_WAITALL) == VERIFIED else 1)
