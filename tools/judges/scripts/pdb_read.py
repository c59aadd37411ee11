#!/usr/bin/env python3
"""Read a shader's PDB with the reader inside Microsoft's DXC library, as PIX does.

usage: pdb_read.py FILE

BAKE_DXC names the library. Prints the shader's hash on one line, and then each source.
"""

import ctypes
import os
import sys
from ctypes import byref, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

from dxil_validate import UTILS, blob_of, create, method, text_of

PDB_UTILS = ("54621dfb-f2ce-457e-ae8c-ec355faeec7c", "e6c9647e-9d6a-4c3b-b94c-524b5a6c343d")


def main() -> None:
    if len(sys.argv) != 2 or "BAKE_DXC" not in os.environ:
        sys.exit(__doc__)
    library = ctypes.CDLL(os.environ["BAKE_DXC"])
    reader, blob, count = create(library, *PDB_UTILS), c_void_p(), c_uint32()
    pdb = blob_of(create(library, *UTILS), Path(sys.argv[1]).read_bytes())
    if method(reader, 3, c_int32, c_void_p)(pdb) or method(reader, 18, c_int32, c_void_p)(byref(blob)) or not blob:
        sys.exit("DXC cannot read this as a shader's PDB")
    # The hash follows a word of flags.
    print(ctypes.string_at(method(blob, 3, c_void_p)(), method(blob, 4, c_size_t)())[4:].hex())
    method(reader, 4, c_int32, c_void_p)(byref(count))
    for index in range(count.value):
        method(reader, 5, c_int32, c_uint32, c_void_p)(index, byref(blob))
        print(text_of(blob))


if __name__ == "__main__":
    main()
