import pytest

from core.coding.rules import guessed_command, load_rules, plain_command
from core.errors import ConfigError
from support.coding import write

WORDS = load_rules(None).commands
PLAIN = {
    "proceed": [
        "next",
        " Continue! ",
        "下一步",
        "继续。",
        "好的 继续吧",
        "no errors, next",
        "ok next",
        "ｎｅｘｔ！",
        "没有报错，下一步",
    ],
    "revise": [
        "next: the tests fail",
        "继续，但是报错了",
        "it doesn't work",
        "next, but the build failed",
    ],
    "view_architecture": ["view architecture", "Show me the diagram", "显示架构图"],
    "update_architecture": [
        "update architecture",
        "Update the diagram: add Redis",
        "更新架构图,加入X模块",
    ],
    "view_plan": ["plan", "查看进度"],
    None: [
        *(
            "next, but use pathlib",
            "don't continue",
            "不要继续",
            "what is next?",
            "ok",
            "Next.js login",
        ),
        *("update the diagram editor's toolbar", "继续开发登录页", "show the plan in the sidebar"),
    ],
}
GUESSED = {
    "proceed": [
        "next, but use pathlib",
        "next, add error handling",
        "继续，用 pathlib",
        "next, I fixed the error",
    ],
    "revise": [
        "next: I get a KeyError",
        "运行时出现异常",
        "next, but the output is empty",
        "continue, although the tests are red",
        "继续，不过页面是白屏",
        "继续，用不了",
        "use pathlib instead",
        "改用 pathlib",
    ],
    "update_architecture": ["add a cache to the diagram", "在架构图中加入缓存"],
    "question": ["why does it fail?", "这个函数是什么"],
    "request": ["Add a login page", "Can you add error logging?", "能加个缓存吗"],
    "unclear": ["ok thanks", "...", "hello", "skip this task", "nxet", "不要继续"],
}


@pytest.mark.parametrize("command", PLAIN)
def test_plain_forms(command):
    assert {m: plain_command(m, WORDS) for m in PLAIN[command]} == dict.fromkeys(
        PLAIN[command], command
    )


@pytest.mark.parametrize("command", GUESSED)
def test_guesses_for_a_small_model(command):
    assert [guessed_command(m, WORDS, True) for m in GUESSED[command]] == [command] * len(
        GUESSED[command]
    )


def test_own_words(tmp_path):
    write(tmp_path, {"coding/commands.yaml": "proceed: [weiter]"})
    assert plain_command("ok, weiter", load_rules(tmp_path).commands) == "proceed"
    write(tmp_path, {"coding/wording.yaml": "notices:\n  en:\n    ticked: Done {tsak}"})
    with pytest.raises(ConfigError, match=r'wording.yaml:3: .* Did you mean "task"'):
        load_rules(tmp_path)
    write(tmp_path, {"coding/commands.yaml": "proceed: ['(']"})
    with pytest.raises(ConfigError, match=r"commands.yaml:1: .*not a regular expression"):
        load_rules(tmp_path)


def test_every_notice_is_in_both_languages():
    names = [key.split(".")[1:] for key in load_rules(None).texts if key.startswith("notices.")]
    assert {name for tag, name in names if tag == "en"} == {
        name for tag, name in names if tag == "zh"
    }
