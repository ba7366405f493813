"""The C interface of <tacho/analysis.h>."""
import ctypes
import os
import weakref
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p, py_object
from pathlib import Path
from typing import Any

WALL_TIME, TS = 1, 2  # tacho_range_clock


class TraceError(Exception):
    """Nothing can be read, or there is no such table or column."""


class Options(ctypes.Structure):
    _fields_ = [("columns", POINTER(c_char_p)), ("column_count", c_size_t), ("clock", c_int32), ("start", c_int64),
                ("end", c_int64), ("dictionaries", c_int32)]


_tacho = ctypes.CDLL(str(Path(__file__).with_name("libtacho-analysis.so")))


def _bind(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, _tacho))


def _bind_python(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


_open = _bind("tacho_traces_open", c_void_p, POINTER(c_char_p), c_size_t, c_size_t)
_close = _bind("tacho_traces_close", None, c_void_p)
_damage = _bind("tacho_traces_damage", c_char_p, c_void_p, c_size_t)
_read = _bind("tacho_traces_read", c_int, c_void_p, c_char_p, POINTER(Options), c_void_p)
_error = _bind("tacho_traces_error", c_char_p)
_new_capsule = _bind_python("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_new_stream = _bind("tacho_python_new_stream", c_void_p, c_void_p)

_CAPSULE_NAME = b"arrow_array_stream"  # a capsule does not copy its name


def strings(texts: Sequence[str]) -> "ctypes.Array[c_char_p]":
    if any("\0" in text for text in texts):
        raise ValueError("embedded null character")
    return (c_char_p * max(len(texts), 1))(*map(os.fsencode, texts))


class OpenTraces:
    def __init__(self, paths: Sequence[str], threads: int) -> None:
        self._handle = _open(strings(paths), len(paths), threads)
        if not self._handle:
            raise TraceError(os.fsdecode(_error()))
        weakref.finalize(self, _close, self._handle)

    def damage(self) -> list[str]:
        sentences: list[str] = []
        while sentence := _damage(self._handle, len(sentences)):
            sentences.append(os.fsdecode(sentence))
        return sentences

    def stream(self, table: str, options: Options) -> object:
        """Returns a capsule, as Arrow's PyCapsule interface defines it."""
        stream = _new_stream(ctypes.cast(ctypes.pythonapi.PyCapsule_GetPointer, c_void_p))
        capsule = _new_capsule(stream, _CAPSULE_NAME, ctypes.cast(_tacho.tacho_python_free_capsule, c_void_p))
        if _read(self._handle, table.encode(), options, stream) != 0:
            raise TraceError(os.fsdecode(_error()))
        return capsule
