"""A morphtok tokenizer for transformers. `morphtok export` copies this file into its folder.

The encoder is morphtok's compiled one where that is installed. Elsewhere it is the pure-Python one
in `morphtok_code.zip`, which gives the same IDs more slowly.
"""

import contextlib
import importlib
import importlib.util
import io
import itertools
import sys
import tempfile
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import PythonBackend

CODE_FILE = "morphtok_code.zip"
_EOS, _PAD, _OTHER_SPECIALS = 0, 1, slice(2, 19)


def _open(files: dict[str, bytes]) -> Any:
    if importlib.util.find_spec("morphtok_core"):
        morphtok = importlib.import_module("morphtok_core")
        # The installed release may be older than this folder.
        with contextlib.suppress(morphtok.MorphtokError):
            return morphtok.Tokenizer.from_files(files)
    # The bundled package is named after its contents, so two releases can share a process.
    package = zipfile.ZipFile(io.BytesIO(files[CODE_FILE])).namelist()[0].partition("/")[0]
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, CODE_FILE)
        archive.write_bytes(files[CODE_FILE])
        sys.path.append(str(archive))
        try:
            standalone = importlib.import_module(f"{package}.tokenizer.standalone")
        finally:
            sys.path.remove(str(archive))
    try:
        return standalone.StandaloneTokenizer(files)
    except ModuleNotFoundError as error:
        raise ImportError(f"This tokenizer needs `pip install {error.name}`.") from error


class MorphtokTokenizer(PythonBackend):
    # Every file that a tokenizer of any kind may have, so that the hub fetches them all.
    vocab_files_names = {  # noqa: RUF012
        "header_file": "morphtok.json",
        "alphabet_file": "alphabet.json",
        "entries_file": "entries.bin",
        "index_file": "index.json",
        "letters_file": "index.letters.npy",
        "offsets_file": "index.offsets.npy",
        "cuts_file": "index.cuts.npy",
        "classes_file": "index.classes.npy",
        "weights_file": "index.weights.npy",
        "stems_file": "index.stems.npy",
        "sentencepiece_file": "sentencepiece.model",
        "listing_file": "vocab.tsv",
        "notice_file": "NOTICE",
        "code_file": CODE_FILE,
    }
    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    _auto_class = "AutoTokenizer"  # Makes `save_pretrained` copy this file.

    def __init__(self, **kwargs: Any) -> None:
        paths = {name: kwargs.pop(key, None) for key, name in self.vocab_files_names.items()}
        self._files = {name: Path(path).read_bytes() for name, path in paths.items() if path}
        self._names: list[str] = self._tokenizer.token_names
        self._ids = {name: number for number, name in enumerate(self._names)}
        defaults: dict[str, Any] = {
            "eos_token": self._names[_EOS],
            "bos_token": self._names[_EOS],  # In the shards, a document follows an end-of-text.
            "pad_token": self._names[_PAD],
            "extra_special_tokens": self._names[_OTHER_SPECIALS],
            "clean_up_tokenization_spaces": False,
        }
        added = {end: kwargs.pop(f"add_{end}_token", None) for end in ("bos", "eos")}
        super().__init__(**defaults | kwargs)  # type: ignore[no-untyped-call]
        self._add_ends(**added)

    @property
    def add_bos_token(self) -> bool:
        return self.special_tokens_pattern in ("bos", "bos_eos")

    @add_bos_token.setter
    def add_bos_token(self, value: bool) -> None:
        self._add_ends(bos=value)

    @property
    def add_eos_token(self) -> bool:
        return self.special_tokens_pattern in ("eos", "bos_eos")

    @add_eos_token.setter
    def add_eos_token(self, value: bool) -> None:
        self._add_ends(eos=value)

    def _add_ends(self, bos: bool | None = None, eos: bool | None = None) -> None:
        """Keep both choices in the base class's pattern: `save_pretrained` drops the flags."""
        bos = self.add_bos_token if bos is None else bos
        eos = self.add_eos_token if eos is None else eos
        pattern = "_".join(["bos"] * bos + ["eos"] * eos) or "none"
        self.special_tokens_pattern = self.init_kwargs["special_tokens_pattern"] = pattern

    @cached_property
    def _tokenizer(self) -> Any:
        return _open(self._files)

    def __getstate__(self) -> dict[str, Any]:
        # The encoder holds caches that do not pickle, so a copy opens its own.
        return {key: value for key, value in vars(self).items() if key != "_tokenizer"}

    @property
    def vocab_size(self) -> int:
        return len(self._names)

    def get_vocab(self) -> dict[str, int]:
        return self._ids | self.added_tokens_encoder

    def _tokenize(self, text: str, **kwargs: Any) -> list[str]:
        return [self._names[number] for number in self._tokenizer.encode(text)]

    def _convert_token_to_id(self, token: str) -> int | None:
        return self._ids.get(token)

    def _convert_id_to_token(self, index: int) -> str:
        if not 0 <= index < len(self._names):
            raise IndexError(f"{index} is not an ID: they go from 0 to {len(self) - 1}.")
        return self._names[index]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        # A token that is not ours came from `add_tokens`, and stands for its own name.
        return "".join(
            self._tokenizer.decode([self._ids[token] for token in run]) if ours else "".join(run)
            for ours, run in itertools.groupby(tokens, self._ids.__contains__)
        )

    def _decode(
        self, token_ids: Any, skip_special_tokens: bool = False, *args: Any, **kwargs: Any
    ) -> str:
        decode = super()._decode
        if isinstance(token_ids, int) or not skip_special_tokens:
            return decode(token_ids, skip_special_tokens, *args, **kwargs)
        # What follows a special token starts a text, so each stretch is decoded alone.
        stretches = itertools.groupby(map(int, token_ids), set(self.all_special_ids).__contains__)
        return "".join(decode(list(ids), True, *args, **kwargs) for _, ids in stretches)

    def save_vocabulary(
        self, save_directory: str, filename_prefix: str | None = None
    ) -> tuple[str, ...]:
        prefix = f"{filename_prefix}-" if filename_prefix else ""
        paths = {name: Path(save_directory, prefix + name) for name in self._files}
        for name, path in paths.items():
            path.write_bytes(self._files[name])
        return tuple(map(str, paths.values()))
