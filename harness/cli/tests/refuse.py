"""Runs a command on a Linux that refuses one system call, as a container's profile would."""

import ctypes
import errno
import os
import struct
import sys

# Their numbers on x86-64.
CALLS = {"unshare": 272, "pwrite": 18}
LOAD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
FAIL, ALLOW = 0x00050000, 0x7FFF0000
NO_NEW_PRIVILEGES, SET_SECCOMP, FILTER = 38, 22, 2

steps = [
    (LOAD, 0, 0, 0),
    (JUMP_IF_EQUAL, 0, 1, CALLS[sys.argv[1]]),
    (RETURN, 0, 0, FAIL | errno.EPERM),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
prctl = ctypes.CDLL(None).prctl
zero = ctypes.c_ulong(0)
assert prctl(NO_NEW_PRIVILEGES, ctypes.c_ulong(1), zero, zero, zero) == 0
assert prctl(SET_SECCOMP, ctypes.c_ulong(FILTER), program) == 0
os.execv(sys.argv[2], sys.argv[2:])
