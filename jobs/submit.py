"""The file to give to spark-submit. It takes the same arguments as `morphtok`."""

from morphtok_jobs.cli import main

if __name__ == "__main__":
    main()
