"""Finding the large encoder's weights, and keeping the network that is made from them."""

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
    """The identity of a pretrained encoder: where it is published, and a checksum."""

    name: str
    revision: str
    sha256: str
    """The digest of the small one's file, or of the large one's float32 weights by name."""
    layers: tuple[int, ...]
    """The large one's layers whose outputs are used. Later ones are never run."""


WHISPER = Pretrained(
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    "27a03bc4fcd373e9b7460cfaa752df62ec96d942c13b728eecc058a296a22971",
    (8, 10),
)
_STEM = f"{WHISPER.sha256[:16]}-{_NETWORK_VERSION}"


def prepared(folder: Path | None) -> Session:
    """Return the large encoder, ready to run. It is built on first use, and then cached on disk.

    It comes from `folder`, or from that of KANOSA_WEIGHTS, or else from Hugging Face.
    """
    with _PREPARING:
        return _session(_given(folder))


def save_network(destination: Path, folder: Path | None) -> Path:
    """Write the large encoder into a folder that can serve as the weights, and return its file."""
    network = _network(_given(folder))
    return _written(network.read_bytes() if isinstance(network, Path) else network, destination)


def _given(folder: Path | None) -> Path | None:
    named = folder or os.environ.get("KANOSA_WEIGHTS")
    return Path(named).expanduser() if named else None


@cache
def _session(folder: Path | None) -> Session:
    from kanosa.features.encoder.runtime import session_for

    return session_for(_network(folder))


def _network(folder: Path | None) -> Path | bytes:
    """Return the user's file of the network, or the cached one, or else the bytes of a new one."""
    if folder and (carried := [folder] if folder.suffix == ".onnx" else _networks_in(folder)):
        if whole := next(filter(_is_whole, carried), None):
            return whole
        require(
            (folder / _FILE).is_file(),
            f"{carried[0]}: is missing, damaged or renamed; make it again with kanosa weights",
        )

    from huggingface_hub.constants import HF_ASSETS_CACHE

    weights = read_weights(folder, WHISPER) if folder else None
    for path in _networks_in(kept := Path(HF_ASSETS_CACHE, "kanosa")):
        if _is_whole(path):
            return path
        with suppress(OSError):
            path.unlink()

    from kanosa.features.encoder.network import build_network

    weights = weights or _downloaded_weights(WHISPER)
    _log.warning("Preparing the encoder for this computer. It happens once, in a few seconds.")
    network = build_network(weights, WHISPER.layers)
    with suppress(KanosaError):  # Without a cache, every start is slow, but it works.
        _written(network, kept)
    return network


def _networks_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_STEM}-*.onnx"))


def _written(network: bytes, folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KanosaError(f"{folder}: cannot be made a folder: {error.strerror}") from error
    write_atomically(path := folder / f"{_STEM}-{zlib.crc32(network):08x}.onnx", network)
    return path


def _is_whole(path: Path) -> bool:
    """A file's name ends in its checksum. With a few bytes wrong, it would load and mishear."""
    total = 0
    with suppress(OSError), path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
        return path.stem == f"{_STEM}-{total:08x}"
    return False


def read_weights(path: Path, pretrained: Pretrained) -> dict[str, Floats]:
    """Return the encoder's weights from a safetensors file or its folder, if the digest fits."""
    path = path / _FILE if path.is_dir() else path
    wanted = f"the {_FILE} of {pretrained.name} (revision {pretrained.revision[:8]})"
    require(
        path.is_file(),
        f"{path}: does not exist; the folder should hold {wanted}, or what kanosa weights writes",
    )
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
        weights, folder = (
            f"the large encoder's weights ({pretrained.name}, 1 GB)",
            constants.HF_HUB_CACHE,
        )
        if fault := _why_unusable(Path(folder)):
            raise KanosaError(
                f"{folder}: cannot hold {weights}: {fault}. Set HF_HOME to a folder that can"
            ) from error
        raise KanosaError(
            f"{weights} are not on this computer, and could not be downloaded "
            f"({type(error).__name__}). Go online once, or give --weights a folder that kanosa "
            "weights has filled on another computer. --encoder small and --method gmm need none"
        ) from error


def _why_unusable(folder: Path) -> str | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return "its disk is full" if shutil.disk_usage(folder).free < _DOWNLOAD_BYTES else None
    except OSError as error:
        return error.strerror
