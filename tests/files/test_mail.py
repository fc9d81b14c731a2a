"""Mail in every container gives the words that its reader saw."""

import base64
import gzip
import io
import mailbox
import sys
from email.message import EmailMessage

import pytest

import tallybayes as tb
from tallybayes.files import read_table

HEAD = b"From: ann@example.org\nTo: bob@example.org\n"
CHINESE = "恭喜您中奖了，请马上联系我们领取奖金"


def message(subject, body):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["X-Spam-Flag"] = "ann@example.org", subject, "YES"
    mail.set_content(body)
    return mail


MAIL = {
    "ham": [message("lunch", "see you at noon\nFrom here it is near"), message("午饭", "中午见")],
    "spam": [message("prize", "win cash now"), message("中奖", CHINESE)],
}
ROWS = [
    (f"{mail['Subject']}\nann@example.org\n{mail.get_content().strip()}", label)
    for label, mails in MAIL.items()
    for mail in mails
]


def fill(box, mails):
    for mail in mails:
        box.add(mail)
    box.close()


@pytest.mark.parametrize("form", ["eml", "no ending", "mbox", "Thunderbird", "Maildir", "Maildir++", "Apple"])
def test_a_folder_or_a_mailbox_for_each_class(tmp_path, save, form):
    (root := tmp_path / "mail").mkdir()
    for label, mails in MAIL.items():
        if form in ("eml", "no ending"):
            for number, mail in enumerate(mails):
                save(bytes(mail).replace(b"\n", b"\r\n"), f"mail/{label}/{number}" + ".eml" * (form == "eml"))
        elif form == "Maildir":
            fill(mailbox.Maildir(root / label), mails)
            save("index", f"mail/{label}/dovecot-uidlist")
        elif form == "Maildir++":
            (root / "cur").mkdir(exist_ok=True)
            fill(mailbox.Maildir(root / f".{label}"), mails)
        else:
            name = {"mbox": f"{label}.mbox", "Thunderbird": label, "Apple": f"{label}.mbox/mbox"}[form]
            fill(mailbox.mbox(save("", f"mail/{name}")), mails)
            save("index", f"mail/{label}.msf")
    table = read_table(root)
    assert sorted(table.drop("file").rows()) == sorted(ROWS)
    assert table["file"].n_unique() == 4


def test_mailboxes_as_arguments(tmp_path, save):
    for label, mails in MAIL.items():
        fill(mailbox.mbox(tmp_path / f"{label}.mbox"), mails)
    content = (tmp_path / "ham.mbox").read_bytes().replace(b">From here", b"From here")
    paths = [save(gzip.compress(content), "ham.mbox.gz"), tmp_path / "spam.mbox"]
    assert read_table(paths).drop("file").rows() == ROWS
    assert read_table(paths[1])["file", "label"].rows() == [(f"{paths[1]}#{n}", None) for n in (1, 2)]


def test_parts(save):
    mail = message("offer", "see HTML")
    mail.add_alternative("<style>b{}</style><p>Cheap p<!-- x -->ills<br>to&nbsp;you<![if]>", subtype="html")
    mail.add_attachment(b"\0\1", "application", "pdf", filename="发票.pdf")
    mail.add_attachment("secret words", filename="notes.txt")
    mail.add_attachment(message("inner", "passed on"))
    assert read_table(save(bytes(mail), "a.eml"))["text"].item().split("\n") == [
        *("offer", "ann@example.org", "Cheap pills to you", "发票.pdf", "notes.txt"),
        *("inner", "ann@example.org", "passed on"),
    ]


@pytest.mark.parametrize("charset", [b"gb2312", b"us-ascii", b"no-such-set", b"base64"])
@pytest.mark.parametrize("is_encoded", [True, False])
def test_chinese_as_mail_programs_send_it(save, charset, is_encoded):
    raw = (text := CHINESE + "，朱镕基").encode("gbk")
    subject = b"=?%s?B?%s?=" % (charset, base64.b64encode(raw)) if is_encoded else raw
    content = HEAD + b"Subject: %s\nContent-Type: text/plain; charset=%s\n\n%s\n" % (subject, charset, raw)
    assert read_table(save(content, "a.eml"))["text"].item() == f"{text}\nann@example.org\n{text}"


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        (HEAD + b"Content-Type: multipart/mixed; boundary=x\n\n--x\n\ncut short", "cut short"),
        (HEAD + b"Content-Type: multipart/mixed; boundary=x\n\nno parts", "no parts"),
        (HEAD + b"Content-Transfer-Encoding: base64\n\nd2luIG5vdw!", "win now"),
        (HEAD + b"Content-Type: text/plain; charset=utf-8\n\ncaf\xe9 open", "open"),
        (HEAD + b"Subject: =?utf-8?B?A?=\n\nbody", "body"),
        (HEAD + b"Content-Type: message/rfc822\n\n" * 2000, ""),
        (b"", ""),
    ],
    ids=["cut", "boundary", "base64", "charset", "header", "nested", "empty"],
)
def test_a_damaged_message_is_named_and_stops_nothing(save, tmp_path, content, kept):
    save(content, "mail/spam/bad.eml")
    save(bytes(MAIL["spam"][0]), "mail/spam/good.eml")
    with pytest.warns(UserWarning, match=r"damaged messages.*: 1 \(.*bad.eml\)"):
        bad, good = read_table(tmp_path / "mail")["text"]
    assert (kept in bad, good) == (True, ROWS[2][0])


def test_an_article_is_not_mail(save, tmp_path):
    save(article := "From: Ann\nSubject: cars\nLines: 1\n\nfast", "news/autos/1")
    assert read_table(tmp_path / "news")["text"].item() == article


def test_a_filter_on_standard_input(command, tmp_path, monkeypatch):
    for label, mails in MAIL.items():
        fill(mailbox.mbox(tmp_path / f"{label}.mbox"), mails)
    command("fit", "ham.mbox", "spam.mbox", "-o", "model")

    def piped(*arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bytes(message("cash", "win a prize")))))
        return command(*arguments)[0]

    assert piped("predict", "model", "-", "--labels-only") == "file,label\nstandard input,spam\n"
    piped("update", "model", "-", "--label", "ham")
    assert tb.load("model").class_count_.tolist() == [3, 2]
