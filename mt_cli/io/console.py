"""Notes, warnings and progress bars. All go to standard error, which leaves standard output to results."""

import re
import shlex
import sys
import time
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

FIRST_PAUSE, LONGEST_PAUSE = 10, 300  # seconds between lines of progress

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def escape_controls(text: str) -> str:
    """Spell out the control characters that a terminal would obey. They are spelled as in JSON, which stays valid."""
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def shell_quoted(path: object) -> str:
    """For a command that the user is told to type. Windows's cmd knows only double quotation marks."""
    if sys.platform == "win32":
        return str(path) if re.fullmatch(r"[\w.:/\\-]+", str(path)) else f'"{path}"'
    return shlex.quote(str(path))


def note(message: str) -> None:
    message = escape_controls(message)  # it may quote a user's text
    if bars := sys.modules.get("tqdm"):  # a bar may be on screen only if tqdm has been loaded
        bars.tqdm.write(message, file=sys.stderr)
    else:
        print(message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"warning: {message}")


def progress_bar(**options: Any) -> tqdm[NoReturn]:
    """A tqdm bar on a terminal. A log or a notebook gets an occasional line instead."""
    from tqdm import tqdm

    if sys.stderr.isatty():
        return tqdm(**{"leave": False, "dynamic_ncols": True, **options})
    counted = "{percentage:.0f}% done, {n_fmt} of {total_fmt}{unit}" if options.get("total") else "{n_fmt}{unit} done"
    plain = {"bar_format": options.get("bar_format", counted).replace("|{bar}|", " done,")}
    plain["disable"] = bool(options.get("disable"))  # to tqdm, None would mean "unless on a terminal"
    return tqdm(**{"leave": False, "file": _OccasionalLines(), "miniters": 0, **options, **plain})


class _OccasionalLines:
    """Takes a bar's redrawings, and prints few of them. The pauses grow, so that a long run has a short log."""

    def __init__(self) -> None:
        self._began = time.perf_counter()
        self._next = float(FIRST_PAUSE)

    def write(self, text: str) -> None:
        if text.strip() and (seconds := time.perf_counter() - self._began) >= self._next:
            self._next = seconds + min(max(FIRST_PAUSE, seconds / 5), LONGEST_PAUSE)
            print(escape_controls(text.strip()), file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()
