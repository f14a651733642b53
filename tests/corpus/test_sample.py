import pytest

from morphtok_core import sample


@pytest.mark.parametrize(("language", "count"), [("es", 60), ("en", 50)])
def test_the_packed_sample_holds_its_sources(read, tmp_path, language, count):
    reading = read(sample.write_sample(tmp_path)[language])
    assert reading.texts == sample.documents(language)
    assert len(set(reading.texts)) == count
    assert not any("\n== " in text for text in reading.texts)


def test_packing_again_changes_no_file(read, tmp_path):
    before, after = (read(*sample.write_sample(tmp_path).values()).plan for _ in range(2))
    assert before == after
