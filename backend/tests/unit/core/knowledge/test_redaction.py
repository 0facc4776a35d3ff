from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.knowledge.redaction import Kind, redact

BASE64 = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2


def masked(text):
    return redact(text, get_args(Kind), {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("邮箱是li.na+hr@example.co.uk。", "邮箱是[email]。"),
        ("电话13812345678或+86 138-1234-5678", "电话[phone]或[phone]"),
        ("010-12345678, (415) 555-0100, 415.555.0100.", "[phone], [phone], [phone]."),
        ("+44 20 7946 0958", "[phone]"),
        ("身份证11010519491231002X号", "身份证[id_number]号"),
        ("4111 1111 1111 1111 or 3782-822463-10005", "[card] or [card]"),
        ("卡号6212345678901232，4111 1111 1111 1111 123", "卡号[card]，[card]"),
        ("密钥sk-" + "a1" * 12 + "有效", "密钥[key]有效"),
        ("AKIA" + "A1" * 8, "[key]"),
        ("password: hunter22. api_key='ab12cd34'", "password: [key]. api_key='[key]'"),
        ("密码：Abc@1234，请保密", "密码：[key]，请保密"),
        ("postgres://app:s3cret@db/main", "postgres://[key]@db/main"),
        (f"-----BEGIN PRIVATE KEY-----\n{BASE64}\n-----END PRIVATE KEY----- ok", "[key] ok"),
        (f"{BASE64}\n{BASE64}", "[key]"),
    ],
)
def test_what_is_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "From 2024-01-15 to 1998-2004, 1,250,000 people paid 3.14159265358979 (+12.5%).",
        "Order 4111111111111112 of PO-13812345678901, ISBN 978-0-306-40615-7, v1.2.3",
        "The password is required. A token: something. The task-management-system-2024 plan.",
        "密码是八位以上的字符。Scores were 100 200 3000 at 192.168.100.200.",
    ],
)
def test_what_is_left_alone(text):
    assert masked(text) == text


@given(
    st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), st.text("电话：, （）\n"), st.text("。, \n找")
)
def test_a_mobile_number_is_masked_wherever_it_stands(number, before, after):
    assert masked(before + number + after) == f"{before}[phone]{after}"
