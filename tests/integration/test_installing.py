"""Upgrades, folders that cannot be written to, damaged downloads, and Windows' ways."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy

import kanosa
from kanosa.cli import options
from kanosa.features.encoder import weights
from kanosa.htk import launchers

PROBE = "from kanosa.outer import doubled; print(doubled(), doubled.stats.cache_hits.total())"


def python(program, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


@pytest.fixture
def package(tmp_path):
    """Kanosa's means of compiling, and a kernel that inlines another file's function."""
    (folder := tmp_path / "kanosa").mkdir()
    for name in ("jit.py", "kernel_cache.py"):
        shutil.copy(Path(kanosa.__file__).with_name(name), folder)
    (folder / "__init__.py").touch()
    (folder / "inner.py").write_text(
        "from kanosa.jit import inlined\n@inlined\ndef number():\n    return 1\n"
    )
    (folder / "outer.py").write_text(
        "from kanosa.jit import kernel\nfrom kanosa.inner import number\n"
        "@kernel\ndef doubled():\n    return 2 * number()\n"
    )
    return folder


def test_an_upgrade_leaves_no_old_code_in_a_kernel(package):
    variables = {"PYTHONPATH": package.parent, "NUMBA_CACHE_DIR": ""}
    assert [python(PROBE, **variables) for _ in range(2)] == ["2 0\n", "2 1\n"]
    (package / "inner.py").write_text((package / "inner.py").read_text().replace("1", "21"))
    assert python(PROBE, **variables) == "42 0\n"
    assert len(list((package / "__pycache__/kernels").iterdir())) == 1


def test_kernels_run_with_no_home_and_even_with_no_folder_at_all(package, tmp_path):
    # A file in a folder's place stops root too.
    (blocked := package / "__pycache__").touch()
    (temporary := tmp_path / "tmp").mkdir()
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), blocked)
    variables |= {"PYTHONPATH": package.parent, "TMPDIR": temporary}
    assert [python(PROBE, **variables) for _ in range(2)] == ["2 0\n", "2 1\n"]
    (private,) = temporary.iterdir()
    private.chmod(0o777)  # Now anyone could have put code there.
    assert python(PROBE, **variables) == "2 0\n"


TRAIN = "import sys; from kanosa.cli import main; sys.argv[1:1] = ['train', '-o']; main()"


def test_a_runtime_that_cannot_load_is_explained(word_folders, tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('DLL load failed')")
    said = python(TRAIN, tmp_path / "m.kanosa", word_folders, PYTHONPATH=tmp_path)
    assert said.startswith("Error: the encoder needs ONNX Runtime")
    assert "DLL load failed" in said


def test_an_unusable_hugging_face_folder_is_named(word_folders, tmp_path):
    (home := tmp_path / "file").touch()
    variables = {"HF_HOME": home, "HF_HUB_CACHE": home / "hub", "HF_HUB_OFFLINE": 1}
    said = python(TRAIN, tmp_path / "m.kanosa", word_folders, **variables)
    assert said.startswith(f"Error: {home / 'hub'}: cannot hold")
    assert "Go online" not in said


def test_a_damaged_download_and_a_damaged_network_are_made_again(tmp_path, monkeypatch):
    arrays, file, downloads = np.ones(3, np.float32), tmp_path / "model.safetensors", []
    pretrained = weights.WHISPER._replace(sha256=weights.hashlib.sha256(arrays).hexdigest())

    def download(*_, force_download, **__):
        downloads.append(force_download)
        if force_download:
            safetensors.numpy.save_file({"model.encoder.a": arrays}, file)
        return file

    def content(network):
        return network if isinstance(network, bytes) else network.read_bytes()

    file.write_bytes(b"half a download")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    monkeypatch.setattr("kanosa.features.encoder.network.build_network", lambda *_: b"network")
    monkeypatch.setattr("kanosa.features.encoder.runtime.session_for", content)
    monkeypatch.setattr(weights, "WHISPER", pretrained)
    load = weights._session.__wrapped__
    assert (load(None), load(None)) == (b"network", b"network")
    assert downloads == [False, True]
    (kept,) = (tmp_path / "kanosa").iterdir()
    kept.write_bytes(b"netw0rk")
    assert load(None) == kept.read_bytes() == b"network"


def test_on_windows_only_the_names_of_recordings_are_patterns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.wav", "b.wav"):
        Path(name).touch()
    program = (
        "import os, sys; from kanosa.cli import main, cli; import kanosa.htk.running as r\n"
        "r.run_tool = lambda *call: print(call)\n"
        "sys.argv = ['C:/bin/HVite.exe', '-l', '*', '?.wav']; os.name = 'nt'\n"
        "import kanosa.cli, pathlib; kanosa.cli.Path = pathlib.PurePosixPath; main()"
    )
    assert python(program) == "('HVite', ['-l', '*', '?.wav'])\n"
    monkeypatch.setattr(options, "sys", SimpleNamespace(platform="win32"))
    found = options.with_wildcards(None, None, [Path("*.wav"), Path("*.mp3")])
    assert list(map(str, found)) == ["a.wav", "b.wav", "*.mp3"]


def test_windows_launchers_are_real_programs(tmp_path, monkeypatch):
    content = b"MZ...from kanosa.cli import main"
    program = SimpleNamespace(name="kanosa.exe", read_binary=lambda: content)
    monkeypatch.setattr(launchers, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(metadata, "files", lambda _: [program])
    for _ in range(2):
        launchers.link(tmp_path)
    assert (tmp_path / "HCopy.exe").read_bytes() == content
    (tmp_path / "HVite.exe").write_bytes(b"MZ, from Cambridge")
    with pytest.raises(kanosa.KanosaError, match=r"HVite\.exe: exists, and is not Kanosa's"):
        launchers.link(tmp_path)
