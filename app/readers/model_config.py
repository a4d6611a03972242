"""A Hugging Face `config.json`, as the model keys of a workload."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runplan.models.errors import Finding, InputError
from runplan.models.estimation.workload import Workload, parse_quantity
from runplan.models.validation.schema import validated
from runplan.readers.documents import read_document

_SPELLINGS = {
    "layers": ("num_hidden_layers", "n_layer", "n_layers", "num_layers"),
    "hidden": ("hidden_size", "n_embd", "d_model", "dim", "n_embed"),
    "heads": ("num_attention_heads", "n_head", "n_heads"),
    "kv_heads": ("num_key_value_heads", "num_kv_heads"),
    "head": ("head_dim",),
    "mlp": ("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "hidden_dim"),
    "vocabulary": ("vocab_size", "padded_vocab_size"),
    "context": ("max_position_embeddings", "n_positions", "max_seq_len"),
    "experts": ("num_local_experts", "num_experts", "n_routed_experts"),
    "chosen_experts": ("num_experts_per_tok",),
    "expert_mlp": ("moe_intermediate_size",),
    "image": ("image_size",),
    "patch": ("patch_size",),
}
_ENCODERS = ("bert", "electra", "mpnet", "esm")
# The library leaves a key out of the file when it has the default of the model's type.
_UNTIED_UNLESS_SAID = ("llama", "mistral", "mixtral", "qwen", "phi", "olmo", "neox", "deepseek")
_GATED_UNLESS_SAID = ("llama", "mistral", "mixtral", "qwen", "phi3", "olmo", "deepseek")
_USUAL_TOWERS = {
    "vision_config": {"layers": 12, "hidden": 768, "image": 224, "patch": 32},
    "text_config": {"layers": 12, "hidden": 512, "vocabulary": 49408, "context": 77},
}

Sizes = dict[str, int]


def read_model_config(path: Path) -> Workload:
    """The path is the file or its folder. The parameters are counted from the layers' sizes."""
    document = read_document(path / "config.json" if path.is_dir() else path)
    try:
        if not isinstance(document.data, dict):
            raise InputError("expected a model's configuration, which is a JSON object")
        return validated(Workload, _keys(document.data))
    except InputError as error:
        raise document.error(error.findings) from None


def _keys(config: Mapping[str, Any]) -> dict[str, Any]:
    kind = str(config.get("model_type", "")).lower()
    if config.get("is_encoder_decoder"):
        fix = "give `params` and `seq_len` for a decoder of its size, or a measured speed"
        raise InputError(Finding("encoder-decoder models are not modelled", fix=fix))
    if "clip" in kind or "siglip" in kind:
        return _two_towers(config)
    if isinstance(config.get("text_config"), dict):
        return _keys(config["text_config"])
    sizes = _sizes(config)
    if "patch" in sizes and "vocabulary" not in sizes:
        _require(sizes, "layers", "hidden")
        params, flops = _tower(sizes, _patches(sizes))
        keys = {"family": "vit", "params": params, "forward_flops_per_sample": flops}
        return keys | _dimensions(sizes) | {"image_size": sizes.get("image", 224)}
    _require(sizes, "layers", "hidden", "vocabulary")
    return _language_model(config, kind, sizes)


def _sizes(config: Mapping[str, Any]) -> Sizes:
    sizes = {}
    for name, spellings in _SPELLINGS.items():
        if key := next((key for key in spellings if config.get(key)), None):
            try:
                sizes[name] = parse_quantity(config[key])
            except ValueError as error:
                raise InputError(Finding(str(error), (key,))) from None
    return sizes | (
        {"kv_heads": 1} if config.get("multi_query") and "kv_heads" not in sizes else {}
    )


def _require(sizes: Sizes, *names: str) -> None:
    if missing := [_SPELLINGS[name][0] for name in names if name not in sizes]:
        fix = "only transformers can be read; for others, give `family` and `params`, or a preset"
        raise InputError(Finding(f"it has no {', '.join(missing)}", fix=fix))


def _dimensions(sizes: Sizes) -> Sizes:
    return {"layers": sizes["layers"], "hidden": sizes["hidden"]}


def _language_model(config: Mapping[str, Any], kind: str, sizes: Sizes) -> dict[str, Any]:
    is_encoder = any(name in kind for name in _ENCODERS) and not config.get("is_decoder")
    is_tied = config.get("tie_word_embeddings", not any(n in kind for n in _UNTIED_UNLESS_SAID))
    tables = sizes["vocabulary"] * sizes["hidden"] * (1 if is_tied else 2)
    usual = "silu" if any(name in kind for name in _GATED_UNLESS_SAID) else None
    activation = str(config.get("hidden_act") or config.get("hidden_activation") or usual)
    is_gated = activation in ("silu", "swiglu", "swish") or "gemma" in kind
    keys = _dimensions(sizes) | {"vocab_size": sizes["vocabulary"]}
    keys["params"] = tables + _blocks(sizes, is_gated, sizes.get("experts", 1))
    if "experts" in sizes:
        keys["active_params"] = tables + _blocks(sizes, is_gated, sizes.get("chosen_experts", 1))
    if sizes.get("context", 2048) < 2048 and not is_encoder:
        keys["seq_len"] = sizes["context"]
    return {"family": "transformer-encoder" if is_encoder else "transformer-decoder", **keys}


def _blocks(sizes: Sizes, is_gated: bool = False, experts: int = 1) -> int:
    hidden, heads = sizes["hidden"], sizes.get("heads", 1)
    head = sizes.get("head", hidden // heads)
    attention = 2 * hidden * head * (heads + sizes.get("kv_heads", heads))
    width = sizes.get("expert_mlp", sizes.get("mlp", 4 * hidden))
    return sizes["layers"] * (attention + (3 if is_gated else 2) * hidden * width * experts)


def _patches(sizes: Sizes) -> int:
    return (sizes.get("image", 224) // sizes["patch"]) ** 2 + 1


def _tower(sizes: Sizes, positions: int) -> tuple[int, int]:
    """Its parameters, and its forward FLOPs for one sample."""
    weights = _blocks(sizes) + 3 * sizes.get("patch", 0) ** 2 * sizes["hidden"]
    attention = 4 * sizes["layers"] * sizes["hidden"] * positions**2
    table = sizes.get("vocabulary", 0) * sizes["hidden"]
    return weights + table, 2 * weights * positions + attention


def _two_towers(config: Mapping[str, Any]) -> dict[str, Any]:
    image, text = (
        usual | _sizes(config[key] if isinstance(config.get(key), dict) else {})
        for key, usual in _USUAL_TOWERS.items()
    )
    image.pop("vocabulary", None)
    towers = _tower(image, _patches(image)), _tower(text, text["context"])
    params, flops = map(sum, zip(*towers, strict=True))
    keys = {"family": "clip", "params": params, "forward_flops_per_sample": flops}
    return keys | {"image_size": image["image"]}
