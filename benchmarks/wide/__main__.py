import sys

from benchmarks.wide import run

run(*sys.argv[1:])
