"""How consistent public NLI models are, on captions of one image and on SNLI test pairs."""

from common import MINILM, XSMALL, arguments, caption_triples, figures, report, rows

import entails

MODELS = [
    XSMALL,
    MINILM,
    "cross-encoder/nli-deberta-v3-small",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
]

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--model", action="append")
    parser.add_argument("--images", type=int, default=300)
    parser.add_argument("--pairs", type=int, default=500)
    options = parser.parse_args()
    groups, pairs = caption_triples(options.data, options.images), rows(options.data, "snli/test")
    result = {}
    for name in options.model or MODELS:
        judge = entails.load_judge(name)
        on_captions, on_snli = (
            entails.audit(groups, judge, sample="all"),
            entails.audit(pairs, judge, sample=options.pairs),
        )
        result[name] = {
            "mirror": figures(on_captions.rules["mirror"]),
            "transitivity": figures(on_captions.rules["transitivity"]),
            "label_shares": on_captions.judges[""].label_shares,
            "snli_mirror": figures(on_snli.rules["mirror"]),
            "snli_accuracy": on_snli.accuracy,
        }
    report("consistency", result)
