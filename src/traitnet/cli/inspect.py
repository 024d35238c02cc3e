from traitnet.cli.output import Output, check_output, emit
from traitnet.cli.reading import DEFAULT_READING, Files, Reading


def inspect(files: Files, /, *, reading: Reading = DEFAULT_READING, output: Output = None) -> None:
    """Show how the files were understood: each variable's role, type and values."""
    from traitnet.io.study import read as study

    check_output(output)
    emit(study.inspect(files, **reading.options()), output)
