from traitnet.cli import run

run()
