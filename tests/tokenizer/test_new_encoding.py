"""The recipe in docs/architecture.md: a subclass and one line make an encoding."""

import sys
from types import SimpleNamespace

import numpy as np

from morphtok_core import Tokenizer
from morphtok_core.evaluation.assessment import assess_sample
from morphtok_core.tokenizer import folder
from morphtok_core.tokenizer.encoding import Encoding, Role


class ByteEncoding(Encoding):
    kind = "bytes"
    eos_id = pad_id = bos_id = 256
    names = (*map(str, range(256)), "end")
    roles = np.array([Role.BYTE] * 256 + [Role.SPECIAL], np.uint8)

    @classmethod
    def from_files(cls, header, files):
        return cls()

    def to_files(self):
        return {"format_version": 2, "encoding": "bytes", "kind": self.kind}, {}

    def __len__(self):
        return 257

    def encode(self, text):
        return list(text.encode())

    def decode(self, ids):
        return bytes(ids.tolist())


def test_it_is_saved_loaded_and_measured(tmp_path, monkeypatch):
    module = SimpleNamespace(ByteEncoding=ByteEncoding)
    monkeypatch.setitem(sys.modules, "morphtok_core.tokenizer.bytes", module)
    monkeypatch.setitem(folder._ENCODINGS, "bytes", "bytes:ByteEncoding")
    Tokenizer(ByteEncoding()).save(tmp_path)
    tokenizer = Tokenizer.load(tmp_path)
    ids, _ = tokenizer.encode_batch(["ab", "c"], add_eos=True)
    assert ids.tolist() == [97, 98, 256, 99, 256]
    assert tokenizer.decode(ids, skip_special=True) == "abc"
    assert assess_sample(tokenizer, ["text"], [True], [["ab cd"]]).overall.tokens_per_word == 2.5
