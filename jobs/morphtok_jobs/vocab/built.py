"""`counts/coverage.json`: what `tokenizer/` was built from, and how it does."""

from typing import Literal

from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.evaluation.assessment import Assessment
from morphtok_jobs.output.names import COVERAGE


class Built(BaseModel):
    format_version: Literal[1] = 1
    fingerprint: str
    corpus: str
    assessment: Assessment

    def save(self, out: str) -> None:
        storage.write_bytes(storage.join(out, COVERAGE), self.model_dump_json().encode())


def read_built(out: str) -> Built | None:
    """All of it can be measured again, so a file that is of no use is as good as none."""
    try:
        built = Built.model_validate_json(storage.read_bytes(storage.join(out, COVERAGE)))
    except (storage.NotFoundError, ValueError):
        return None
    assessment = built.assessment
    # Release 0.1.0 stored neither flag, and `bpe` was its only kind without a curve.
    if "sampled" not in assessment.model_fields_set and not assessment.curve:
        assessment.sampled = assessment.commonest.subwords = True
    return built
