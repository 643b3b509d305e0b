"""Rows that are much shorter than the limit, and texts that are longer than an encoder's."""

import torch

from rankgan.core.devices import as_accelerator
from rankgan.data.sequences import Space
from rankgan.models.rankers import text_reader
from rankgan.models.rankers.text_cnn import TextCNN, TextCNNSettings
from tests.helpers import write_hub_model


def test_the_cnn_gives_the_features_of_the_whole_padded_row_from_its_first_columns():
    cnn = TextCNN(TextCNNSettings(filters=((1, 5), (4, 5)), dropout=0), Space(9, 200, True))
    tokens, seen = torch.zeros(3, 200).long(), []
    tokens[0, :6], tokens[1, :2] = torch.arange(1, 7), 8
    cnn.embedding.register_forward_pre_hook(lambda _, given: seen.append(given[0].shape))
    with as_accelerator():  # which reads every column
        whole = cnn(tokens)
    torch.testing.assert_close(cnn(tokens), whole)
    assert seen == [(3, 200), (3, 10)]
    with torch.no_grad():
        torch.testing.assert_close(cnn.eval()(tokens), whole)


@torch.no_grad()
def test_a_text_encoder_reads_a_long_text_to_its_end(tmp_path):
    name = str(write_hub_model(tmp_path / "bert", "BertModel"))
    reader = text_reader.TextReader(*text_reader.pretrained_parts(name)).eval()
    texts = ["a red cat " * 200 + end for end in ("sleeps", "runs fast")]
    tokenizer = text_reader.Tokenizer.from_str(reader.definition)
    found = reader.read([texts[0], "a fox", texts[1]])
    for vector, text in zip(found, [texts[0], "a fox", texts[1]], strict=True):
        windows = torch.tensor([tokenizer.encode(text).ids]).split(256, 1)
        hidden = torch.cat([reader.body(window).last_hidden_state[0] for window in windows])
        torch.testing.assert_close(vector, hidden.mean(0))
    assert not torch.allclose(found[0], found[2])
