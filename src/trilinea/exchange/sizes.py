"""What a file of arrays would take in memory, from its headers alone."""

import math
import os
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from trilinea.limits import check_unpacked

# A string, or a cell of MATLAB's, becomes a Python object.
_OBJECT_BYTES = 64
_MAT_HEADER_BYTES, _MAT_COMPRESSED = 128, 15
_MAT_CONTAINERS, _MAT_SHAPELESS = (1, 2, 3), (5, 16, 17)  # classes of array


def _size(shape: tuple[int, ...], dtype: np.dtype) -> int:
    """Numbers of any kind become floats."""
    return math.prod(shape) * (_OBJECT_BYTES if dtype.hasobject else max(dtype.itemsize, 8))


def check_hdf5(path: str | os.PathLike[str]) -> None:
    """Refuse a netCDF file that is too large once unpacked."""
    sizes = []

    def add(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            sizes.append(_size(item.shape or (), item.dtype))

    with h5py.File(path, "r") as file:
        file.visititems(add)
    check_unpacked(sum(sizes))


def check_npz(path: str | os.PathLike[str]) -> None:
    """The same for an .npz file."""
    with zipfile.ZipFile(path) as archive:
        total = 0
        for part in archive.infolist():
            with archive.open(part) as stream:
                claimed = _npy_size(stream) if part.filename.endswith(".npy") else 0
            total += max(part.file_size, claimed)
    check_unpacked(total)


def _npy_size(stream: IO[bytes]) -> int:
    npy = np.lib.format
    first = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    return _size(shape, dtype)


def check_mat(path: str | os.PathLike[str]) -> None:
    """The same for a .mat file. Up to version 7, a variable starts with its size and shape."""
    if h5py.is_hdf5(path):
        check_hdf5(path)
        return
    with Path(path).open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_MAT_HEADER_BYTES)[-2:])
        unpacked = 0
        while order and len(tag := file.read(8)) == 8:
            kind, length = struct.unpack(f"{order}II", tag)
            following, start = file.tell() + length, file.read(min(length, 1024))
            if kind == _MAT_COMPRESSED:
                unpacked += _variable_size(zlib.decompressobj().decompress(start, 256), order)
            else:
                unpacked += _variable_size(tag + start, order)
            file.seek(following)
    check_unpacked(max(Path(path).stat().st_size, unpacked))


def _variable_size(start: bytes, order: str) -> int:
    _, length, _, _, flags, _, _, shape_bytes = struct.unpack_from(f"{order}8I", start)
    if (kind := flags & 0xFF) in _MAT_SHAPELESS:
        return length
    shape = struct.unpack_from(f"{order}{shape_bytes // 4}i", start, 32)
    return max(length, _size(shape, np.dtype(object if kind in _MAT_CONTAINERS else float)))
