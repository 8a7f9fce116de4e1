"""Users' files as a git revision has them. Only plumbing runs, so no hook or filter does."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from cmlang.diagnostics import Place, error
from cmlang.sources import RESOURCES, Files, check_size, missing_hint

_SYMLINK, _SUBMODULE = "120000", "160000"
_MOST_SYMLINKS = 40
# A hook that calls cm has these set for its own folder.
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
# A partial clone must not fetch what it lacks.
_READ_ONLY = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}


class GitFault(Exception):
    """Why a revision cannot be read."""


class Entry(NamedTuple):
    """`repository` is the folder of the one that holds the object, which may be a submodule."""

    mode: str
    object: str
    size: int
    repository: Path


def _git(folder: Path, *words: str, given: bytes = b"") -> bytes:
    """Empty where git's answer is "no such thing"."""
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATING} | _READ_ONLY
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=", *words]
    try:
        done = subprocess.run(command, input=given, capture_output=True, env=environment)
    except OSError:
        raise GitFault("git is not installed") from None
    if done.returncode not in (0, 1):
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise GitFault(f"{folder} is in no git repository" if "not a git repo" in said else f"git: {said}")
    return done.stdout


class Revision(Files):
    """A file that git does not keep, being ignored or outside the repository, comes from the disk.

    `borrowed` lists those that did.
    """

    def __init__(self, name: str, near: Path) -> None:
        """The repository is the one that holds the file `near`, or would."""
        if not name or name.startswith("-") or "\0" in f"{name}{near}":
            raise GitFault("no revision has such a name")
        folder = next(each for each in Path(os.path.abspath(near)).parents if os.path.isdir(each))
        top = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel").removesuffix(b"\n"))
        self.name, self.root = name, Path(os.path.realpath(top))
        self.borrowed: set[str] = set()
        self._entries: dict[Path, Entry] = {}
        self._names: dict[Path, set[str]] = defaultdict(set)
        tree = _git(self.root, "rev-parse", "--verify", "--quiet", f"{name}^{{tree}}").decode().strip()
        if not tree.isalnum():
            raise GitFault(f"the repository {self.root.name} has no such revision")
        self._list(self.root, tree)

    def _list(self, repository: Path, tree: str) -> None:
        for line in _git(repository, "ls-tree", "-r", "-z", "-l", "--full-tree", tree).split(b"\0")[:-1]:
            about, _, name = line.partition(b"\t")
            mode, _, object, size = about.decode().split()
            path = repository / os.fsdecode(name)
            self._entries[path] = Entry(mode, object, int(size) if size.isdigit() else 0, repository)
            while path != repository and path.name not in self._names[path.parent]:
                self._names[path.parent].add(path.name)
                path = path.parent

    def _real(self, path: Path) -> Path:
        """As realpath, but inside the repository it follows the revision's symbolic links."""
        left, real, followed = list(path.absolute().parts)[::-1], Path(), 0
        while left:
            real = Path(os.path.normpath(real / left.pop()))
            if not real.is_relative_to(self.root):
                real = Path(os.path.realpath(real))
            entry = self._entries.get(real)
            if entry and entry.mode == _SYMLINK and followed < _MOST_SYMLINKS:
                left += Path(os.fsdecode(self._content(real, None))).parts[::-1]
                real, followed = real.parent, followed + 1
            elif entry and entry.mode == _SUBMODULE:
                try:
                    self._list(real, self._entries.pop(real).object)
                except GitFault:
                    message = f"the submodule {real.name} is not here as {self.name} had it"
                    raise error(message, None, "run git submodule update --init") from None
        return real

    def _content(self, real: Path, wanted_at: Place | None) -> bytes:
        entry = self._entries[real]
        try:
            return _git(entry.repository, "cat-file", "blob", entry.object)
        except GitFault as fault:
            message = f"cannot read {real.name} in {self.name}: {fault}"
            raise error(message, wanted_at, "fetch that revision whole") from None

    def _is_unkept(self, real: Path) -> bool:
        if not real.is_relative_to(self.root):
            return True
        try:
            asked = b"./" + os.fsencode(real.relative_to(self.root).as_posix())
            return bool(_git(self.root, "check-ignore", "--no-index", "-z", "--stdin", given=asked))
        except GitFault:
            return False

    def has(self, path: Path) -> bool:
        return self._real(path) in self._entries

    def read(self, path: Path, wanted_at: Place | None) -> bytes:
        if "\0" in str(path) or path.parent == RESOURCES / "stdlib":
            return super().read(path, wanted_at)
        real = self._real(path)
        if real not in self._entries and self._is_unkept(real):
            self.borrowed.add(os.path.normpath(path))
            return super().read(real, wanted_at)
        if real not in self._entries or self._entries[real].mode == _SYMLINK:
            hint = missing_hint(path, self._names.get(real.parent, ()))
            raise error(f"there is no file {path} in {self.name}", wanted_at, hint)
        check_size(path, self._entries[real].size, wanted_at)
        content = self._content(real, wanted_at)
        if content.startswith(b"version https://git-lfs."):
            hint = "check that revision out in another folder, and compare the two files"
            raise error(f"{self.name} keeps {path} in Git LFS", wanted_at, hint)
        return content

    def matching(self, folder: Path, pattern: str) -> set[str]:
        kept = {file.as_posix() for file in self._walk(folder, Path(), Path(pattern).parts)}
        others = super().matching(folder, pattern) - kept
        return kept | {file for file in others if self._is_unkept(self._real(folder / file))}

    def _walk(self, folder: Path, so_far: Path, parts: tuple[str, ...]) -> Iterator[Path]:
        """As glob: a wildcard matches no leading dot, and ** is any number of folders."""
        real = self._real(folder / so_far)
        if not parts:
            yield from [so_far] * (real in self._entries)
            return
        part, rest = parts[0], parts[1:]
        names = [name for name in self._names.get(real, ()) if part[0] == "." or name[0] != "."]
        if part == "**":
            yield from self._walk(folder, so_far, rest or ("*",))
            for name in (name for name in names if real / name not in self._entries):
                yield from self._walk(folder, so_far / name, parts)
        else:
            wild = not set(part).isdisjoint("*?[")
            for name in [name for name in names if fnmatchcase(name, part)] if wild else [part]:
                yield from self._walk(folder, so_far / name, rest)

    def identity(self, path: Path) -> str:
        return str(self._real(path))
