"""A sentence-embedding model on ONNX Runtime. Importing this is slow."""

import math
import os
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from verdict_client.engine.calls.retrying import Stopped
from verdict_client.engine.providers.local.classifier import Vectors
from verdict_client.engine.providers.local.sources import ModelFiles
from verdict_shared.normalisation import unicode_pattern

_MAX_WINDOW = 256  # such models are trained on short passages, and attention costs the square of the length
_BATCH_TOKENS = 512
_MAX_THREADS = 4


class Embedder:
    """Safe to share between threads."""

    def __init__(self, files: ModelFiles) -> None:
        tokenizer = Tokenizer.from_file(files.tokenizer)
        window = min(tokenizer.truncation.max_length if tokenizer.truncation else _MAX_WINDOW, _MAX_WINDOW)
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        self._unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        self._opening, self._closing = self._special_tokens()
        self._window_tokens = window - len(self._opening) - len(self._closing)
        self._session = onnxruntime.InferenceSession(files.weights, _session_options(), ["CPUExecutionProvider"])
        self._input_names = [each.name for each in self._session.get_inputs()]
        self._size = self._sum_vectors([self.tokenize("a")]).shape[1]  # another kind of model fails here, once
        self._batch_tokens = _BATCH_TOKENS if self._gives_same_in_batches() else 0

    def tokenize(self, text: str) -> list[int]:
        """Tokenizes the whole text. A `[SEP]` in it is ordinary text."""
        return self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def unknown_share(self, text: str, tokens: Sequence[int]) -> float:
        """The share of the text's letters for which the model has no token."""
        if self._unknown.isdisjoint(tokens):
            return 0.0
        letters = unknown = 0.0
        for word, count in Counter(unicode_pattern(r"[\p{L}\p{M}]+").findall(text)).items():
            if pieces := self.tokenize(word):
                letters += count * len(word)
                unknown += count * len(word) * sum(piece in self._unknown for piece in pieces) / len(pieces)
        return unknown / letters if letters else 1.0

    def embed(self, texts: Sequence[Sequence[int]], stop: threading.Event) -> Vectors:
        """For each text's tokens, the direction of the mean of their vectors. A long text is read in even windows."""
        rows, windows = [], []
        for row, tokens in enumerate(texts):
            count = max(1, math.ceil(len(tokens) / self._window_tokens))
            rows += [row] * count
            windows += [
                tokens[len(tokens) * each // count : len(tokens) * (each + 1) // count] for each in range(count)
            ]
        totals = np.zeros((len(texts), self._size), dtype=np.float32)
        for members in self.batches(windows):
            if stop.is_set():
                raise Stopped
            np.add.at(totals, [rows[each] for each in members], self._sum_vectors([windows[each] for each in members]))
        totals /= np.linalg.norm(totals, axis=1, keepdims=True)
        return totals

    def batches(self, texts: Sequence[Sequence[int]]) -> Iterator[list[int]]:
        """The positions of texts to read together. They have one length, since padding changes the last digits."""
        by_length: defaultdict[int, list[int]] = defaultdict(list)
        for position, tokens in enumerate(texts):
            by_length[len(tokens)].append(position)
        # Sorted, so that a long text's windows are added up in one order, whatever it is read with.
        for length, positions in sorted(by_length.items()):
            size = max(1, self._batch_tokens // (length + 1))
            yield from (positions[start : start + size] for start in range(0, len(positions), size))

    def _gives_same_in_batches(self) -> bool:
        """Whether a batch gives exactly what its texts give alone. A quantised model scales by the whole batch."""
        if self._session.get_inputs()[0].shape[:1] == [1]:
            return False
        windows = [self.tokenize(f"{word} " * 8)[:4] for word in ("a", "red", "9")]
        return np.array_equal(self._sum_vectors(windows), [self._sum_vectors([each])[0] for each in windows])

    def _sum_vectors(self, windows: Sequence[Sequence[int]]) -> Vectors:
        ids = np.array([[*self._opening, *window, *self._closing] for window in windows], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors = self._session.run(None, {name: known[name] for name in self._input_names if name in known})[0]
        if vectors.shape[:-1] != ids.shape:
            raise ValueError("its first output is not a vector for each token")
        totals: Vectors = vectors.sum(axis=1, dtype=np.float32)
        return totals

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """What the tokenizer puts before and after a text, which each window needs."""
        bare, framed = self.tokenize("a"), self._tokenizer.encode("a").ids
        start = framed.index(bare[0])
        return framed[:start], framed[start + len(bare) :]


def _session_options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # A few threads speed up a lone caller. They sleep when idle, since spinning takes the cores from other callers.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    options.intra_op_num_threads = min(cores, _MAX_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # its errors are raised, so they need not be printed too
    return options
