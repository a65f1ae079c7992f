"""The files of a study's folder: listing, finding and reading them."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import xarray as xr

from trilinea.errors import ReadError, TrilineaError
from trilinea.readers import SUFFIXES, read
from trilinea.settings import listing

EEM_ROLES = ("eem", "blank")
SPECTRUM_ROLES = ("absorbance", "raman", "emission_correction", "excitation_correction")
LABEL_SEPARATOR = " :: "
_FOLDER_WORDS = {"blank": ("blank", "blk"), "absorbance": ("abs", "cdom"), "raman": ("raman",)}


class Source(NamedTuple):
    """A file within the study's folder and, if it holds several measurements, which one."""

    path: PurePosixPath
    label: str | None = None

    def __str__(self) -> str:
        return LABEL_SEPARATOR.join(filter(None, [str(self.path), self.label]))

    def matches(self, patterns: Sequence[str]) -> bool:
        """Whether a pattern gives this file's path, name or stem, in any letter case."""
        forms = [
            form.casefold() for form in (str(self), str(self.path), self.path.name, self.path.stem)
        ]
        wanted = [pattern.replace("\\", "/").casefold() for pattern in patterns]
        # Only * is special: brackets are common in file names.
        return any(fnmatchcase(f, w.replace("[", "[[]")) for f in forms for w in wanted)


@dataclass
class Entry:
    """One sample, before its files are put together."""

    name: str
    sources: dict[str, Source] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)  # role: a file named but not there
    measurement_of: str = ""
    row: int | None = None  # its line in the log


@dataclass
class Findings:
    """What a load has come across so far."""

    problems: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Folder:
    """An index of a folder's files. Each distinct file is read once."""

    def __init__(self, root: Path, ignore: Sequence[str], hints: Mapping[str, Any]) -> None:
        if not root.is_dir():
            raise TrilineaError(f"{root} is not a folder")
        self.root, self._hints = root, hints
        self.files = [path for path in self._walk() if not Source(path).matches(ignore)]
        self._by_name: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in self.files:
            for key in {path.name.casefold(), path.stem.casefold()}:
                self._by_name[key].append(path)
        self._by_path: dict[tuple[PurePosixPath, bool], xr.DataArray | ReadError] = {}
        self._by_content: dict[bytes, xr.DataArray] = {}

    def _walk(self) -> Iterator[PurePosixPath]:
        for directory, folders, names in os.walk(self.root):
            here = PurePosixPath(Path(directory).relative_to(self.root).as_posix())
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith((".", "__"))
                and not Path(directory, name, "summary.json").exists()
            )
            visible = [here / name for name in sorted(names) if not name.startswith((".", "~$"))]
            usable = [path for path in visible if path.suffix.lower() in SUFFIXES]
            # PerkinElmer writes a folder per EEM, with a file per scan.
            scans = (
                here.parts and len(usable) > 2 and all(p.suffix.lower() == ".sp" for p in usable)
            )
            yield from [here] if scans else usable

    def read(self, path: PurePosixPath, role: str = "eem") -> xr.DataArray:
        """The file's contents. Raises ReadError, with the path as the user knows it."""
        hints = self._hints if role in EEM_ROLES else {}
        key = (path, bool(hints))
        if key not in self._by_path:
            try:
                self._by_path[key] = self._read(self.root / path, role, hints)
            except ReadError as error:
                self._by_path[key] = ReadError(path, error.cause)
            except OSError as error:
                self._by_path[key] = ReadError(path, str(error.strerror))
        found = self._by_path[key]
        if isinstance(found, ReadError):
            raise found
        return found

    def _read(self, file: Path, role: str, hints: Mapping[str, Any]) -> xr.DataArray:
        if role != "blank" or file.is_dir():
            return read(file, **hints)
        # An Aqualog writes the day's blank again for every sample.
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        if digest not in self._by_content:
            self._by_content[digest] = read(file, **hints)
        return self._by_content[digest]

    def measurement(self, source: Source, role: str, sample: str) -> xr.DataArray:
        """The one EEM or spectrum that `source` gives `sample`."""
        found = self.read(source.path, role)
        if ("wavelength" in found.dims) == (role in EEM_ROLES):
            wanted = "an EEM" if role in EEM_ROLES else "a single spectrum"
            raise ReadError(
                source.path, f"is given as {role.replace('_', ' ')}, but is not {wanted}"
            )
        if "sample" not in found.dims:
            return found
        labels = found["sample"].values.tolist()
        wanted = source.label or sample
        matches = [label for label in labels if label.casefold() == wanted.casefold()]
        if not matches:
            raise ReadError(
                source.path,
                f"holds {listing(labels)}, but not {wanted!r}; name the one to use as "
                f"'{Source(source.path, labels[0])}'",
            )
        return found.sel(sample=wanted if wanted in matches else matches[0], drop=True)

    def forget(self) -> None:
        """Let go of what has been read."""
        self._by_path.clear()
        self._by_content.clear()

    def find(self, text: str, role: str, beside: Source | None = None) -> Source | None:
        """The file that a log means by `text`, in any letter case and any subfolder."""
        name, _, label = text.partition(LABEL_SEPARATOR)
        wanted = PurePosixPath(name.replace("\\", "/"))
        found = self._by_name.get(wanted.name.casefold(), [])
        if not found and (self.root / wanted).exists():
            found = [wanted]
        folders = tuple(part.casefold() for part in wanted.parent.parts)
        for prefer in (
            lambda path: tuple(p.casefold() for p in path.parent.parts) == folders != (),
            lambda path: tuple(p.casefold() for p in path.parent.parts[-len(folders) :]) == folders,
            lambda path: bool(folders) or role_of_folder(path) == role,
            lambda path: self._could_be(path, role),
            lambda path: beside is not None and path.parent == beside.path.parent,
            lambda path: path.name == wanted.name,
        ):
            if len(found) > 1:
                found = list(filter(prefer, found)) or found
        if len(found) > 1:
            raise TrilineaError(
                f"{name!r} could be {' or '.join(map(str, found))}; give its folder too"
            )
        if (
            found
            and folders
            and found[0].parent.name.casefold() != folders[-1]
            and found[0].parent.parts
        ):
            return None  # a namesake in another folder is another file
        return Source(found[0], label or None) if found else None

    def _could_be(self, path: PurePosixPath, role: str) -> bool:
        try:
            return ("wavelength" in self.read(path, role).dims) != (role in EEM_ROLES)
        except ReadError:
            return True


def role_of_folder(path: PurePosixPath) -> str:
    """What the name of a file's folder says that it is."""
    folder = path.parent.name.casefold()
    roles = (role for role, words in _FOLDER_WORDS.items() if any(w in folder for w in words))
    return next(roles, "eem")
