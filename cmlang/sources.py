"""Where a file's text comes from, and how a file is replaced."""

import codecs
import glob
import os
import re
import stat
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import charset_normalizer

from cmlang import limits
from cmlang.diagnostics import Place, Source, error
from cmlang.text import did_you_mean

# A wheel holds grammar/ and stdlib/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
RESOURCES = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent

# A one-byte code page fits any file, so it can only be guessed. A model is kept in git, where a wrong
# guess would last, so it must be Unicode. Other programs' files come as those programs save them.
UNICODE = ("utf_8", "utf_16")
ANY_ENCODING = (*UNICODE, "cp1252", "cp1251")


class Files:
    """Users' files as they are on disk now. A revision in git offers the same as they were then."""

    def read(self, path: Path, wanted_at: Place | None) -> bytes:
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise error(f"{path} is not a file", wanted_at, "name one file, not a folder or a device")
            check_size(path, status.st_size, wanted_at)
            return path.read_bytes()
        except FileNotFoundError:
            hint = missing_hint(path, (other.name for other in path.parent.glob("*")))
            raise error(f"there is no file {path}", wanted_at, hint) from None
        except (OSError, ValueError) as fault:
            hint = "check its name and permissions"
            raise error(f"cannot read {path}: {reason_of(fault)}", wanted_at, hint) from None

    def matching(self, folder: Path, pattern: str) -> set[str]:
        found = glob.glob(pattern, root_dir=folder, recursive=True)
        return {Path(file).as_posix() for file in found if (folder / file).is_file()}

    def identity(self, path: Path) -> str:
        return os.path.realpath(path)


DISK = Files()
_files = ContextVar("files", default=DISK)


@contextmanager
def reading_from(files: Files) -> Iterator[None]:
    token = _files.set(files)
    try:
        yield
    finally:
        _files.reset(token)


def reason_of(fault: OSError | ValueError) -> str:
    """Without the error's number and path. A path with a null character in it raises a ValueError."""
    return (isinstance(fault, OSError) and fault.strerror) or str(fault)


def check_size(path: Path, size: int, wanted_at: Place | None) -> None:
    if size > limits.FILE_BYTES:
        message = f"{path} is larger than the limit of {limits.FILE_BYTES // 10**6} MB"
        raise error(message, wanted_at, "split it, or leave out what the model does not need")


def missing_hint(path: Path, neighbours: Iterable[str]) -> str:
    return did_you_mean(path.name, neighbours) or "check its name and folder"


def read_bytes(path: Path, wanted_at: Place | None = None) -> bytes:
    return _files.get().read(path, wanted_at)


def files_matching(folder: Path, pattern: str) -> list[str]:
    """The files that a glob pattern names, as paths from `folder`."""
    return [] if "\0" in pattern else sorted(_files.get().matching(folder, pattern))


def read_text(path: Path, wanted_at: Place | None = None, encodings: tuple[str, ...] = UNICODE) -> str:
    return decoded(read_bytes(path, wanted_at), path, wanted_at, encodings)


def decoded(content: bytes, path: Path, wanted_at: Place | None, encodings: tuple[str, ...]) -> str:
    # Models and tables are full of signs and digits, which the default threshold takes for a wrong encoding.
    fits = charset_normalizer.from_bytes(content, cp_isolation=list(encodings), threshold=1)
    text = min(fits, key=lambda fit: (fit.encoding not in UNICODE, fit), default=None)
    if text is None or "\0" in str(text):
        hint = "save it as plain text, and choose the encoding UTF-8 in the Save As window"
        raise error(f"{path} is not text in UTF-8", wanted_at, hint)
    return str(text)


def with_ascii_signs(content: bytes) -> bytes:
    """For counting signs and tags without decoding. Of the encodings, only UTF-16 gives them other bytes."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16", "replace").encode() if is_wide else content


def read_source(path: Path, wanted_at: Place | None = None) -> Source:
    return Source(str(path), read_text(path, wanted_at))


def identity_of(path: Path) -> str:
    return str(path) if "\0" in str(path) else _files.get().identity(path)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as fault:
        raise error(f"cannot make the folder {folder}: {reason_of(fault)}", None, "name another") from None


def write_file(path: Path, content: bytes, force: bool) -> None:
    """Under another name first, so that a full disk or Ctrl-C leaves the old file whole."""
    if os.path.lexists(path) and not force:
        raise error(f"{path} exists already", None, "choose another name, or add --force to replace it")
    target = Path(identity_of(path))
    draft = target.parent / f".cm-{os.urandom(6).hex()}.tmp"
    if os.path.exists(target) and not os.path.isfile(target):
        raise error(f"cannot write {path}: it is a folder or a device", None, "name a file")
    try:
        try:
            with open(draft, "xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, ValueError) as fault:
        locked = "; is it read-only, or open in another program?" * isinstance(fault, PermissionError)
        raise error(f"cannot write {path}: {reason_of(fault)}{locked}", None, None) from None


def rewrite_source(source: Source, text: str) -> None:
    """Replaces a model's text, with the file's own encoding, byte order mark and line ends."""
    path = Path(source.name)
    raw = read_bytes(path)
    if not os.access(path, os.W_OK):
        raise error(f"{path} is read-only", None, "allow changes to it, or work on a copy")
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        old = raw.decode(encoding, "replace")
        if Source(source.name, old).text == source.text:
            bare = old.lstrip("\ufeff")
            text = old.removesuffix(bare) + with_line_ends_of(bare, text)
            return write_file(path, text.encode(encoding), force=True)
    raise error(f"{path} has changed since it was read", None, "run the command again")


def with_line_ends_of(old: str, text: str) -> str:
    """A file may mix them. A line that it had keeps its own end, and a new one gets the commonest."""
    parts = re.split(r"(\r\n|\r|\n)", old)
    usual = Counter(parts[1::2] or ["\n"]).most_common(1)[0][0]
    ends: dict[str, deque[str]] = defaultdict(deque)
    for line, end in zip(parts[:-1:2], parts[1::2], strict=True):
        ends[line].append(end)
    *lines, last = text.split("\n")
    return "".join(line + (ends[line].popleft() if ends.get(line) else usual) for line in lines) + last
