"""`python -m kanosa` runs the command line."""

from kanosa.cli import main

main()
