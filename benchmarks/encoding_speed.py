"""How fast the bundled model encodes, against sentence-transformers on its base."""

from functools import partial

from common import SENTENCE_ENCODER, arguments, median_seconds, report, rows, sentences, whole_premises
from sentence_transformers import SentenceTransformer

import entails

if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    pairs = [row for name in ("snli/dev", "mnli/dev_matched") for row in whole_premises(rows(data, name), 400)]
    texts = sentences(pairs)
    models = {
        "sentence-transformers": SentenceTransformer(SENTENCE_ENCODER, device="cpu"),
        "default": entails.load_vectors(cache=False, device="cpu"),
        "fast": entails.load_vectors(cache=False, device="cpu", fast=True),
    }
    for model in models.values():
        model.encode(texts[:64])
    seconds = median_seconds({name: partial(model.encode, texts) for name, model in models.items()}, 3)
    exact, rounded = ([row["label"] for row in entails.predict(pairs, models[name])] for name in ("default", "fast"))
    report(
        "encoding_speed",
        {
            "texts": len(texts),
            "peer_texts_per_second": len(texts) / seconds["sentence-transformers"],
            "speed": {name: seconds["sentence-transformers"] / seconds[name] for name in ("default", "fast")},
            "same_labels_with_fast": sum(a == b for a, b in zip(exact, rounded, strict=True)) / len(pairs),
        },
    )
