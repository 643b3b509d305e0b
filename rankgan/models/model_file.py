"""A model as one safetensors file, whole or naming its pinned base. Opening it runs no code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankgan.core.errors import UserError
from rankgan.core.hub import repository
from rankgan.core.runtime import CPU
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus, space_of
from rankgan.data.feature_store import upgraded
from rankgan.data.model_header import Arrays, blamed_on, model_path, opened, write_file
from rankgan.data.seen import Seen
from rankgan.data.vocabulary import Vocabulary
from rankgan.data.vocabulary_file import vocabulary_from
from rankgan.models.generators.building import blank_generator
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.models.held_out_auc import HeldOutAuc
from rankgan.models.rankers.joint_encoder import JointEncoder, JointEncoderSettings
from rankgan.models.rankers.ngram_bag import NO_SENTENCES
from rankgan.models.rankers.text_ranker import TextRanker

_RANKERS_HASHES = "ranker.network.sentences"  # an n-gram ranker's, of the training sentences


@dataclass
class ModelParts:
    """What a model file holds. Users get it inside a `rankgan.Model`."""

    vocabulary: Vocabulary
    generator: Policy | None = None  # None in the separate encoder's file
    encoder: JointEncoder | None = None  # a caption discriminator, for re-ranking
    extractor: dict[str, Any] | None = None  # how to make this model's image features
    provenance: dict[str, Any] = field(default_factory=dict)
    ranker: TextRanker | None = None  # an adversary that scores a text, given its condition
    seen: Seen | None = None  # its training data, which is never saved
    decodings: dict[str, Any] | None = None  # the best on validation, for `one` and for `several`
    adversary: HeldOutAuc | None = None  # of `ranker` or `encoder`, against this generator
    labels: list[str] = field(default_factory=list)  # if its prompts are labels
    ends_at_limit: bool = False  # whether a text that fills the limit is whole, as a quatrain is
    neutral: Condition | None = None  # what guidance compares with, which is never saved

    @property
    def ranks_by_chance(self) -> bool:
        return self.adversary is not None and self.adversary.is_chance

    def require_generator(self) -> Policy:
        if self.generator is None:
            raise UserError("this file holds an encoder, which cannot generate text")
        return self.generator

    def require_encoder(self) -> JointEncoder:
        if self.encoder is None:
            raise UserError("this model has no discriminator to rank captions with")
        return self.encoder

    def require_ranker(self) -> TextRanker:
        if self.ranker is None:
            raise UserError(
                "this model holds no text adversary; use one that rankgan_self, rankgan or seqgan "
                "trained, or pick among candidates with --chosen-by likelihood. Files of format "
                "version 1, and those of your own adversaries, keep none"
            )
        return self.ranker

    def require_adversary(self) -> JointEncoder | TextRanker:
        """Whichever of the two it has."""
        if self.extractor and not self.ranker:
            return self.require_encoder()
        return self.encoder or self.require_ranker()

    def scores_by(self, chooser: str, tokens: Tensor, condition: Condition) -> Tensor:
        score = self.ranker_scores if chooser == "ranker" else self.likelihoods
        return score(tokens, condition)

    @torch.no_grad()
    def ranker_scores(self, tokens: Tensor, condition: Condition) -> Tensor:
        """(N, T) -> (N,): higher is better, among the texts of one condition.

        For one image, the cr-score (CAL Eq. 3) rises with the similarity whatever the comparison
        set holds. So the best caption is found without any human one.
        """
        adversary = self.require_adversary()
        tokens = F.pad(tokens, (0, self.vocabulary.settings.max_length - tokens.shape[1]))
        if isinstance(adversary, JointEncoder):
            images = adversary.images(condition.require_features())
            return adversary.similarity(
                images[:, None], adversary.captions(tokens)[:, None]
            ).flatten()
        return adversary.log_odds(tokens, condition)

    @torch.no_grad()
    def likelihoods(self, tokens: Tensor, condition: Condition) -> Tensor:
        """(N, T) -> (N,): the mean log-probability of a token, the end token too."""
        generator = self.require_generator()
        return generator.log_probs(tokens, condition).sum(1) / generator.space.actions(tokens).sum(
            1
        )

    def require_better_than_chance(self) -> None:
        """For a person's use. Evaluation scores any adversary, so as to show what it is worth."""
        if self.adversary and self.adversary.is_chance:
            auc, sentences = self.adversary
            raise UserError(
                "this model's adversary is at chance, so its ranking would be noise: its AUC on "
                f"{sentences:,} held-out sentences is {auc:.2f}, and {self.adversary.needed:.2f} "
                "is needed. The model still writes without --candidates. For a better one, train "
                "with adversarial.rounds: 0, so that no generator learns to fool it, and with more "
                "data, more adversarial.adversary_pretrain_steps or a network.pretrained"
            )

    def require_fits(self, corpus: Corpus) -> None:
        """Refuse data that was prepared differently from what this model was trained on."""
        if self.vocabulary != corpus.vocabulary:
            raise UserError(
                f"the model has a vocabulary of {len(self.vocabulary)} that differs from the "
                f"{len(corpus.vocabulary)} in {corpus.folder}; train it again"
            )
        self.require_features(corpus)

    def require_features(self, corpus: Corpus) -> None:
        ours, theirs = self.extractor or {}, corpus.extractor or {}
        # Weights are known by their hash wherever they lie; precomputed features have only a name.
        hashed = ours.get("weights_sha256") and theirs.get("weights_sha256")
        ignored = dict.fromkeys(["weights"] if hashed else ["weights_sha256"])
        if theirs and _unpinned(ours) | ignored != _unpinned(theirs) | ignored:
            raise UserError(
                f"the model was trained on features from {self.extractor}, but "
                f"{corpus.features_file} holds features from {theirs}"
            )

    def save(self, path: Path) -> None:
        header = {
            "generator": self.generator and self.generator.settings.model_dump(),
            "architecture": self.generator and self.generator.architecture(),
            "ranker": self.ranker and self.ranker.describe(),
            "encoder": self.encoder and self.encoder.settings.model_dump(),
            "similarity": self.encoder and self.encoder.measure,
            "adversary": self.adversary and self.adversary._asdict(),
            "extractor": self.extractor,
            "decodings": self.decodings,
            "labels": self.labels,
            "ends_at_limit": self.ends_at_limit,
            "provenance": self.provenance,
            "vocabulary": self.vocabulary.to_dict(),
        }
        tensors = self._tensors()
        if _RANKERS_HASHES in tensors:
            tensors[_RANKERS_HASHES] = torch.tensor(NO_SENTENCES, device="cpu")
        arrays = {name: t.contiguous().numpy(force=True) for name, t in tensors.items()}
        write_file(path, "model", header, arrays)

    def _tensors(self) -> dict[str, Tensor]:
        """A tied weight is there once, under its first name."""
        state = self._state()
        first = {id(t): name for name, t in reversed(state.items())}
        return {name: t for name, t in state.items() if first[id(t)] == name}

    def _state(self) -> dict[str, Tensor]:
        return self._networks().state_dict(keep_vars=True)

    def _networks(self) -> nn.Module:
        networks = {"generator": self.generator, "encoder": self.encoder, "ranker": self.ranker}
        return nn.ModuleDict({name: n for name, n in networks.items() if n is not None})


def _unpinned(extractor: dict[str, Any]) -> dict[str, Any]:
    """Precomputed features may name the same backbone without its commit."""
    return extractor | {key: repository(str(extractor.get(key))) for key in ("backbone", "weights")}


def load_model(path: Path, device: torch.device) -> ModelParts:
    with opened(path) as (arrays, header), CPU, torch.random.fork_rng(devices=[]):
        model = _build(header := upgrade(header, arrays))
        stored = {name: torch.from_numpy(array) for name, array in arrays.items()}
        later = [name for name in stored if header["ranker"] and name.startswith("ranker.")]
        _fill(model, {name: stored[name] for name in stored.keys() - later})
    if model.generator:
        model.generator.place(device)
    if header["ranker"]:  # only now, since it may share the base, in its place and precision
        with blamed_on(model_path(path)), CPU, torch.random.fork_rng(devices=[]):
            generator = model.require_generator()
            model.ranker = TextRanker.blank(header["ranker"], model.vocabulary, generator)
            for name, buffer in model.ranker.named_buffers("ranker"):
                buffer.resize_(stored.get(name, buffer).shape)
            _fill(model, stored)
    for network in filter(None, (model.encoder, model.ranker)):
        network.to(device).eval()
    return model


def _fill(model: ModelParts, stored: dict[str, Tensor]) -> None:
    tied = model._state().keys() - model._tensors().keys()
    missing, unexpected = model._networks().load_state_dict(stored, strict=False)
    if wrong := [*(set(missing) - tied), *unexpected]:
        raise KeyError(min(wrong))


def upgrade(header: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """The header of any version in today's form. What is no weight is taken out of `arrays`.

    Version 1 lacks `architecture` and `ranker`, and versions 1 and 2 lack `decodings`.
    Versions 2 and 3 hold the hashes of the training data. Before version 5 there is no adapter,
    which is the default of the settings. Before version 6 the adversary has no held-out AUC.
    Before version 7 there are no prompts, and so no labels. Before version 8 there is no
    instruction and no guidance, which are the defaults of their settings. Nor is it known whether
    plain text is of a fixed length, so none of it is called cut.
    """
    header = dict.fromkeys(("architecture", "ranker", "decodings", "seen", "adversary")) | header
    header.setdefault("labels", [])
    header.setdefault(
        "ends_at_limit", not header["extractor"] and "chat" not in header["vocabulary"]
    )
    header["extractor"] = header["extractor"] and upgraded(header["extractor"])
    if "seen" in arrays:
        header["seen"] = Seen(frozenset(arrays.pop("seen").tolist()), whole=True)
    return header


def _build(header: dict[str, Any]) -> ModelParts:
    vocabulary, extractor = vocabulary_from(header["vocabulary"]), header["extractor"]
    model = ModelParts(vocabulary, extractor=extractor, provenance=header["provenance"])
    model.decodings, model.seen, model.labels = (
        header["decodings"],
        header["seen"],
        header["labels"],
    )
    model.ends_at_limit = header["ends_at_limit"]
    model.adversary = header["adversary"] and HeldOutAuc(**header["adversary"])
    space = space_of(vocabulary)
    width, cells = (extractor["width"], extractor["grid"] ** 2) if extractor else (0, 0)
    if header["generator"]:
        settings = GeneratorSettings(**header["generator"])
        model.generator = blank_generator(settings, space, width, cells, header["architecture"])
    if header["encoder"]:
        joint = JointEncoderSettings(**header["encoder"])
        model.encoder = JointEncoder(joint, space, width, header["similarity"], vocabulary)
    return model
