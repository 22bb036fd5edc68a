"""``entails search``."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails.cli import options
from entails.cli.index import Format, IndexFile, Model, Relatedness
from entails.cli.output import check_output, emit, format_for


class Relation(StrEnum):
    contradicts = "contradicts"
    entails = "entails"
    entailed_by = "entailed-by"


def search(
    index: IndexFile,
    text: Annotated[str | None, Argument(help="The query.")] = None,
    relation: Annotated[Relation, Option(help="Read as: result RELATION text.")] = Relation.contradicts,
    k: Annotated[int, Option("-k", min=1, help="How many results.")] = 10,
    queries: Annotated[
        str | None, Option(help="A file of queries, in place of TEXT: a table, or one to a line.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Filter. Repeat a name to allow several values.")
    ] = None,
    verify: Annotated[bool, Option("--verify", help="Rank the shortlist again with a cross-encoder (290 MB).")] = False,
    judge: Annotated[str | None, Option(help="Verify with this model.")] = None,
    shortlist: Annotated[int | None, Option(help="How many to verify. Default: twice -k, and at least 20.")] = None,
    weight: Annotated[float | None, Option(help="That of the relation against relatedness.")] = None,
    exact: Annotated[
        bool | None,
        Option("--exact/--approximate", help="Default: approximate from a million texts.", show_default=False),
    ] = None,
    model: Model = None,
    relatedness: Relatedness = None,
    format: Format = None,
    output: options.Output = None,
    fast: options.Fast = False,
    device: options.Device = None,
    ray: options.Ray = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Find the stored statements that contradict a text, entail it, or are entailed by it."""
    from entails.inputs.texts import read_texts

    if (text is None) == (queries is None):
        raise EntailsError("Give one query in quotes, or a file of them with --queries.")
    check_output(output, [str(index), queries])
    filters: dict[str, list[str]] = {}
    for given in where or ():
        ((name, value),) = options.assignments([given], "--where", "team=billing").items()
        filters.setdefault(name, []).append(value)
    texts = [text] if text is not None else read_texts(str(queries), options.reading(column, None, encoding, sheet))
    running: dict[str, Any] = {"fast": fast, "device": device, "ray": options.cluster(ray)}
    with entails.Index(index, model, relatedness=relatedness, create=False, **running) as opened:
        found = opened.search_many(
            texts,
            relation.value,
            k=k,
            where=filters,
            verify=judge or verify,
            shortlist=shortlist,
            weight=weight,
            exact=exact,
        )
    emit(entails.render(found if queries else found[0], format_for(format, output)), output)
