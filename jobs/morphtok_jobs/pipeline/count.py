"""`count`."""

from morphtok_jobs.count.counts import Counts
from morphtok_jobs.count.job import count_corpus, warn_of_skipped
from morphtok_jobs.duplicates.job import deduplicated
from morphtok_jobs.output.folder import outdated_by_counts
from morphtok_jobs.output.names import COUNTS, WORK
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.languages import plan_vocabulary, recorded_languages
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context


def count_pipeline(settings: Settings) -> Counts:
    """Bring `OUT/counts/` up to date. Shards that were there go once that has worked."""
    guard = Guard(settings, [COUNTS, *outdated_by_counts(settings.out)])
    guard.prepare()
    corpus = guard.plan()
    plan = plan_vocabulary(settings, corpus)
    with guard.claim() as output:
        guard.refuse_finished()
        with (
            recorded_languages(output, settings, corpus, plan),
            spark_context(settings.master) as context,
            deduplicated(context, output, corpus) as corpus,
        ):
            counts = count_corpus(context, output, corpus, plan.counting)
        if outdated := outdated_by_counts(output.url):
            output.publish(outdated, [], spent=WORK)
    warn_of_skipped(counts, corpus)
    return counts
