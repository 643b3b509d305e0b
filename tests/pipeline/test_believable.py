"""Whatever a user does, "up to date" means the bytes of a clean run, and no model is lost.

`RANKGAN_USERS=20 RANKGAN_ACTIONS=60` runs it long.
"""

import os
import random
import shutil
from contextlib import chdir, suppress

import pytest

from rankgan.core.config.overrides import leaves, nested
from rankgan.core.config.params import Params
from rankgan.core.config.runs import runs_of
from tests.helpers import cli, contents, edit_params, load_yaml, save_yaml, sentences, shell
from tests.projects import REWARD, in_dvc, run, stale

USERS = int(os.environ.get("RANKGAN_USERS", "1"))
ACTIONS = int(os.environ.get("RANKGAN_ACTIONS", "20"))
# Two values each, so that edits are often undone and DVC's run cache comes into play.
SETTINGS = {
    "vocabulary.size": [260, 1000],
    "pretrain.lr": [0.01, 0.02],
    "adversarial.rounds": [2, 3],
    "methods.rankgan.gamma": [2.0, 4.0],
    "evaluate.text.samples": [20, 30],
    "report.samples": [2, 3],
}
LISTS = {
    "run.text.seeds": [[0], [1], [0, 1]],
    "run.text.methods": [["rankgan"], ["brevity"], ["rankgan", "brevity"]],
}
SWEEP = {"sweep": {"method": "rankgan", "grid": {"references": [2]}}}
INPUTS = ("params.yaml", "data/raw/mine/text.txt", "brevity.py", "weight.py")


class Killed(BaseException):
    pass


class User:
    def __init__(self, project, scratch, seed):
        self.project, self.scratch, self.rng = project, scratch, random.Random(seed)
        self.clean = {}  # the files of a clean run, by its inputs
        self.commits, self.experiments = [], []  # each with the models that DVC had then
        self.models = set(contents(project / "runs/mine/models"))
        self.compared = 0
        (project / "brevity.py").write_text(REWARD)
        (project / "weight.py").write_text("WEIGHT = 1\n")
        edit_params(project, {"methods": {"brevity": {"module": "brevity.py"}}})
        self.commit()

    def edit_a_setting(self):
        key = self.rng.choice(list(SETTINGS))
        place = self.rng.choice(["", "experiments.mine."])
        edit_params(self.project, nested(place + key, self.rng.choice(SETTINGS[key])))

    def delete_the_overrides(self):
        params = load_yaml(self.project / "params.yaml")
        params["experiments"]["mine"] = {"kind": "text", "data": {"text": "text.txt"}}
        save_yaml(self.project / "params.yaml", params)

    def edit_the_data(self):
        lines = sentences(100, seed=self.rng.randrange(2))
        (self.project / "data/raw/mine/text.txt").write_text("\n".join(lines))

    def edit_own_code(self):
        weight = self.rng.choice([1, 2])
        (self.project / "weight.py").write_text(f"WEIGHT = {weight}\n")

    def list_or_unlist(self):
        key = self.rng.choice(list(LISTS))
        edit_params(self.project, nested(key, self.rng.choice(LISTS[key])))

    def add_a_sweep(self):
        edit_params(self.project, {"experiments": {"mine": {"variants": SWEEP}}})

    def run(self):
        run(self.project)
        assert not self.stale()

    def repro(self):
        with suppress(AssertionError):  # it stops once if the stages have changed
            in_dvc(self.project, "repro")
        in_dvc(self.project, "repro")
        assert not self.stale()

    def run_with_an_edit(self):
        """Before some stage starts or just after it ends, and perhaps undone a little later."""
        edit = self.rng.choice([self.edit_a_setting, self.edit_the_data, self.edit_own_code])
        saved, when = self.inputs(), self.rng.randrange(6)
        events = {when: edit, when + self.rng.choice([1, 2, 99]): lambda: self.restore(saved)}
        done = self.run_with(events)
        assert done.exit_code or not self.stale() - {"pipeline"}

    def run_with_a_kill(self):
        def kill():
            raise Killed

        with suppress(Killed):
            self.run_with({self.rng.randrange(8): kill})

    def run_with(self, events):
        moments = iter(range(10**6))

        def step(_):
            events.get(next(moments), str)()

        return run(self.project, ok=None, before=step, after=step)

    def commit(self):
        shell(self.project, "git", "add", "--all")
        shell(self.project, "git", "commit", "--quiet", "--allow-empty", "--message", "work")
        self.commits.append((shell(self.project, "git", "rev-parse", "HEAD").strip(), self.models))

    def check_out_an_older_commit(self):
        self.commit()
        commit, self.models = self.rng.choice(self.commits)
        shell(self.project, "git", "checkout", "--quiet", commit)
        if self.rng.random() < 0.7:
            in_dvc(self.project, "checkout", "--force", "--allow-missing")

    def run_an_experiment(self):
        cli(self.project, "pipeline")
        self.commit()
        key, name = self.rng.choice(list(SETTINGS)), f"e{len(self.commits)}"
        option = f"++experiments.mine.{key}={self.rng.choice(SETTINGS[key])}"
        in_dvc(self.project, "exp", "run", "--name", name, "-S", option)
        if name in in_dvc(self.project, "exp", "list", "--all-commits", "--name-only").split():
            self.experiments.append((name, self.models | self.listed_models()))

    def apply_an_experiment(self):
        if self.experiments:
            self.commit()
            name, self.models = self.rng.choice(self.experiments)
            in_dvc(self.project, "exp", "apply", name)

    def collect_garbage(self):
        """Then every model must come back from the cache. Other commits' need not."""
        in_dvc(self.project, "gc", "--workspace", "--force")
        shutil.rmtree(self.project / "runs", ignore_errors=True)
        in_dvc(self.project, "checkout", "--force", "--allow-missing")
        assert not self.models - {*contents(self.project / "runs/mine/models")}
        self.commits, self.experiments = [(commit, set()) for commit, _ in self.commits], []

    def stale(self):
        """After `git checkout` alone, the unlisted runs on the disk are still another commit's."""
        return stale(self.project) - {"unlisted.dvc"}

    def inputs(self):
        return tuple((self.project / name).read_bytes() for name in INPUTS)

    def restore(self, inputs):
        for name, content in zip(INPUTS, inputs, strict=True):
            if (self.project / name).read_bytes() != content:
                (self.project / name).write_bytes(content)

    def runs(self):
        with chdir(self.project):
            return runs_of(Params(), "mine")

    def listed_models(self):
        runs = self.runs()
        methods = ("mle", "mle_best", *runs.trained)
        return {f"{m}/{seed}/model.safetensors" for m in methods for seed in runs.seeds}

    def clean_run(self):
        """Each stage by hand, with no DVC and nothing left from any other run."""
        key = (str(leaves(load_yaml(self.project / "params.yaml"))), *self.inputs()[1:])
        if key not in self.clean:
            folder, runs = self.scratch / str(len(self.clean)), self.runs()
            for name in INPUTS:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.project / name, folder / name)
            cli(folder, "vocabulary", "mine")
            for seed in (f"--seed={seed}" for seed in runs.seeds):
                cli(folder, "pretrain", "mine", seed)
                for method in runs.trained:
                    cli(folder, "adversarial", "mine", method, seed)
                cli(folder, "evaluate", "mine", *runs.rows("text"), seed)
            cli(folder, "report", "mine")
            self.clean[key] = contents(folder / "runs"), contents(folder / "reports")
        return self.clean[key]

    def believe_dvc(self):
        if not self.stale():
            runs, reports = self.clean_run()
            ours = contents(self.project / "runs")
            assert not [name for name in runs if ours.get(name) != runs[name]]
            ours = contents(self.project / "reports")
            del ours["curves.vl.json"]
            assert not [name for name in ours | reports if ours.get(name) != reports.get(name)]
            self.models = self.models | self.listed_models()
            self.compared += 1


EDITS = (
    *(User.edit_a_setting, User.edit_a_setting, User.delete_the_overrides, User.add_a_sweep),
    *(User.edit_the_data, User.edit_own_code, User.list_or_unlist, User.list_or_unlist),
)
COMMANDS = (
    *(User.run, User.repro, User.run_with_an_edit, User.run_with_an_edit, User.run_with_a_kill),
    *(User.check_out_an_older_commit, User.run_an_experiment, User.apply_an_experiment),
    User.collect_garbage,
)


@pytest.mark.parametrize("seed", range(USERS))
def test_up_to_date_means_a_clean_runs_bytes_and_no_model_is_lost(own, tmp_path, seed):
    shutil.rmtree(own / "reports/published")
    edit_params(own, {"report": {"samples": 1}})  # so that the index is written again
    user = User(own, tmp_path, seed)
    # Shuffled, and not drawn, so that even a short run has every action.
    deck = []
    while len(deck) < ACTIONS:
        deck += user.rng.sample([*EDITS, *COMMANDS], len(EDITS) + len(COMMANDS))
    for action in (User.run, *deck[:ACTIONS], User.run, User.collect_garbage):
        print(action.__name__)
        action(user)
        user.believe_dvc()
    assert user.compared >= 3
