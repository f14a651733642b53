"""`python -m morphtok_jobs`, which is how torchrun starts `pretrain`."""

from morphtok_jobs.cli import main

main()
