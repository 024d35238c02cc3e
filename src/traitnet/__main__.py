from traitnet.cli import main

main()
