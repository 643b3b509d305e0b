"""Pretrained models from the Hugging Face hub, or from a folder. No code of theirs is ever run."""

from importlib import import_module
from pathlib import Path
from typing import Any

from rankgan.core.errors import UserError

_FILES = ("*.json", "*.txt", "*.model", "*.safetensors")
# Keys of a configuration that can name code to fetch or import.
_CODE_KEYS = ("auto_map", "custom_pipelines", "quantization_config", "architectures")


def transformers() -> Any:
    try:
        library = import_module("transformers")
    except ImportError:
        raise UserError("a hub model needs transformers: pip install 'rankgan[hub]'") from None
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


def locate(name: str, folder: Path = Path()) -> Path:
    """The model's files: a folder of that name, else the hub's cache, else the hub.

    NAME@REVISION pins a commit or a tag.
    """
    transformers()
    if (folder / name).is_dir():
        return folder / name
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    repository, _, pinned = name.partition("@")
    try:
        config = try_to_load_from_cache(repository, "config.json", revision=pinned or None)
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        files = {"allow_patterns": list(_FILES), "ignore_patterns": ["*/*"]}
        return Path(snapshot_download(repository, revision=pinned or None, **files))  # type: ignore[call-overload]
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(
            f"{folder / name} is no folder, and '{name}' cannot be had from "
            f"huggingface.co ({type(error).__name__}). Check the name; if you are offline, "
            "download the model elsewhere and give its folder"
        ) from None


def model_files(folder: Path) -> list[Path]:
    """Those that are ever read."""
    return sorted(file for pattern in _FILES for file in folder.glob(pattern))


def require_causal(name: str) -> None:
    config, auto = open_pretrained("AutoConfig", name), transformers().models.auto.modeling_auto
    causal = set(auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values())
    if not causal & set(config.architectures or causal):
        raise UserError(f"{name} is a {config.architectures[0]}, and not a causal language model")


def _is_whole(folder: Path) -> bool:
    readers = ("tokenizer.json", "preprocessor_config.json")
    return any(folder.glob("*.safetensors")) and any((folder / name).exists() for name in readers)


def open_pretrained(auto_class: str, name: str, folder: Path = Path(), **options: Any) -> Any:
    """`transformers.<auto_class>.from_pretrained`, with its errors as one message."""
    path = locate(name, folder)
    try:
        opener = getattr(transformers(), auto_class).from_pretrained
        return opener(path, trust_remote_code=False, local_files_only=True, **options)
    except Exception as error:  # anything from a missing file to an unknown architecture
        cause = " ".join(str(error).split())[:240]
        raise UserError(f"{name}: transformers' {auto_class} cannot open it ({cause})") from None


def pretrained_network(auto_class: str, name: str, folder: Path = Path()) -> Any:
    """In float32, with every weight from its files: transformers would draw missing ones."""
    config = _inert(open_pretrained("AutoConfig", name, folder).to_dict())
    options = {"dtype": "float32", "use_safetensors": True, "output_loading_info": True}
    network, found = open_pretrained(auto_class, name, folder, config=config, **options)
    if missing := [key for key in found["missing_keys"] if not key.startswith("pooler.")]:
        raise UserError(f"{name} lacks weights that {auto_class} needs, such as {min(missing)}")
    return _without_pooler(network)


def configuration(network: Any) -> dict[str, Any]:
    """What `blank_network` needs. It names no path, so equal runs write equal bytes."""
    return _inert_values(network.config.to_dict())  # type: ignore[no-any-return]


def blank_network(auto_class: str, values: dict[str, Any]) -> Any:
    """A network of a type that transformers itself has, for a model file's weights."""
    builder = getattr(transformers(), auto_class).from_config
    return _without_pooler(builder(_inert(values), trust_remote_code=False, dtype="float32"))


def _inert(values: dict[str, Any]) -> Any:
    values = _inert_values(values)
    return transformers().AutoConfig.for_model(values.pop("model_type"), **values)


def _inert_values(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {
        key: _inert_values(value)
        for key, value in values.items()
        if not (str(key).startswith("_") or str(key).endswith("_implementation"))
        and key not in (*_CODE_KEYS, "transformers_version")
    }


def _without_pooler(network: Any) -> Any:
    if any(key.startswith("pooler.") for key in network.state_dict()):
        network.pooler = None  # a head that checkpoints often leave untrained
    return network.eval()
