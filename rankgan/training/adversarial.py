"""The one adversarial loop, for every method of both papers."""

import copy
import math
from contextlib import suppress
from typing import Any, NamedTuple

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import exclusive_lock
from rankgan.core.parallel import gathered, rank
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.corpus import Corpus
from rankgan.methods.base import Adversary, Reward, Turn
from rankgan.metrics.monitored.dead_adversary import dead_rounds
from rankgan.metrics.monitored.objective import Objective
from rankgan.models.generators.policy import Policy
from rankgan.models.image_input import centre
from rankgan.training.adversarial_steps import AdversaryStep, GeneratorStep
from rankgan.training.loop import Curve, Loop
from rankgan.training.method_settings import AdversarialSettings
from rankgan.training.monitor import held_out_auc, monitor_of
from rankgan.training.ranker_choice import KeptRanker, RankerChoice, is_due
from rankgan.training.workspace import Workspace


class Trained(NamedTuple):
    curve: Curve
    ranker: KeptRanker | None  # for the model file
    point: dict[str, Any]  # of the curve, at the round that was kept


def train_adversarially(
    generator: Policy,
    reward: Reward,
    corpus: Corpus,
    settings: AdversarialSettings,
    seed: int,
    runtime: Runtime,
    workspace: Workspace | None = None,
    objective: Objective | None = None,
) -> Trained:
    """RankGAN's and CAL's algorithm. The generator and the reward change in place.

    A step is one update, so that a run can stop and resume after any of them.
    """
    game = _Game(generator, reward, corpus, settings, seed, runtime, workspace, objective)
    loop, key, warm_up, per_round = game.loop, game.loop.key, game.warm_up, game.per_round

    # Pretrain the adversary on the likelihood model's sentences.
    for step in loop.steps("adversary", warm_up):
        game.begin(step, 0)
        loop.update(game.adversary_step, key, step)
        game.look_at_ranker(step + 1)
    if loop.step == warm_up:
        game.end_pretraining()

    # Then, in each round, update the generator and after it the adversary.
    for step in loop.steps("adversarial", warm_up + settings.rounds * per_round, warm_up):
        finished, turn = divmod(step - warm_up, per_round)
        game.begin(step, finished)
        # Keyed by round, so that all methods see the same batches and the same random numbers.
        if turn < settings.generator_steps:
            loop.update(game.generator_step, key / finished / turn, finished)
        else:
            loop.update(game.adversary_step, key, step)
        if turn == per_round - 1 and (finished + 1) % settings.monitor_every == 0:
            game.measure(finished + 1)
            game.keep_ranker_if_best(finished + 1)
            game.keep_round_if_best()

    # After the last checkpoint, since a longer run that goes on from there has no such point.
    if loop.step > warm_up and settings.rounds % settings.monitor_every:
        game.begin(loop.step - 1, settings.rounds - 1)
        game.measure(settings.rounds)
        game.keep_round_if_best()
    return game.end()


class _Game:
    """The two players, and what is measured of them. A reward that does not learn gets no steps."""

    def __init__(
        self,
        generator: Policy,
        reward: Reward,
        corpus: Corpus,
        settings: AdversarialSettings,
        seed: int,
        runtime: Runtime,
        workspace: Workspace | None,
        objective: Objective | None,
    ) -> None:
        self.generator, self.reward, self.settings = generator, reward, settings
        train, key = corpus.train, Key(seed) / "adversarial"
        with initialising(key / "meeting"):
            reward.on_start(generator)
        # Made first, since it copies the generator, which a checkpoint would overwrite.
        self.generator_step = GeneratorStep(generator, reward, train, settings, runtime)
        learners = [self.generator_step.learner]
        self.warm_up, self.per_round = 0, settings.generator_steps
        self.adversary = reward if isinstance(reward, Adversary) else None
        if self.adversary is not None:
            centre(self.adversary, corpus)
            self.adversary.to(runtime.device).eval()
            self.warm_up = settings.adversary_pretrain_steps
            self.per_round += settings.adversary_steps
            self.adversary_step = AdversaryStep(generator, self.adversary, train, settings, runtime)
            learners.append(self.adversary_step.learner)
        self.keeps_best = settings.keep == "best" and settings.rounds > 0
        if self.keeps_best or corpus.kind.has_prompts:
            objective = objective or Objective.default(corpus)
        # Before the checkpoint too, since an objective may be measured against the start.
        self.monitor = monitor_of(generator, corpus, settings.monitor_samples, objective)
        self.loop = Loop(learners, key, runtime, workspace, self._done)
        self.shared = workspace and workspace.pretraining
        self.choice: RankerChoice | None = None
        if self.adversary is not None and not rank():
            self.choice = RankerChoice(generator, self.adversary, corpus)

    def begin(self, step: int, finished: int) -> None:
        progress = finished / max(1, self.settings.rounds)
        self.reward.on_turn(Turn(self.generator, self.loop.key / "turn" / step, progress))

    def end_pretraining(self) -> None:
        """Leave the adversary for other methods, and stop if it cannot tell the two apart."""
        if self.shared and self.warm_up and not (rank() or self.shared.exists()):
            with suppress(UserError), exclusive_lock(self.shared.with_suffix(".lock"), "", 0):
                self.loop.write_state(self.shared, first=1)  # unless another method is at it
        self.begin(self.warm_up, 0)
        self.keep_ranker_if_best(0)
        may_stop = self.settings.stop_at_chance and self.settings.rounds > 0
        self.loop.stop_if(self.measure(0, may_stop))
        self.keep_round_if_best()

    def measure(self, finished: int, may_stop: bool = False) -> bool:
        """Add a point to the curve. The first rank says whether the run should stop."""
        if rank():
            return False
        measured, size = self.monitor(), self.settings.adversary_batch_size
        if self.adversary is not None:
            measured |= self.monitor.adversary(self.adversary, size)
            auc = measured["adversary_auc"]
            if may_stop and held_out_auc(auc, self.monitor.samples, self.monitor.corpus).is_chance:
                measured["stopped_at_chance"] = 1.0
                say(f"no rounds are run, since the adversary is at chance (an AUC of {auc:.2f})")
        self.loop.mark("adversarial", finished, measured)
        if finished in dead_rounds(self.loop.curve):
            say(
                f"warning: the adversary is dead at round {finished}: it gives every sentence the "
                "same score, so its reward is a constant. Lower adversarial.adversary_lr"
            )
        return "stopped_at_chance" in measured

    def look_at_ranker(self, steps: int) -> None:
        """After so many steps of its pretraining, which ends if doubling them gained nothing."""
        if self.adversary is None or not is_due(steps, self.adversary):
            return
        gained = self.keep_ranker_if_best(0)
        if self.adversary.stops_early and steps < self.warm_up and not gathered(gained)[0]:
            say(f"the ranker stops after {steps} steps, since its held-out loss no longer falls")
            self.loop.step = self.warm_up - 1

    def keep_ranker_if_best(self, finished: int) -> bool:
        if not self.choice:
            return False
        best = self.loop.best.get("ranker", {})
        self.loop.best["ranker"] = self.choice.better(best, finished)
        return self.loop.best["ranker"] is not best

    def keep_round_if_best(self) -> None:
        """By the curve's last point. A generator that has collapsed is never the best."""
        if rank() or not (self.keeps_best and (objective := self.monitor.objective)):
            return
        point, best = self.loop.curve[-1], self.loop.best.get("round")
        score = point.get(objective.name, math.nan) * (1 if objective.higher_is_better else -1)
        if not best or (score > best["score"] and not point["collapsed"]):
            self.loop.best["round"] = {
                "score": -math.inf if math.isnan(score) else score,
                "point": len(self.loop.curve) - 1,
                "ranker": self.loop.best.get("ranker", {}),
                "weights": copy.deepcopy([x.network.state_dict() for x in self.loop.learners]),
            }

    def end(self) -> Trained:
        """Both players go back to the best round, as if the run had stopped there."""
        curve, best = self.loop.curve, self.loop.best.get("round")
        point = curve[best["point"] if best else -1] if curve else {}
        if best:
            for learner, weights in zip(self.loop.learners, best["weights"], strict=True):
                learner.network.load_state_dict(weights)
            point["kept"] = 1.0
            say(f"keeping round {point['step']}, the best on validation")
        ranker = (best or self.loop.best).get("ranker", {})
        kept = self.choice.final(ranker, point["step"]) if self.choice else None
        return Trained(curve, kept, point)

    def _done(self, steps: int) -> str:
        if self.warm_up and steps <= self.warm_up:
            return f"{steps} of the adversary's {self.warm_up} pretraining steps"
        return f"round {(steps - self.warm_up) // self.per_round} of {self.settings.rounds}"
