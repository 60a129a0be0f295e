"""Install the runtime, and download and prepare a model. Each step can be interrupted and run again."""

import shutil
from collections.abc import Callable
from pathlib import Path

import psutil

from labkit._support.extras import install_extra
from labkit._support.files import alone_in, write_whole
from labkit.local.catalog import (
    Offer,
    checksum,
    checksum_path,
    file_for,
    is_damaged,
    models_folder,
    offer_named,
)
from labkit.settings import SettingError

Say = Callable[[str], object]
ELSEWHERE = (
    "You can also run a model with Ollama, and set LABKIT_LOCAL_URL=http://127.0.0.1:11434/v1."
)
RUNTIME = f"The runtime, llama.cpp, is built for Linux, Windows x64 and Apple silicon. {ELSEWHERE}"


def install(name: str, say: Say) -> Path:
    file, offer = file_for(name), offer_named(name)
    with alone_in(models_folder()):
        install_extra("local", say, RUNTIME)
        if file.exists() and is_damaged(file):
            say(f"{file} is damaged, so it will be fetched again.")
            file.unlink()
        if not file.exists():
            _prepare(offer, file, say) if offer else _fetch(name, file, say)
            write_whole(checksum_path(file), checksum(file))
    return file


def _prepare(offer: Offer, file: Path, say: Say) -> None:
    from huggingface_hub import snapshot_download

    from labkit.local.convert import convert

    say(
        f"{offer.repository}, under the licence {offer.licence}: {offer.download_gb} GB to download, "
        f"of which {offer.file_gb} GB stay. It needs about {offer.memory_gb} GB of memory."
    )
    if psutil.virtual_memory().total < offer.memory_gb * 1.5e9:
        raise SettingError("this machine has too little memory for it. Try: labkit model small")
    downloads = models_folder() / "downloads" / offer.name
    fetched = sum(one.stat().st_size for one in downloads.rglob("*") if one.is_file())
    if (need := offer.download_gb + 2 * offer.file_gb - fetched / 1e9) > shutil.disk_usage(
        models_folder()
    ).free / 1e9:
        raise SettingError(
            f"it needs {need:.1f} GB free in {models_folder()}. Make room, or set LABKIT_MODEL_FOLDER."
        )
    wanted = ["config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors"]
    _download(
        lambda: snapshot_download(offer.repository, local_dir=downloads, allow_patterns=wanted)
    )
    partial = file.with_suffix(".partial")
    try:
        convert(downloads, offer, partial)
    except OSError:  # Such as a full disk. The download is still good.
        raise
    except Exception as error:
        shutil.rmtree(downloads)
        raise SettingError(f"the download is damaged ({error}). Run this again.") from None
    partial.replace(file)
    shutil.rmtree(downloads)


def _fetch(name: str, file: Path, say: Say) -> None:
    from huggingface_hub import hf_hub_download

    owner, repository, inside = name.split("/", 2)
    say(f"Fetching {inside}. Its licence is at https://huggingface.co/{owner}/{repository}.")
    folder = models_folder() / "hub" / owner / repository
    _download(lambda: hf_hub_download(f"{owner}/{repository}", inside, local_dir=folder))


def _download(fetch: Callable[[], object]) -> None:
    try:
        fetch()
    except Exception as error:  # The hub, its HTTP library and its storage each have their own.
        raise SettingError(
            f"the download failed: {error}\nCheck the name and your connection, and run this again. "
            "What has come so far is kept."
        ) from None
