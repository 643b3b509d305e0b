"""The `rankgan` program."""

from rankgan.cli.caption import caption
from rankgan.cli.common import new_app, reported, under_dvc
from rankgan.cli.data import add, download, init
from rankgan.cli.export import export
from rankgan.cli.pipeline import pipeline, run, version
from rankgan.cli.publish import publish
from rankgan.cli.respond import respond
from rankgan.cli.score import score
from rankgan.cli.study import study
from rankgan.cli.text import rank, sample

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
    *(init, add, download, run, publish, sample, respond, rank, caption, export, score),
    *(demo, vocabulary, features, oracle, pretrain, adversarial),
    *(encoder, evaluate, compare, report, pipeline, version),
):
    app.command()(reported(command))
app.add_typer(study, name="study")

if __name__ == "__main__":
    app(prog_name="rankgan")
