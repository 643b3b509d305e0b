"""What `init` says of a new project: its cost, what was chosen, and what would do better."""

from typing import Any

import torch

from rankgan.core import hub
from rankgan.core.files import MEGABYTE
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.preparation.splitting import Prepared
from rankgan.project.choices import BEST_BACKBONE, WRITER
from rankgan.project.estimates import Costs, costs
from rankgan.project.hub_models import hub_models


def summary(values: dict[str, Any], prepared: Prepared, methods: int, copied_bytes: int) -> str:
    network = values["pretrain"]["generator"]["network"]
    backbone = hub.repository(values["features"]["backbone"]) if "features" in values else ""
    cost = costs(values, prepared, methods)
    megabytes = max(10, round((cost.disk + copied_bytes) / MEGABYTE, -1))
    download = sum(map(hub.download_bytes, hub_models(values)))
    lines = [
        f"time: about {_time(cost)}",
        f"download: {download / MEGABYTE:,.0f} MB, once" if download else "download: none",
        f"disk: about {megabytes:,.0f} MB in the project",
        f"chosen: {_chosen(values, network, backbone, methods)}",
        f"for better results: {_advice(values, network, backbone)}",
    ]
    return "\n".join(lines)


def _time(cost: Costs) -> str:
    cores, on_gpu = torch.get_num_threads(), torch.cuda.is_available()
    minutes = cost.seconds(on_gpu) / 60 / (1 if on_gpu else min(4, (cores / 2) ** 0.7))
    time = f"{minutes / 60:.0f} hours" if minutes > 100 else f"{max(2, round(minutes))} minutes"
    if on_gpu:
        return f"{time} on a large GPU"
    return f"{time} on {cores} cores" if cores > 1 else f"{time} on 1 core"


def _chosen(values: dict[str, Any], network: str, backbone: str, methods: int) -> str:
    chosen, epochs = [f"generator {hub.repository(network)}"], values["pretrain"]["epochs"]
    if rank := values["pretrain"]["generator"]["adapter_rank"]:
        chosen.append(f"an adapter of rank {rank}")
    if network in BUILT_IN_GENERATORS:
        chosen.append(f"tokenizer {values['vocabulary']['tokenizer']}")
        chosen += [f"backbone {backbone}"] if backbone else []
    if backbone and (judge := values["encoder"]["judge"])["text"]:
        chosen.append(f"a judge on {hub.repository(judge['features']['backbone'])}")
    chosen.append(f"up to {epochs} epochs" if epochs > 1 else f"up to {epochs} epoch")
    rounds = values["adversarial"]["rounds"] if methods else 0
    if backbone and network not in BUILT_IN_GENERATORS:
        rounds = 0
    elif methods and network not in BUILT_IN_GENERATORS:
        chosen.append("its own network as the ranker")
        rounds = values["methods"]["rankgan_self"]["adversarial"]["rounds"]
    chosen += [f"{rounds} rounds"] if rounds else []
    return ", ".join(chosen)


def _advice(values: dict[str, Any], network: str, backbone: str) -> str:
    small = network in BUILT_IN_GENERATORS and not values["pretrain"]["start_from"]
    if not small or values["vocabulary"]["tokenizer"] == "unspaced":
        return "more data, by `rankgan add`"
    better = [f"for English, --generator {hub.CAPTIONER if backbone else WRITER}, which is slower"]
    if backbone and backbone != BEST_BACKBONE:
        better.append(f"--backbone {BEST_BACKBONE}")
    if backbone and network == "lstm":
        better.append("--generator transformer")
    return "; ".join(better)
