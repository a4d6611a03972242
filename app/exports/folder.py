"""Writes an export over the last one, and leaves alone whatever else is in the folder."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runplan.exports.scripts import JOBS_FOLDER, MARK, SUBMIT_SCRIPT
from runplan.files import ensure_writable, write_atomically
from runplan.models.errors import Finding, InputError

# Each file waits for the disk, and waits that overlap are served together.
_WRITERS = 32


def write_scripts(out: Path, files: Mapping[str, str], *, force: bool) -> None:
    """`submit.sh` goes last, so that it never names a script that is not there."""
    ensure_writable(out / SUBMIT_SCRIPT)
    present = {path: path.read_bytes() for path in _scripts_in(out)}
    wanted = {out / name: text.encode(errors="replace") for name, text in files.items()}
    ours = {path for path, text in present.items() if MARK.encode() in text}
    if not force and (foreign := sorted(wanted.keys() & present.keys() - ours)):
        fix = "choose another folder with --out, or replace it with --force"
        raise InputError(Finding("runplan did not write this file", fix=fix, file=str(foreign[0])))

    def write(path: Path) -> None:
        if wanted[path] != present.get(path):
            write_atomically(path, wanted[path], executable=True)

    with ThreadPoolExecutor(_WRITERS) as writers:
        list(writers.map(write, wanted.keys() - {out / SUBMIT_SCRIPT}))
    write(out / SUBMIT_SCRIPT)
    for path in ours - wanted.keys():
        path.unlink()


def _scripts_in(out: Path) -> list[Path]:
    paths = [*out.glob("*.sh"), *(out / JOBS_FOLDER).glob("*.sh")]
    return [path for path in paths if path.is_file()]
