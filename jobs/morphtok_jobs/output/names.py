"""The names that morphtok owns in an output folder."""

from morphtok_core.shards import manifest

MARKER = ".morphtok"
MANIFEST = manifest.FILE
SHARDS = "shards"
KEPT_HASHES = "hashes"
LEFT_OUT = "left_out"
TOKENIZER = "tokenizer"
COUNTS = "counts"
COVERAGE = f"{COUNTS}/coverage.json"  # It describes the tokenizer, and is published with it.
HASHES = f"{COUNTS}/hashes"
LANGUAGES = f"{COUNTS}/languages.json"
REPORTS = ("report.html", "report.json")
# What makes an output finished. The manifest is first, because it must be the first to go.
FINISHED = (MANIFEST, SHARDS, KEPT_HASHES, LEFT_OUT, *REPORTS)

# Tasks write only here. Each name below a task's folder is decided by its content, so a straggler
# from another run can only write the same bytes again, or a file that nobody reads.
WORK = "_work"
TERMS = f"{WORK}/recipe.json"  # what decides the unfinished shards
JOURNAL = f"{WORK}/publishing.json"
ABANDONED = f"{WORK}/abandoned.json"  # a journal that was given up, and shows whose its files are
DRAFTS = f"{WORK}/drafts"  # what the driver stages, in a folder for each holder of the lease
STAGED_COUNTS = f"{WORK}/counts"
STAGED_HASHES = f"{WORK}/hashes"
DUPLICATES = f"{WORK}/duplicates"
PROGRESS = f"{WORK}/progress"
LEARNT = f"{WORK}/learnt"  # a tokenizer that waits for its shards
