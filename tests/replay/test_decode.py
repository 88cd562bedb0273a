import json

import pytest

import support


def rows(*words):
    return json.loads(support.run("decode", *words, "-f", "json").stdout)["rows"]


def test_a_word_is_explained():
    assert rows("12668202042") == [{"word": "0x12668202042", "op": "load", "level": "remote-DRAM",
                                    "snoop": "hit", "tlb": "hit", "lock": "unknown",
                                    "blocked": "unknown", "memory-region": None}]
    assert "another node's memory" in support.run("decode", "12668202042").stdout


def test_words_as_people_paste_them():
    assert rows(" 0X1026A100142,\r\n0x0000001e05080021 ") == rows("1026a100142", "1e05080021")


def test_every_bit_may_be_set():
    assert rows("f" * 16)[0]["word"] == "0x" + "f" * 16


@pytest.mark.parametrize("words", [[], [""], ["0x"], ["12g"], ["1" * 17], ["142", "+1"]])
def test_a_bad_word_is_refused(words):
    done = support.run("decode", *words, status=2)
    assert not done.stdout
    assert done.stderr.count("\n") == 1 and "data_src word" in done.stderr
