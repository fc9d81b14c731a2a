"""Tables in the encodings that Windows and older programs save."""

import pytest

from tallybayes.errors import TallyBayesError
from tallybayes.files import read_table

CELLS = [
    ("cp1251", "Москва Казань Самара"),
    ("cp1251", "да нет"),
    ("koi8-r", "Москва Казань Самара"),
    ("cp1253", "Αθήνα Πάτρα"),
    ("cp1256", "القاهرة الرياض"),
    ("cp1250", "Łódź Kraków Gdańsk"),
    ("cp1250", "mężczyzna kobieta"),
    ("cp1254", "İstanbul Şanlıurfa Muğla"),
    ("cp1254", "evet hayır"),
    ("cp1252", "München Köln Düsseldorf"),
    ("cp1252", "25°C 30°C"),
    ("cp1252", "£2 €3.50 4€"),
    ("euc-jp", "東京 大阪 さいたま"),
    ("cp932", "はい いいえ"),
    ("big5", "台北 高雄 台中"),
    ("gbk", "是 否"),
    ("utf-16-le", "plain words"),
    ("utf-16-be", "sí no"),
]


def table_with(cells):
    return "n,value\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(("encoding", "words"), CELLS)
@pytest.mark.parametrize("times", [1, 100])
def test_a_few_words_tell_the_encoding(save, encoding, words, times):
    cells = words.split() * times
    table = read_table(save(table_with(cells), encoding=encoding), kinds={"value": "text"})
    assert table["value"].to_list() == cells


def test_one_byte_that_1252_lacks_among_the_first_words(save):
    cells = ["München", "Köln", "Düsseldorf", "Nürnberg\x81"]
    assert read_table(save(table_with(cells), encoding="latin-1"))["value"].to_list() == cells


def test_the_advice_for_a_late_one_works(save):
    cells = [*(f"München {n}" for n in range(2000)), "Köln\x81"]
    path = save(table_with(cells), encoding="latin-1")
    with pytest.raises(TallyBayesError, match=r"line 2,002: .*--encoding.*latin-1") as raised:
        read_table(path)
    assert "cp1252" not in str(raised.value)
    assert read_table(path, encoding="latin-1")["value"].to_list() == cells


def test_windows_euro_sign_in_gbk_is_named_by_its_line(save):
    content = table_with(["北京", "上海", "广州", "$5元"]).encode("gbk").replace(b"$", b"\x80")
    with pytest.raises(TallyBayesError, match="line 5: this is not GB18030"):
        read_table(save(content))
