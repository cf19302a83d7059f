"""The data folder, which only its owner may read."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def data_folder(*parts: str) -> Path:
    home = Path(os.environ.get("TREADLE_HOME") or "~/.local/share/treadle").expanduser().absolute()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = home.joinpath(*parts)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def private_file(name: str, content: str = "") -> Path:
    """Created whole, with mode 0600, by whichever process gets there first."""
    path = data_folder() / name
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(content)
            draft.flush()
            os.link(draft.name, path)
    return path


def secret_key() -> str:
    return private_file("secret_key", secrets.token_urlsafe(50)).read_text()
