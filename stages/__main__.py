"""The `rankgan` program."""

from rankgan.commands.add import add
from rankgan.commands.caption import caption
from rankgan.commands.common import new_app, reported, under_dvc
from rankgan.commands.download import download
from rankgan.commands.init import init
from rankgan.commands.pipeline import pipeline, plan
from rankgan.commands.publish import publish
from rankgan.commands.rank import rank
from rankgan.commands.run import run
from rankgan.commands.sample import sample
from rankgan.commands.score import score
from rankgan.commands.study import study
from rankgan.commands.version import version

from .adversarial import adversarial
from .compare import compare
from .demo import demo
from .encoder import encoder
from .evaluate import evaluate
from .features import features
from .oracle import oracle
from .pretrain import pretrain
from .report import report
from .vocabulary import vocabulary

app = new_app(
    help="RankGAN and CAL: adversarial text generation and captioning.", no_args_is_help=True
)
app.callback()(reported(under_dvc))
for command in (
    *(init, add, download, run, publish, sample, rank, caption, score),
    *(demo, vocabulary, features, oracle, pretrain, adversarial),
    *(encoder, evaluate, compare, report, pipeline, version),
):
    app.command()(reported(command))
app.command(hidden=True)(reported(plan))
app.add_typer(study, name="study")

if __name__ == "__main__":
    app(prog_name="rankgan")
