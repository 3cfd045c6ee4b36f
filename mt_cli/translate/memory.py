"""Recent results, so that a line which comes again in a long stream is not translated again."""

from collections import OrderedDict

from mt_cli.translate.translator import Translation, Translator

MAX_BYTES = 120 << 20


class RememberingTranslator:
    def __init__(self, translator: Translator, beam: int | None, nbest: int) -> None:
        self._translator, self._beam, self._nbest = translator, beam, nbest
        self._results: OrderedDict[str, Translation] = OrderedDict()  # the least recently used first
        self._size = 0

    def translate(self, lines: list[str]) -> list[Translation]:
        new = [line for line in dict.fromkeys(lines) if line not in self._results]
        for line, result in zip(new, self._translator.translate(new, self._beam, self._nbest), strict=True):
            self._results[line] = result
            self._size += _size(result)
        results = [self._results[line] for line in lines]
        for line in lines:
            self._results.move_to_end(line)
        while self._size > MAX_BYTES:
            self._size -= _size(self._results.popitem(last=False)[1])
        return results


def _size(result: Translation) -> int:
    """Roughly, with Python's own overhead."""
    return (
        400 + 200 * len(result.warnings) + sum(250 + 2 * len(result.source) + 2 * len(one.text) for one in result.nbest)
    )
