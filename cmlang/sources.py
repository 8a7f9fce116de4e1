"""Where a file's text comes from."""

import stat
from pathlib import Path

import charset_normalizer

from cmlang import limits
from cmlang.diagnostics import Place, Source, error
from cmlang.text import did_you_mean

# A wheel holds grammar/ and stdlib/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).parent
RESOURCES = _PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent

# UTF-16 is taken only with its byte order mark, so no file fits both. A one-byte code page fits any
# file: on a short model, café comes out as cafй, and valid UTF-8 can lose to it.
_ENCODINGS = ["utf_8", "utf_16"]


def read_bytes(path: Path, wanted_at: Place | None = None) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise error(f"{path} is not a file", wanted_at, "name one file, not a folder or a device")
        if status.st_size > limits.FILE_BYTES:
            message = f"{path} is larger than the limit of {limits.FILE_BYTES // 10**6} MB"
            raise error(message, wanted_at, "split it, or leave out what the model does not need")
        return path.read_bytes()
    except FileNotFoundError:
        hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*")))
        raise error(f"there is no file {path}", wanted_at, hint or "check its name and folder") from None
    except (OSError, ValueError) as fault:
        reason = fault.strerror if isinstance(fault, OSError) else fault
        raise error(f"cannot read {path}: {reason}", wanted_at, "check its name and permissions") from None


def read_text(path: Path, wanted_at: Place | None = None) -> str:
    # Models and tables are full of signs and digits, which the default threshold takes for a wrong encoding.
    text = charset_normalizer.from_bytes(
        read_bytes(path, wanted_at), cp_isolation=_ENCODINGS, threshold=1
    ).best()
    if text is None or "\0" in str(text):
        hint = "save it as plain text, and choose the encoding UTF-8 in the Save As window"
        raise error(f"{path} is not text in UTF-8", wanted_at, hint)
    return str(text)


def read_source(path: Path, wanted_at: Place | None = None) -> Source:
    return Source(str(path), read_text(path, wanted_at))
