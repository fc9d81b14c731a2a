import sys

from tallybayes.cli import program

sys.exit(program())
