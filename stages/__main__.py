"""The `rankgan` program."""

from .adversarial import adversarial
from .caption import caption
from .common import new_app, reported
from .compare import compare
from .demo import demo
from .download import download
from .encoder import encoder
from .evaluate import evaluate
from .features import features
from .init import init
from .oracle import oracle
from .pipeline import pipeline
from .pretrain import pretrain
from .report import report
from .sample import sample
from .score import score
from .study import study
from .version import version
from .vocabulary import vocabulary

app = new_app(
    help="RankGAN and CAL: adversarial text generation and captioning.", no_args_is_help=True
)
for command in (
    *(init, download, sample, caption, score),
    *(
        demo,
        oracle,
        vocabulary,
        features,
        pretrain,
        adversarial,
        encoder,
        evaluate,
        compare,
        report,
    ),
    *(pipeline, version),
):
    app.command()(reported(command))
app.add_typer(study, name="study")

if __name__ == "__main__":
    app(prog_name="rankgan")
