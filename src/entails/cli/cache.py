"""``entails cache``."""

from dataclasses import asdict
from typing import Annotated

import typer

import entails
from entails.cli import options
from entails.cli.output import emit, format_for

app = typer.Typer(help="Show or clear cached scores and exported models.", no_args_is_help=True)


def _contents(cache: "entails.CacheInfo") -> str:
    return (
        f"{cache.scores:,} scores and vectors ({cache.score_bytes / 1e6:,.1f} MB) and "
        f"{cache.exports:,} exports ({cache.export_bytes / 1e6:,.1f} MB)"
    )


@app.command()
def info(
    format: Annotated[options.Format | None, typer.Option(help=options.FORMAT_HELP)] = None,
    output: options.Output = None,
) -> None:
    """Say where the cache is, and its size. The variable ENTAILS_CACHE moves it."""
    from entails.reports.formatting import to_json

    cache = entails.cache_info()
    as_json = format_for(format, output) == "json"
    emit((to_json(asdict(cache), indent=2) if as_json else f"{cache.path} holds {_contents(cache)}.") + "\n", output)


@app.command()
def clear() -> None:
    """Delete cached scores and exported models. Downloaded models stay."""
    cache = entails.clear_cache()
    emit(f"Removed {_contents(cache)} from {cache.path}.\n", None)
