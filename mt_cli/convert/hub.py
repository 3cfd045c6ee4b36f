"""Fetching a Marian model from the Hugging Face hub."""

from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError

from mt_cli.convert.marian_folder import CONFIG, OTHER_FILES, WEIGHT_FILES, MarianFolder, unusable
from mt_cli.errors import UserError


def download(name: str) -> MarianFolder:
    """The config comes first, so a model of another kind is refused before its weights are fetched."""
    if not (config := _fetch(name, CONFIG)):
        raise unusable(name, f"it has no {CONFIG}")
    marian = MarianFolder(config.parent, name)
    revision = config.parent.name  # the commit, so that all files are of one version
    for file in OTHER_FILES:
        _fetch(name, file, revision)
    any(_fetch(name, file, revision) for file in WEIGHT_FILES)
    return marian


def _fetch(name: str, file: str, revision: str | None = None) -> Path | None:
    """None if the model has no such file."""
    try:
        if not revision and not huggingface_hub.try_to_load_from_cache(name, file):
            # With no network this fails at once; a download would try again for half a minute.
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file))
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client's failures, and those of the libraries under it, share no narrower base
        raise _explained(name, error) from None


def _explained(name: str, error: Exception) -> UserError:
    cause = error.__cause__ or error if isinstance(error, LocalEntryNotFoundError) else error
    mend = "or give the folder of a copy"
    if not isinstance(cause, HfHubHTTPError):
        said = str(cause).partition("\n")[0].partition(". ")[0] or type(cause).__name__
        return UserError(f"Cannot download {name} from Hugging Face ({said}). Check the network, {mend}.")
    if (status := cause.response.status_code) in (401, 404):
        return UserError(f"No folder {name} here, and no public model of that name on Hugging Face. Check the name.")
    return UserError(f"Hugging Face refused {name} (HTTP {status}). Check your access, try later, {mend}.")
