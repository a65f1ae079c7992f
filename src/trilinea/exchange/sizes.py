"""What a file of arrays would take in memory, from its headers alone."""

import math
from os import PathLike

import h5py

from trilinea.limits import check_unpacked

# A string or a reference becomes a Python object.
_OBJECT_BYTES = 64


def check_hdf5(path: str | PathLike[str]) -> None:
    """Refuse a netCDF or version 7.3 .mat file that is too large once unpacked."""
    sizes = []

    def add(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            width = _OBJECT_BYTES if item.dtype.hasobject else max(item.dtype.itemsize, 8)
            sizes.append(math.prod(item.shape or ()) * width)

    with h5py.File(path, "r") as file:
        file.visititems(add)
    check_unpacked(sum(sizes))
