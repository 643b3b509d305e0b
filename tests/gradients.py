"""The gradients of every loss on fixed batches. torchrun runs this file on each rank."""

import sys
from pathlib import Path

import torch

from rankgan.core.parallel import rank, synchronised
from rankgan.core.randomness import Key
from rankgan.core.runtime import RuntimeSettings, initialising, start
from rankgan.data.corpus import Corpus
from rankgan.methods.base import Adversary, Turn
from rankgan.training.likelihood import likelihood_loss
from rankgan.training.policy_gradient import advantages, generate, log_pi, policy_loss
from tests.helpers import tiny_generator
from tests.methods.test_rewards import EVERY, build


def gradients(project, runtime):
    """An odd batch, so that two ranks cannot share it evenly."""
    results = {}
    others = [("t", "rankgan", "transformer"), ("c", "cal", "transformer"), ("t", "seqgan", "gpt2")]
    others += [("t", "leakgan", "leaked")]
    for kind, name, network in [*((*case, "lstm") for case in EVERY), *others]:
        features = project / "data/features/c.h5" if kind == "c" else None
        corpus = Corpus(project / "data/prepared" / kind, features, runtime.device)
        generator = tiny_generator(corpus.space, corpus.feature_size, network=network)
        generator, case = generator.to(runtime.device), (kind, name, network)
        model, reward, real = (
            synchronised(generator),
            build(corpus, name),
            corpus.train.draw(7, Key(0)),
        )
        fake = generate(generator, real, Key(1))
        with initialising(Key(4)):
            reward.on_start(generator)
            if "self" in name:  # a head of zeros would pass no gradient on
                torch.nn.init.normal_(reward.head)
        reward.on_turn(Turn(generator, Key(3), 0.5))
        if isinstance(reward, Adversary):
            reward.to(runtime.device)
            for module in reward.modules():
                module.training = isinstance(
                    module, torch.nn.LSTM
                )  # cuDNN's backward pass needs it
            inputs = reward.loss_inputs(real, fake)
            results[*case, "adversary"] = _of(
                reward, synchronised(reward), lambda m, r=real, f=fake, own=inputs: m(r, f, **own)
            )
        values, _ = advantages(generator, reward, real, fake, 3, "none", Key(2), runtime)
        results[*case, "values"] = values.cpu()
        results[*case, "policy"] = _of(generator, model, _policy, fake, values)
        if (
            reward.generator_loss(real, fake, values, **reward.generator_loss_inputs(fake))
            is not None
        ):
            results[*case, "own"] = _of(
                generator, model, _with_own_loss, reward, real, fake, values
            )
        results[*case, "mle"] = _of(generator, model, likelihood_loss, corpus.space, real)
    return results


def _policy(model, fake, values):
    return policy_loss(log_pi(model, fake), values)


def _with_own_loss(model, reward, real, fake, values):
    own = reward.generator_loss(real, fake, values, **reward.generator_loss_inputs(fake))
    return _policy(model, fake, reward.token_values(fake, values)) + own


def _of(module, wrapped, loss, *arguments):
    module.zero_grad()
    loss(wrapped, *arguments).backward()
    return torch.cat([w.grad.flatten() for w in module.parameters() if w.grad is not None]).cpu()


if __name__ == "__main__":
    with start(RuntimeSettings(device=sys.argv[2])) as running:
        torch.save(gradients(Path.cwd(), running), f"{sys.argv[1]}-{rank()}")
