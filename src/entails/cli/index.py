"""``entails index``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import entails
from entails._errors import EntailsError
from entails._progress import log
from entails.cli import options
from entails.cli.output import Exit, check_output, emit, emit_rows, format_for

app = typer.Typer(help="Keep statements and their vectors in a file, for 'entails search'.", no_args_is_help=True)

IndexFile = Annotated[Path, Argument(metavar="INDEX", help="The index file.")]
Model = Annotated[str | None, Option(help="A vector model. Default: the index's own, or 'vectors' (a 90 MB download).")]
Relatedness = Annotated[str | None, Option(help="A sentence encoder. Default: the index's own, or all-MiniLM-L6-v2.")]
Timeout = Annotated[float, Option(min=0, max=86_400, help="Seconds to wait for another writer.")]
Format = Annotated[options.Format | None, Option(help=options.FORMAT_HELP)]


@app.command()
def add(
    index: IndexFile,
    paths: Annotated[list[str], Argument(help="Documents, folders of them, or tables with a text column.")],
    exclude: Annotated[list[str] | None, Option(metavar="PATTERN", help="Skip these, as in .gitignore.")] = None,
    model: Model = None,
    relatedness: Relatedness = None,
    timeout: Timeout = 60,
    format: Format = None,
    output: options.Output = None,
    fast: options.Fast = False,
    device: options.Device = None,
    ray: options.Ray = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
) -> None:
    """Add files, or bring them up to date. Text that has not changed is not encoded again."""
    check_output(output, [str(index), *paths])
    columns = options.assignments(column, "--column", "text=body")
    running = {"fast": fast, "device": device, "ray": options.cluster(ray)}
    with entails.Index(index, model, relatedness=relatedness, timeout=timeout, **running) as opened:  # type: ignore[arg-type]
        change = opened.add_files(*paths, exclude=exclude or (), columns=columns, encoding=encoding, sheet=sheet)
    for unread in change.unread:
        log.warning("Not added: %s: %s", unread.path, unread.reason)
    emit(entails.render(change, format_for(format, output)), output)
    raise typer.Exit(Exit.NOT_CHECKED if change.unread else Exit.DONE)


@app.command()
def remove(
    index: IndexFile,
    paths: Annotated[list[str] | None, Argument(help="Files or folders whose statements are to go.")] = None,
    ids: Annotated[list[str] | None, Option("--id", help="A statement that is to go.")] = None,
    timeout: Timeout = 60,
    format: Format = None,
    output: options.Output = None,
) -> None:
    """Remove statements from the index. Their files are not touched."""
    if bool(paths) == bool(ids):
        raise EntailsError("Say what to remove: either files and folders, or --id.")
    check_output(output, [str(index), *(paths or ())])
    with entails.Index(index, create=False, timeout=timeout) as opened:
        change = opened.remove(ids) if ids else opened.remove_files(*paths or ())
    emit(entails.render(change, format_for(format, output)), output)


@app.command()
def rebuild(
    index: IndexFile,
    model: Model = None,
    relatedness: Relatedness = None,
    timeout: Timeout = 60,
    format: Format = None,
    output: options.Output = None,
    fast: options.Fast = False,
    device: options.Device = None,
    ray: options.Ray = None,
) -> None:
    """Encode the stored text again, as after a change of model. The same command resumes a run that was killed."""
    check_output(output, [str(index)])
    running = {"fast": fast, "device": device, "ray": options.cluster(ray)}
    with entails.Index(index, model, relatedness=relatedness, create=False, timeout=timeout, **running) as opened:  # type: ignore[arg-type]
        emit(entails.render(opened.rebuild(), format_for(format, output)), output)


@app.command()
def info(index: IndexFile, format: Format = None, output: options.Output = None) -> None:
    """Say what the index holds, and which model made its vectors."""
    check_output(output, [str(index)])
    with entails.Index(index, create=False) as opened:
        emit(entails.render(opened.info(), format_for(format, output)), output)


@app.command()
def export(index: IndexFile, output: options.Output = None) -> None:
    """Write the stored statements as JSON Lines. This needs no model."""
    check_output(output, [str(index)], rows=True)
    with entails.Index(index, create=False) as opened:
        emit_rows([statement.to_dict() for statement in opened.statements()], output)
