"""``entails embed``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails._files import replacing
from entails._progress import log
from entails.cli import options
from entails.cli.output import check_output


def embed(
    texts: Annotated[str, Argument(help="A table with a text column, a file with one text to a line, or '-'.")],
    output: Annotated[Path, Option("--output", "-o", help="A .npy file, with a row of log-odds for each text.")],
    model: Annotated[str | None, Option(help=options.VECTORS_HELP)] = None,
    fast: options.Fast = False,
    backend: options.BackendChoice = options.Backend.auto,
    device: options.Device = None,
    cache: options.Cache = True,
    max_length: options.MaxLength = None,
    ray: options.Ray = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Write the entailment vector of each text."""
    import numpy as np

    from entails.inputs.texts import read_texts

    if output.suffix.lower() != ".npy":
        raise EntailsError(f"{output}: vectors are written in NumPy's format. Give -o a name that ends in .npy.")
    check_output(output, [texts])
    found = read_texts(texts, options.reading(column, None, encoding, sheet))
    vectors = entails.load_vectors(options.model_spec(model, fast, backend, device, cache, max_length, ray)).encode(
        found
    )
    with replacing(output) as scratch, scratch.open("wb") as stream:
        np.save(stream, vectors)
    log.info("Wrote %d vectors of %d numbers to %s", *vectors.shape, output)
