"""Finding the pretrained weights, and keeping the network that is made from them."""

import hashlib
import logging
import os
import shutil
import tempfile
import threading
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import safetensors

from kanosa.arrays import Floats
from kanosa.errors import KanosaError, require
from kanosa.files import write_atomically

if TYPE_CHECKING:
    from kanosa.features.encoder.runtime import Session

_FILE, _PREFIX = "model.safetensors", "model.encoder."
_NETWORK_VERSION = 1  # Raise it with any change to how the network is built.
_DOWNLOAD_BYTES = 1_000_000_000
_PREPARING = threading.Lock()
_log = logging.getLogger(__name__)


class Pretrained(NamedTuple):
    """The identity of a pretrained encoder: its repository on Hugging Face, and a checksum."""

    name: str
    revision: str
    sha256: str
    """The digest of the encoder's weights as float32, in the order of their names."""
    layers: tuple[int, ...]
    """The layers whose outputs are used. Later ones are never run."""


WHISPER = Pretrained(
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    "27a03bc4fcd373e9b7460cfaa752df62ec96d942c13b728eecc058a296a22971",
    (8, 10),
)


def prepared(pretrained: Pretrained, folder: Path | None) -> Session:
    """Return the encoder, ready to run. It is built on first use, and then cached on disk.

    The weights come from `folder`, or from that of KANOSA_WEIGHTS, or else from Hugging Face.
    """
    # A model file must not be able to choose what is downloaded.
    require(pretrained == WHISPER, f"the model needs {pretrained.name}; upgrade Kanosa")
    with _PREPARING:
        return _session(pretrained, folder or os.environ.get("KANOSA_WEIGHTS") or None)


@cache
def _session(pretrained: Pretrained, folder: Path | str | None) -> Session:
    from huggingface_hub.constants import HF_ASSETS_CACHE

    from kanosa.features.encoder.runtime import session_for

    weights = read_weights(Path(folder).expanduser(), pretrained) if folder else None
    kept, stem = Path(HF_ASSETS_CACHE, "kanosa"), f"{pretrained.sha256[:16]}-{_NETWORK_VERSION}"
    # A file's name ends in its checksum. With a few bytes wrong, it would load and mishear.
    for path in kept.glob(f"{stem}-*.onnx"):
        with suppress(OSError):
            if path.stem == f"{stem}-{_checksum(path)}":
                return session_for(path)
            path.unlink()

    from kanosa.features.encoder.network import build_network

    weights = weights or _downloaded_weights(pretrained)
    _log.warning("Preparing the encoder for this computer. It happens once, in a few seconds.")
    network = build_network(weights, pretrained.layers)
    with suppress(OSError, KanosaError):  # Without a cache, every start is slow, but it works.
        kept.mkdir(parents=True, exist_ok=True)
        write_atomically(kept / f"{stem}-{zlib.crc32(network):08x}.onnx", network)
    return session_for(network)


def _checksum(path: Path) -> str:
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return f"{total:08x}"


def read_weights(path: Path, pretrained: Pretrained) -> dict[str, Floats]:
    """Return the encoder's weights from a safetensors file or its folder, if the digest fits."""
    path = path / _FILE if path.is_dir() else path
    wanted = f"the {_FILE} of {pretrained.name} (revision {pretrained.revision[:8]})"
    require(path.is_file(), f"{path}: does not exist; it should be {wanted}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = sorted(name for name in file.keys() if name.startswith(_PREFIX))  # noqa: SIM118
            weights = {
                name.removeprefix(_PREFIX): file.get_tensor(name).astype(np.float32, copy=False)
                for name in names
            }
    except (safetensors.SafetensorError, OSError, TypeError) as error:
        raise KanosaError(f"{path}: cannot be read ({error}); replace it with {wanted}") from error
    digest = hashlib.sha256()
    for array in weights.values():
        digest.update(array.data)
    require(
        digest.hexdigest() == pretrained.sha256,
        f"{path}: holds other weights than the model needs; replace it with {wanted}",
    )
    return weights


def _downloaded_weights(pretrained: Pretrained) -> dict[str, Floats]:
    """Return the weights from Hugging Face's cache. A damaged copy is downloaded again."""
    path = _download(pretrained, afresh=False)
    with suppress(KanosaError):
        return read_weights(path, pretrained)
    _log.warning("The downloaded weights are damaged, so they are fetched again.")
    return read_weights(_download(pretrained, afresh=True), pretrained)


def _download(pretrained: Pretrained, afresh: bool) -> Path:
    from huggingface_hub import constants, hf_hub_download

    try:
        return Path(
            hf_hub_download(
                pretrained.name, _FILE, revision=pretrained.revision, force_download=afresh
            )
        )
    except Exception as error:  # Those of its several transports have no common class.
        weights, folder = f"the encoder's weights ({pretrained.name}, 1 GB)", constants.HF_HUB_CACHE
        if fault := _why_unusable(Path(folder)):
            raise KanosaError(
                f"{folder}: cannot hold {weights}: {fault}. Set HF_HOME to a folder that can"
            ) from error
        raise KanosaError(
            f"{weights} are not on this computer, and could not be downloaded "
            f"({type(error).__name__}). Go online once, or give --weights a folder with its "
            f"{_FILE}, or train with --method gmm, which needs none"
        ) from error


def _why_unusable(folder: Path) -> str | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return "its disk is full" if shutil.disk_usage(folder).free < _DOWNLOAD_BYTES else None
    except OSError as error:
        return error.strerror
