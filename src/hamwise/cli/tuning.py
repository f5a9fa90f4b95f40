"""Settings of the whole process, which a command may make and a library may not."""

import atexit
import gc
import os

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_KEPT_FREE_BYTES = 8_000_000


def tune_process() -> None:
    """Before NumPy is imported."""
    # NumPy's linear algebra would start a thread per core, which costs more than any sum here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the modules for garbage, as they load and again at exit, finds next to none
    # and takes a sixth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Once glibc has seen so large a block freed, it keeps the memory of each batch's arrays
    # instead of handing it back and faulting it in again. The block itself is never touched.
    bytes(_KEPT_FREE_BYTES)
