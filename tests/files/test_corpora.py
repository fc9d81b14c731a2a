"""Folders of documents and files of lines, as tables and on the command line."""

import gzip
import io
import os
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest

import tallybayes as tb
from tallybayes.errors import TallyBayesError
from tallybayes.files import open_table, read_table

TEXTS = {
    "ham": ["see you at lunch today", "lunch is on me, my friend", "call me when you are home"],
    "spam": ["win a free prize now", "free cash prize, claim now", "you win cash, call now"],
}
ROWS = [(text, label) for label, texts in TEXTS.items() for text in texts]


def table_of(printed):
    return pl.read_csv(io.StringIO(printed))


@pytest.fixture
def corpus(save, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        save(text, f"corpus/{label}/{number}.txt")
    return tmp_path / "corpus"


@pytest.fixture
def model(command, corpus):
    command("fit", "corpus", "-o", "model")
    return "model"


def test_a_folder_for_each_class(corpus, save):
    save("deep down", "corpus/spam/2024/old")
    save("no class", "corpus/loose.txt")
    for clutter in (".DS_Store", "ham/Thumbs.db", ".git/HEAD", "__MACOSX/ham/0.txt"):
        save("clutter", f"corpus/{clutter}")
    with suppress(OSError):  # Windows may not allow it
        (corpus / "spam/again").symlink_to(corpus)
    table = read_table(corpus)
    assert table.columns == ["file", "text", "label"]
    assert table.drop("file").rows() == [("no class", None), *ROWS, ("deep down", "spam")]
    assert [Path(file).read_text() for file in table["file"]] == table["text"].to_list()


def test_folders_side_by_side_are_classes(corpus, save):
    assert read_table([corpus / "ham", corpus / "spam"]).drop("file").rows() == ROWS
    assert read_table(corpus / "ham")["label"].to_list() == [None] * 3
    assert read_table([corpus, save("unknown", "pool/a.txt").parent]).row(-1)[1:] == ("unknown", None)


def test_documents_come_in_batches(corpus, save, small_blocks):
    for number in range(40):
        save("word " * 20, f"corpus/spam/more/{number:02}")
    with open_table(corpus) as table:
        sizes = [batch.height for batch in table.batches()]
        assert (sum(sizes), max(sizes) < 6) == (46, True)
        assert table.locate(45) == str(corpus / "spam/more/39")


def test_each_document_has_its_own_encoding(save, tmp_path):
    text = "今天的西瓜很好吃，我们明天再去市场买一个\n真的"
    for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16"):
        save(text.replace("\n", "\r\n"), f"corpus/好/{encoding}", encoding)
    assert read_table(tmp_path / "corpus").drop("file").rows() == [(text, "好")] * 4


def test_texts_and_classes_are_not_interpreted(save, tmp_path):
    for label, text in [("01", "?"), ("1", "12"), ("NA", "")]:
        save(text, f"corpus/{label}/a.txt")
    assert read_table(tmp_path / "corpus").drop("file").rows() == [("?", "01"), ("12", "1"), ("", "NA")]


def test_web_pages_are_read_as_their_words(save, tmp_path):
    save("<style>p{}</style><p>V<b>ia</b>gra &amp; co<p>now<script>x()</script>", "corpus/spam/a.html")
    assert read_table(tmp_path / "corpus")["text"].to_list() == ["Viagra & co now"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        ("out.csv", b"a,b\n1,2\n", "tables among"),
        ("cut.gz", gzip.compress(b"words", mtime=0)[:-9], "cannot be opened"),
    ],
)
def test_a_file_that_is_no_document_is_named_and_stops_nothing(corpus, save, name, content, said):
    save(content, f"corpus/ham/{name}")
    with pytest.warns(UserWarning, match=rf"{said}.*: 1 \(.*{name}\)"):
        assert read_table(corpus).drop("file").rows() == ROWS


@pytest.mark.skipif(os.name == "nt", reason="names are Unicode there")
def test_a_name_that_is_not_utf8(corpus):
    (corpus / "ham" / os.fsdecode(b"caf\xe9")).write_text("tea")
    assert read_table(corpus).filter(text="tea")["label"].item() == "ham"


def test_train_and_test_are_no_classes(save, tmp_path):
    for name in ("news-train/good/1", "news-train/bad/1", "news-test/good/1", "news-test/bad/1"):
        save("some words", name)
    with pytest.raises(TallyBayesError, match=r"not its classes.*news-train"):
        tb.read_table(tmp_path)


def test_a_folder_of_tables_is_no_corpus(save, tmp_path):
    save("a,b\n1,2\n", "tables/2024/a.csv")
    with pytest.raises(TallyBayesError, match=r"a folder of tables.*--documents"):
        read_table(tmp_path / "tables")
    assert read_table(tmp_path / "tables", documents=True)["text"].to_list() == ["a,b\n1,2\n"]


@pytest.mark.parametrize("pattern", ["{}.txt", "sms.{}", "{}/part.txt"])
def test_a_file_of_lines_for_each_class(save, tmp_path, pattern):
    paths = [save("\n".join(texts), "lines/" + pattern.format(label)) for label, texts in TEXTS.items()]
    assert read_table(tmp_path / "lines", lines=True).rows() == ROWS
    assert read_table(paths, lines=True).rows() == ROWS


def test_a_blank_line_is_no_example(save):
    paths = [save("yes\n\n", "a.txt"), save("no\n", "b.txt")]
    assert read_table(paths, lines=True).rows() == [("yes", "a"), ("", None), ("no", "b")]


@pytest.mark.parametrize("form", ["__label__{1} {0}", "{0}\t__label__{1}", "__label__{1} , {0}"])
@pytest.mark.parametrize("lines", [False, True])
def test_fasttext_lines(save, small_blocks, form, lines):
    path = save("".join(form.format(*row) + "\n" for row in ROWS * 5) + "no label\n", "train.txt")
    assert read_table(path, lines=lines).rows() == [*ROWS * 5, ("no label", None)]


def test_several_labels_on_a_line(command, model, save):
    path = save("__label__a one\n__label__a __label__b two\n", "train.txt")
    assert "line 2 has several labels" in command("fit", path, "-o", "other", fails=True)[1]
    assert table_of(command("predict", model, path)[0]).height == 2


def test_every_form_of_a_corpus_gives_one_model(command, model, save):
    command("fit", save("".join(f"__label__{y} {x}\n" for x, y in ROWS), "train.txt"), "-o", "marked")
    command("fit", *(save("\n".join(TEXTS[y]), f"{y}.txt") for y in TEXTS), "--lines", "-o", "lines")
    assert tb.load(model).families_ == {"text": "text"}
    expected = tb.load(model).predict_proba(["free lunch"])
    for other in ("marked", "lines"):
        assert tb.load(other).predict_proba(["free lunch"]) == pytest.approx(expected)


@pytest.mark.parametrize("header", ["text\tlabel\n", "message\tkind\n", None])
def test_predict_names_each_file(command, corpus, save, header):
    rows = [f"{x}\t{y}\n" if header else f"{y}\t{x}\n" for x, y in ROWS]
    target = [] if header else ["--target", "column_1", "--no-header"]
    command("fit", save((header or "") + "".join(rows), "train.tsv"), *target, "-o", "model")
    files = [str(Path("corpus", label, f"{number}.txt")) for number, (_, label) in enumerate(ROWS)]
    for given in (["corpus"], ["corpus/ham", "corpus/spam"], files):
        result = table_of(command("predict", "model", *given)[0])
        assert result["file", "prediction"].rows() == [
            (file, y) for file, (_, y) in zip(files, ROWS, strict=True)
        ]
    assert "Learned 6 rows; 0 of them" in command("update", "model", "corpus")[1]


def test_a_table_is_never_taken_for_one_document(command, model, save):
    assert table_of(command("predict", model, save("id,Text\n1,win\n2,lunch\n", "new.txt"))[0]).height == 2
    assert "lacks the column 'text'" in command("predict", model, save("id,note\n1,win\n"), fails=True)[1]


def test_one_class_for_all_documents(command, model, save):
    command("update", model, save("cheap pills", "new.txt"), "--label", "spam")
    assert tb.load(model).class_count_.tolist() == [3, 4]
    assert "--target" in command("fit", save("x,y\n1,a\n"), "--label", "y", "-o", "other", fails=True)[1]


def test_a_model_with_no_text_refuses_documents(command, corpus, examples):
    command("fit", examples / "watermelon.csv", "-o", "model")
    assert "lacks the columns" in command("predict", "model", corpus, fails=True)[1]
    assert "one text column" in command("predict", "model", corpus, "--lines", fails=True)[1]


def test_an_output_never_replaces_a_document(command, model):
    assert "would change" in command("predict", model, "corpus", "-o", "corpus/ham/0.txt", fails=True)[1]
    for _ in range(2):
        command("predict", model, "corpus", "-o", "corpus/out.csv")
        command("fit", "corpus", "-o", "corpus/model")
    assert read_table("corpus/out.csv").height == 6


def test_the_likeliest_classes(command, save):
    data = save("x,y\np,a\np,a\np,c\nq,b\nq,c\n")
    command("fit", data, "-o", "model")
    every, two = (table_of(command("predict", "model", data, *more)[0]) for more in ([], ["--classes", "2"]))
    assert two.columns == ["prediction", "class_1", "p_1", "class_2", "p_2"]
    assert two.row(0) == ("a", "a", every["p_a"][0], "c", every["p_c"][0])
    assert table_of(command("predict", "model", data, "--classes", "9")[0]).columns[-1] == "p_3"
