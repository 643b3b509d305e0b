"""Pretrained models from the Hugging Face hub, or from a folder. No code of theirs is ever run."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any

from safetensors import safe_open

from rankgan.core.errors import UserError
from rankgan.core.files import read_json

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
CAPTIONER_CLASS = "AutoModelForImageTextToText"
_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "*.safetensors")
# What turns text and images into a model's input: a file of each set.
_READERS = ({"tokenizer.json", "preprocessor_config.json"},)
_CAPTIONERS_READERS = (
    {"tokenizer.json"},
    {"tokenizer_config.json"},
    {"processor_config.json"},
    {"preprocessor_config.json"},
    {"chat_template.json", "chat_template.jinja"},
)
_FLOATS = {"F16", "BF16", "F32", "F64"}
# Others may round a constant of their own to the type that they are loaded in.
_MAPPABLE = ("llama", "idefics3")
# Keys of a configuration that can name code to fetch or import.
_CODE_KEYS = ("auto_map", "custom_pipelines", "quantization_config", "architectures")


class GatedModel(UserError):
    """Its publisher gives it only to those who accept its terms."""


def transformers() -> Any:
    """Imported on first use, which takes seconds."""
    library = import_module("transformers")
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    return library


def repository(name: str) -> str:
    """Without the commit or tag that NAME@REVISION pins."""
    return name.partition("@")[0]


def is_among(name: str, others: Iterable[object]) -> bool:
    """Whatever the owner or revision: gpt2 is openai-community/gpt2, and so is a folder ./gpt2."""
    own, *rest = (PurePosixPath(repository(str(each))).name for each in (name, *others))
    return own in rest


def is_folder(name: str, folder: Path = Path()) -> bool:
    return (folder / name).is_dir()


def pinned(name: str, folder: Path = Path()) -> str:
    """NAME@COMMIT, for the files that the name means now. A folder's name stays as it is."""
    if is_folder(name, folder):
        return name
    return f"{repository(name)}@{locate(name, folder, weights=False).name}"


def locate(name: str, folder: Path = Path(), weights: bool = True) -> Path:
    """The model's files: a folder of that name, else the hub's cache, else the hub."""
    if is_folder(name, folder):
        return folder / name
    try:
        return _snapshot(repository(name), name.partition("@")[2] or None, weights)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        if _is_gated(error):
            raise GatedModel(
                f"{repository(name)} is a gated model. Accept its terms at https://huggingface.co/"
                f"{repository(name)}, and log in with `hf auth login` or set HF_TOKEN"
            ) from None
        raise UserError(
            f"{folder / name} is no file or folder, and '{name}' cannot be had from "
            f"huggingface.co ({type(error).__name__}). Check the name; if you are offline, "
            "download the model elsewhere and give its folder"
        ) from None


def _is_gated(error: BaseException) -> bool:
    from huggingface_hub.errors import GatedRepoError

    return any(isinstance(each, GatedRepoError) for each in (error, error.__cause__))


def download_bytes(name: str) -> int:
    """Of the weights that the cache still lacks; 0 if the hub does not say."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    with suppress(Exception):  # the download itself will name the cause
        pin: dict[str, Any] = {
            "repo_id": repository(name),
            "revision": name.partition("@")[2] or None,
        }
        if not isinstance(try_to_load_from_cache(filename="model.safetensors", **pin), str):
            files = snapshot_download(dry_run=True, **pin, **_only(_FILES[-1:]))
            return sum(file.file_size or 0 for file in files if file.will_download)
    return 0


def _only(patterns: tuple[str, ...]) -> dict[str, Any]:
    return {"allow_patterns": list(patterns), "ignore_patterns": ["*/*"]}


def _snapshot(name: str, revision: str | None, weights: bool) -> Path:
    """The cache's folder, which is named by its commit."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str) and _is_whole(Path(config).parent):
        return Path(config).parent
    # The weights come last, so that they are whole only once all else is.
    for patterns in (_FILES[:-1], _FILES[-1:])[: 1 + weights]:
        folder = Path(snapshot_download(name, revision=revision, **_only(patterns)))
        revision = folder.name
    return folder


def _is_whole(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = read_json(index)["weight_map"].values() if index.exists() else ["model.safetensors"]
    present = {file.name for file in model_files(folder)}
    readers = _CAPTIONERS_READERS if is_captioner(str(folder)) else _READERS
    return present.issuperset(shards) and all(present & either for either in readers)


def model_files(folder: Path) -> list[Path]:
    """Those that are ever read."""
    return sorted(file for pattern in _FILES for file in folder.glob(pattern))


def require_base(name: str) -> None:
    try:
        locate(name)
    except GatedModel:
        raise
    except UserError:
        raise UserError(
            f"this model is an adapter, and needs its base, {name}. That is not in the hub's "
            "cache here, and cannot be had from huggingface.co. If you are offline, connect once, "
            "or copy the cache (~/.cache/huggingface) from a machine that has it"
        ) from None


def require_causal(name: str) -> None:
    config, auto = open_pretrained("AutoConfig", name), transformers().models.auto.modeling_auto
    causal = set(auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values())
    if not causal & set(config.architectures or causal):
        raise UserError(f"{name} is a {config.architectures[0]}, and not a causal language model")


def is_captioner(name: str, folder: Path = Path()) -> bool:
    """Whether it is of SmolVLM's family: a vision tower whose vectors a Llama reads as tokens."""
    config = read_json(locate(name, folder, weights=False) / "config.json")
    return isinstance(config, dict) and config.get("model_type") == "idefics3"


def require_captioner(name: str, folder: Path = Path()) -> None:
    if not is_captioner(name, folder):
        raise UserError(
            f"{name} cannot be a captioner: that is an lstm, a transformer, or a pretrained model "
            f"of the same family as {CAPTIONER}"
        )


def open_processor(name: str, folder: Path = Path()) -> Any:
    """A captioner's. It squeezes an image to one tile, where its own settings would make 17."""
    processor = open_pretrained("AutoProcessor", name, folder)
    processor.image_processor.do_image_splitting = processor.image_processor.do_resize = False
    return processor


def _weight_types(folder: Path) -> set[str]:
    types = set()
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "numpy") as file:
            weights = (key for key in file.keys() if key.endswith("weight"))  # noqa: SIM118
            types |= {file.get_slice(key).get_dtype() for key in weights}
    return types


def _require_unquantised(folder: Path) -> None:
    """transformers would cast such weights to floats, without their scales."""
    if read_json(folder / "config.json").get("quantization_config") or (
        _weight_types(folder) - _FLOATS
    ):
        raise ValueError("its weights are quantised; use the model that they were made from")


def open_pretrained(auto_class: str, name: str, folder: Path = Path(), **options: Any) -> Any:
    """`transformers.<auto_class>.from_pretrained`, with its errors as one message."""
    path = locate(name, folder, weights=auto_class.startswith("AutoModel"))
    try:
        _require_unquantised(path)
        opener = getattr(transformers(), auto_class).from_pretrained
        return opener(path, trust_remote_code=False, local_files_only=True, **options)
    except Exception as error:  # anything from a missing file to an unknown architecture
        cause = " ".join(str(error).split())[:240]
        raise UserError(f"{name}: transformers' {auto_class} cannot open it ({cause})") from None


def pretrained_network(
    auto_class: str, name: str, folder: Path = Path(), without: str = "", mapped: bool = False
) -> Any:
    """In float32, with every weight from its files: transformers would draw missing ones.

    `without` names the configuration of a tower whose layers are not wanted, and are not read.
    `mapped` leaves files in bfloat16 as they are, with no copy, for `products.widen`.
    """
    values = open_pretrained("AutoConfig", name, folder).to_dict()
    if without:
        values[without]["num_hidden_layers"] = 0
    config = _inert(values)
    mapped &= config.model_type in _MAPPABLE and _weight_types(locate(name, folder)) == {"BF16"}
    dtype = "bfloat16" if mapped else "float32"
    options = {"dtype": dtype, "use_safetensors": True, "output_loading_info": True}
    network, found = open_pretrained(auto_class, name, folder, config=config, **options)
    if missing := [key for key in found["missing_keys"] if not key.startswith("pooler.")]:
        raise UserError(f"{name} lacks weights that {auto_class} needs, such as {min(missing)}")
    # A sum keeps any NaN or infinity, and needs no mask as large as the weight.
    if not all(weight.detach().sum().isfinite() for weight in network.parameters()):
        raise UserError(f"{name} is damaged: some of its weights are not finite")
    if not is_folder(name, folder):  # a model file keeps the configuration, and so names this
        network.config.started_from = pinned(name, folder)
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
