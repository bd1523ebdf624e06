"""`spm()`, against the `sentencepiece` package."""

import random
import re
from importlib.metadata import files
from pathlib import Path

from huggingface_hub import hf_hub_download
from sentencepiece import SentencePieceProcessor

from .command import answer

MODEL = "FacebookAI/xlm-roberta-base"
START, PAD, END, UNKNOWN = range(4)


def assert_same_ids(folder: Path, lines: list[str]) -> None:
    model = hf_hub_download(MODEL, "sentencepiece.bpe.model")
    (folder / "lines.txt").write_text("".join(f"{line}\n" for line in lines))
    rows = answer(folder, f'spm("lines.txt", "{model}")').tolist()
    encoded = SentencePieceProcessor(model_file=model).encode(lines)
    for line, row, pieces in zip(lines, rows, encoded, strict=True):
        wanted = [START, *(piece + 1 if piece else UNKNOWN for piece in pieces[:510]), END]
        assert row == wanted + [PAD] * (len(row) - len(wanted)), line


def test_translated_sentences_have_the_same_ids(tmp_path: Path) -> None:
    """Django's message catalogues are real text in about a hundred languages."""
    by_language: dict[str, set[str]] = {}
    for path in files("django") or []:
        if path.match("conf/locale/*/LC_MESSAGES/django.po"):
            messages = re.findall(r'^msgstr\S* "(.{12,})"$', path.read_text("utf-8"), re.MULTILINE)
            by_language[path.parts[-3]] = set(messages)
    lines = sorted(set().union(*by_language.values()))
    languages = sum(map(bool, by_language.values()))
    print(f"\n{len(lines):,} lines in {languages} languages")
    assert len(lines) >= 2000 and languages >= 50
    assert_same_ids(tmp_path, lines)


def test_odd_characters_and_repeats_have_the_same_ids(tmp_path: Path) -> None:
    """These reach the character map, unknown pieces and ties between paths."""
    draw = random.Random(1)
    blocks = [(0x20, 0x7F), (0xA0, 0x370), (0x1100, 0x1200), (0x2000, 0x2200), (0x3000, 0x3400)]
    blocks += [(0xFB00, 0xFEFF), (0xFF00, 0xFFF0), (0x1D400, 0x1D800), (0x1F300, 0x1F700)]

    def run_of_one_character() -> str:
        character = chr(draw.randrange(*draw.choice(blocks)))
        return character * draw.choice([1, 1, 1, 2, 9]) + draw.choice(["", "", " ", "  ", "\t"])

    lengths = (draw.randrange(60) for _ in range(2000))
    assert_same_ids(tmp_path, ["".join(run_of_one_character() for _ in range(n)) for n in lengths])
