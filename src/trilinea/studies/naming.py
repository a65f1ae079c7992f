"""Pair files by their names, when no log does."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from trilinea import parallel
from trilinea.errors import ReadError
from trilinea.settings import listing, recipe_line
from trilinea.studies.folder import Entry, Findings, Folder, Source, role_of_folder

# What an Aqualog appends to a sample's name. "processed" is a sample only if there is no raw one.
_AQUALOG = {
    "eem": r" - (?i:Waterfall Plot Sample)|SEM",
    "blank": r" - (?i:Waterfall Plot Blank)|BEM",
    "absorbance": r" - (?i:Abs Spectra Graphs?)|ABS",
    "processed": r" - (?i:Sample - Blank Waterfall Plot)|PEM",
    "derived": r" - (?i:Processed .*|Sample - Blank Contour Plot|.*Raman Area.*|Contour Plot.*|Transmittance.*)|PCT",
}
_RUN_NUMBER = re.compile(r" \(\d\d+\)$")
_REPLICATE_MARK = re.compile(r"( \(\d\d+\)|[ _.-]rep(licate)?[ _.-]?\d+)$", re.IGNORECASE)
_ALONE = r"(?<![^\W\d_])(?:{})(?![^\W\d_])"  # not inside a longer word
_BLANK = re.compile(_ALONE.format("blank|blk") + r"|^(mq|milli-?q|nano|di)[\W\d_]*$", re.IGNORECASE)
_RAMAN = re.compile("raman", re.IGNORECASE)
_CORRECTIONS = {
    "emission_correction": re.compile(r"^(em(ission)?|m)[\W_]*corr", re.IGNORECASE),
    "excitation_correction": re.compile(r"^(ex(citation)?|x)[\W_]*corr", re.IGNORECASE),
}
_ROLE_WORDS = re.compile(
    _ALONE.format("blank|blk|abs|absorbance|uv|uvvis|cdom|eem|fdom|raman"), re.IGNORECASE
)


class _Item(NamedTuple):
    source: Source
    role: str
    name: str

    @property
    def key(self) -> str:
        """What a sample and its companions have in common."""
        return " ".join(re.findall(r"[^\W_]+", _ROLE_WORDS.sub("", self.name))).casefold()


def pair_by_name(
    folder: Folder, files: Sequence[PurePosixPath], found: Findings, roles: Sequence[str]
) -> list[Entry]:
    """An entry for each sample among `files`, with the companions in `roles` that its name points to."""
    named = {path: item for path in files if (item := _aqualog_item(path))}
    if any(item.role in ("eem", "processed") for item in named.values()):
        entries = _pair_aqualog(list(named.values()))
        others = [path for path in files if path not in named]
        strays = [i.source for i in _classify(folder, others, Findings()) if i.role == "eem"]
        if strays:
            found.attention.append(
                f"Passed over, as they lack the Aqualog naming of the rest: {listing(strays)}."
            )
    else:
        entries = _pair_plain(list(_classify(folder, files, found)), found, roles)
    _name_uniquely(entries)
    return entries


def _aqualog_item(path: PurePosixPath) -> _Item | None:
    for role, ending in _AQUALOG.items():
        if match := re.fullmatch(f"(.+?)(?:{ending})", path.stem):
            return _Item(Source(path), role, match[1])
    return None


def _pair_aqualog(items: Sequence[_Item]) -> list[Entry]:
    measurements: dict[tuple[PurePosixPath, str], dict[str, Source]] = defaultdict(dict)
    anywhere: dict[tuple[str, str], list[Source]] = defaultdict(list)
    names = {}
    for source, role, name in items:
        key = (source.path.parent, name.casefold())
        measurements[key][role], names[key] = source, name
        anywhere[name.casefold(), role].append(source)
    entries = []
    for key, sources in measurements.items():
        if eem := sources.get("eem") or (not anywhere[key[1], "eem"] and sources.get("processed")):
            entry = Entry(names[key], {"eem": eem})
            namesakes = len(anywhere[key[1], "eem"]) > 1
            for role in ("blank", "absorbance"):
                # Labs often sort the exports into a folder per kind.
                elsewhere = [] if namesakes else anywhere[key[1], role]
                if source := sources.get(role) or (elsewhere[0] if len(elsewhere) == 1 else None):
                    entry.sources[role] = source
            entries.append(entry)
    runs = Counter(_RUN_NUMBER.sub("", entry.name) for entry in entries)
    for entry in entries:
        if runs[short := _RUN_NUMBER.sub("", entry.name)] == 1:
            entry.name = short
    return entries


def _classify(folder: Folder, files: Sequence[PurePosixPath], found: Findings) -> Iterator[_Item]:
    """Read each file, since only its contents tell an EEM from a spectrum."""
    unreadable: list[ReadError] = []
    suffixes = set()
    for done, path in enumerate(files, 1):
        parallel.announce("Reading files", done, len(files))
        try:
            contents = folder.read(path, "absorbance")
            if "wavelength" not in contents.dims:
                contents = folder.read(path, "eem")
        except ReadError:
            try:
                contents = folder.read(path, "eem")  # with the hints
            except ReadError as error:
                unreadable.append(error)
                continue
        suffixes.add(path.suffix.lower())
        labels = contents["sample"].values.tolist() if "sample" in contents.dims else [None]
        for label in labels:
            name = label or (path.name if (folder.root / path).is_dir() else path.stem)
            if "wavelength" not in contents.dims:
                blank = _BLANK.search(name) or role_of_folder(path) == "blank"
                role = "blank" if blank else "eem"
            elif _RAMAN.search(name) or role_of_folder(path) == "raman":
                role = "raman"
            else:
                role = next((r for r, p in _CORRECTIONS.items() if p.search(name)), "absorbance")
            yield _Item(Source(path, label), role, name)

    # A file like the data files may be a damaged sample; any other is someone's notes.
    damaged = [
        e for e in unreadable if not suffixes or PurePosixPath(e.path).suffix.lower() in suffixes
    ]
    found.problems += map(str, damaged)
    if damaged and suffixes:
        line = recipe_line("data", "ignore", [str(error.path) for error in damaged])
        found.problems[-1] += f"\nTo pass over files that are not data, add {line}"
    if notes := [error.path for error in unreadable if error not in damaged]:
        found.notes.append(f"Passed over, as they hold no spectra: {listing(notes)}.")


def _pair_plain(items: Sequence[_Item], found: Findings, roles: Sequence[str]) -> list[Entry]:
    samples = [item for item in items if item.role == "eem"]
    entries = [Entry(item.name, {"eem": item.source}) for item in samples]
    sample_keys = Counter(item.key for item in samples)
    sample_folders = {item.source.path.parent for item in samples}
    for role in (role for role in roles if role != "eem"):
        by_key: dict[str, list[Source]] = defaultdict(list)
        shared: dict[PurePosixPath, list[Source]] = defaultdict(list)
        for item in items:
            if item.role == role:
                if item.key in sample_keys:
                    by_key[item.key].append(item.source)
                else:
                    shared[item.source.path.parent].append(item.source)
        # A blank beside other samples is theirs; one in a folder of its own is everybody's.
        general = [
            s
            for home, there in shared.items()
            if home not in sample_folders or not home.parts
            for s in there
        ]
        undecided = []
        for sample, entry in zip(samples, entries, strict=True):
            here = sample.source.path.parent
            own = by_key[sample.key]
            if len(own) > 1 or sample_keys[sample.key] > 1:
                own = [
                    s
                    for s in own
                    if here in s.path.parents
                    or s.path.parent.parent == here.parent != PurePosixPath()
                ] or own[: 0 if len(own) == 1 else None]
            if not own and role != "absorbance":
                own = shared.get(here) or general
            elif not own and here.parts and len(shared.get(here, [])) == 1:
                alone = sum(other.source.path.parent == here for other in samples) == 1
                own = shared[here] if alone else []
            if len(own) == 1:
                entry.sources[role] = own[0]
            elif own:
                undecided.append((entry.name, own))
        if undecided:
            found.problems.append(
                f"{listing(name for name, _ in undecided)}: the {role.replace('_', ' ')} could be any of "
                f"{listing(undecided[0][1])}. Run `trilinea init` on the folder, and say which in the "
                "sample table that it writes."
            )
        used = {entry.sources.get(role) for entry in entries}
        unused = [i.source for i in items if i.role == role and i.source not in used]
        if unused and not undecided:
            found.attention.append(
                f"Taken for {role.replace('_', ' ')} files, but paired with no sample: {listing(unused)}."
            )
    return entries


def _name_uniquely(entries: Sequence[Entry]) -> None:
    """Namesakes are told apart by their folders, then by their whole paths."""
    for longer in (
        lambda entry: str(entry.sources["eem"].path.parent / entry.name),
        lambda entry: str(entry.sources["eem"]),
    ):
        counts = Counter(entry.name.casefold() for entry in entries)
        for entry in entries:
            if counts[entry.name.casefold()] > 1:
                entry.name = longer(entry)
    for entry in entries:
        entry.measurement_of = measurement_of(entry.name)


def measurement_of(name: str) -> str:
    """A sample's name without the mark of a repeated measurement, such as "(02)" or "_rep2"."""
    return _REPLICATE_MARK.sub("", name)
