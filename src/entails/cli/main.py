"""The ``entails`` command: its subcommands, its messages, and how it fails."""

import io
import logging
import sys
from typing import Annotated

import typer

import entails
from entails._errors import EntailsError
from entails._progress import log
from entails.cli import audit, cache, embed, evaluate, index, options, predict, repair, search, train
from entails.cli.output import Exit

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    predict.predict,
    audit.audit,
    repair.repair,
    train.train,
    evaluate.evaluate,
    embed.embed,
    search.search,
):
    app.command()(command)
app.add_typer(index.app, name="index")
app.add_typer(cache.app, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"entails {entails.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Show only warnings and errors.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Natural language inference that holds together across examples."""
    log.setLevel(logging.WARNING if quiet else logging.INFO)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from entails.reports.formatting import printable

        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    handler = _Messages()
    log.addHandler(handler)
    try:
        app(options.with_ray_address(sys.argv[1:] if arguments is None else arguments), prog_name="entails")
    except EntailsError as error:
        log.error("%s", error)
        sys.exit(Exit.BAD_INPUT)
    except OSError as error:
        log.error("%s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
        sys.exit(Exit.BAD_INPUT)
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
