"""Bundles that are shared as Hugging Face repositories."""

import os
from pathlib import Path

from piicrf.bundle.folder import HASHED_FILES, MANIFEST
from piicrf.errors import PiicrfError, is_full_disk

_PREFIX = "hf:"


def is_on_hub(bundle: str | os.PathLike[str]) -> bool:
    """A folder that really has such a name is still a folder."""
    return os.fspath(bundle).startswith(_PREFIX) and not Path(bundle).is_dir()


def bundle_folder(bundle: str | os.PathLike[str]) -> Path:
    """The folder itself, or for `hf:org/name[@revision]` the repository's copy in the Hugging Face cache."""
    if not is_on_hub(bundle):
        return Path(bundle)
    from huggingface_hub import snapshot_download

    name = os.fspath(bundle)
    repository, at, revision = name.removeprefix(_PREFIX).partition("@")
    if at and not revision:  # such as an unset shell variable, which must not quietly mean the newest model
        raise PiicrfError(f"{name} has no revision after the @; name a branch, a tag or a commit, or leave out the @")
    try:
        folder = Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=[MANIFEST, *HASHED_FILES])
        )
    except Exception as error:  # the client lets the errors of its transports through, and they share no base
        if is_full_disk(error):
            raise
        raise PiicrfError(f"cannot download {name}: {_explain(error)}") from error
    if not (folder / MANIFEST).is_file():
        raise PiicrfError(
            f"{name} is not a bundle: it has no {MANIFEST}; upload what `piicrf quantize` wrote to the repository's top"
        )
    return folder


def _explain(error: Exception) -> str:
    from huggingface_hub import constants, errors

    if isinstance(error, errors.HFValidationError):
        return "that is not a repository's name; write hf:org/name or hf:org/name@revision"
    if isinstance(error, errors.RevisionNotFoundError):
        return "the repository has no such revision; name one of its branches, tags or commits"
    if isinstance(error, errors.RepositoryNotFoundError):
        return (
            "the repository does not exist, or you may not read it; check the name, and set HF_TOKEN if it is private"
        )
    if constants.HF_HUB_OFFLINE:
        return "it is not in the cache, and HF_HUB_OFFLINE is set; unset that for one run"
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"{cause}; check the connection, HF_ENDPOINT and HF_TOKEN, and that the cache in HF_HOME can be written"
