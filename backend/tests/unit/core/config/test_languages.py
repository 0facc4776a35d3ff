import pytest

from core.util.language import language_of


@pytest.mark.parametrize(
    ("message", "earlier", "language"),
    [
        ("年假有几天?", [], "zh"),
        ("Python asyncio 教程", [], "zh"),
        ("修复 src/app/login.py 的 NullPointerException", [], "zh"),
        ("What does 年假 mean?", [], "en"),
        ("Error: the connection was refused by the server\n这是什么意思", [], "zh"),
        ("看看这个\nError: the connection was refused by the server", [], "zh"),
        ("Translate this:\n年假有几天\nand keep it short", [], "en"),
        ("A-1042", ["我要退款"], "zh"),
        ("Where is it now?", ["我要退款"], "en"),
        ("", [], "en"),
    ],
)
def test_the_language_of_a_message(message, earlier, language):
    assert language_of(message, earlier) == language
