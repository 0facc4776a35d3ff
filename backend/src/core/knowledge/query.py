"""What people say, beside what a policy says. Only questions are read with it, never documents.

Within a group, each word stands for every other. A word before ">" may be answered by those after
it, but not the other way round. English words are stemmed as they are read, and "_" is a space.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from .formats.document import storable
from .sentences import split_sentences
from .terms import UNSPACED, fold, run_terms, terms, tokens, word_terms
from .vocabulary import (
    CHINESE_ASKING,
    CHINESE_FILLERS,
    CHINESE_STOP_CHARACTERS,
    CHINESE_WEAK_WORDS,
    FILLERS,
    WEAK_WORDS,
)

# MERGED from knowledge.synonyms: What people say, beside what a policy says. Only questions are read with it, never documents. Within a group, each word stands for every other. A word before ">" may be answered by those after it, but not the other way round. English words are stemmed as they are read, and "_" is a space.
CHINESE = """
    工资 薪资 薪水 薪酬 月薪 报酬 工钱, 发钱 发薪 开支 发工资 > 工资 薪资 薪酬, 底薪 基本工资,
    奖金 奖励, 年终奖 十三薪 年终奖金, 提成 佣金, 补贴 补助 津贴, 涨薪 加薪 调薪 涨工资,
    扣钱 扣款 扣发 扣除 扣减 罚款 罚钱 扣工资, 处罚 处分 惩罚, 个税 所得税, 工资条 工资单,
    饭补 餐补 餐费 伙食补贴, 车补 交通补贴, 房补 住房补贴 租房补贴, 话费 通讯费,
    社保 社会保险 五险, 医保 医疗保险, 公积金, 体检 健康检查, 福利 待遇, 缴纳 缴存 缴费,
    上班 > 工作时间 办公 到岗 在岗 出勤, 下班 > 工作时间 上班时间 离岗 作息, 几点 > 时间 作息,
    在家 居家 远程, 打卡 考勤 签到, 迟到 晚到 来晚, 早退 早走, 旷工 缺勤, 加班, 调休 补休 倒休,
    午休 午间休息, 吃饭 用餐 就餐 午餐 午饭, 食堂 餐厅, 周末 休息日 双休 周六, 值班 轮班 排班,
    过节 节日 节假日, 放假 > 假期 休假 节假日, 请假 休假, 年假 年休假 年休, 事假, 生病 看病 病假,
    结婚 婚假, 生孩子 生小孩 生娃 生宝宝 生育 分娩 产假, 怀孕 孕期 妊娠, 陪产假 护理假,
    去世 过世 身故 死亡 丧假, 家人 亲人 亲属 家属, 孩子 小孩 子女, 老婆 老公 爱人 妻子 丈夫 配偶,
    爸妈 爸爸 妈妈 父母, 入职 报到, 新人 新来 刚来 新员工, 试用期, 转正, 实习, 招聘 招人,
    辞职 离职 不干 不想干 辞工, 开除 辞退 解雇 解聘 裁员 > 开除 辞退 解雇 解聘 解除,
    升职 晋升 提拔 升级, 转岗 调岗 换岗 调动, 考核 绩效 考评, 合同 协议, 续签 续约, 退休,
    培训 进修, 经费 预算, 领导 主管 上级 上司 经理, 人事 人力资源 人事部, 财务 会计,
    同事 员工 职工, 客户 顾客 客人 用户, 供应商 供货商, 批准 审批 同意 审核 签字, 申请 申报,
    出差 差旅, 报销 报账, 发票 票据, 酒店 宾馆 旅馆 住宿 住店, 飞机 机票 航班, 火车 高铁 动车,
    打车 出租车 网约车 的士, 停车 车位 车库, 开车 驾车 自驾 驾驶, 宿舍, 房租 租金,
    电脑 笔记本 计算机, 手机 移动电话, 电话 号码 联系方式, 邮箱 邮件, 密码 口令, 账号 账户 帐号,
    登录 登陆 登入, 上网 网络, 软件 应用 系统, 工牌 工卡 胸牌 门禁卡, 工服 工作服 制服 工装,
    穿着 着装, 抽烟 吸烟, 喝酒 饮酒, 宠物, 受伤 工伤, 着火 火灾 失火, 保密 机密 泄密,
    丢了 弄丢 丢失 遗失, 坏了 弄坏 损坏 故障, 维修 修理 报修, 更换 换新, 忘了 忘记 遗忘 遗漏,
    错了 有误 错误 出错 异议, 投诉 举报 申诉, 购买 采购 买东西, 打折 折扣 优惠, 价格 价钱 售价,
    要钱 花钱 掏钱 出钱 收钱 收费 付费 自费 > 费用 经费 收费 免费 免收 自费,
    付款 付钱 支付, 退钱 退款,
    退货 退换, 快递 配送 物流 送货, 运费 邮费 包邮, 保修 质保, 预约 预订 预定, 取消 撤销,
    修改 更改 变更, 上限 限额 额度 封顶, 期限 时限 截止, 证明 凭证, 材料 资料, 手续 流程 步骤,
    条件 资格, 禁止 不得 严禁 不准
"""

ENGLISH = """
    salary wage pay earnings remuneration, payday > salary wage payroll, raise > increase review,
    bonus incentive, holiday vacation pto > holiday vacation pto annual_leave, time_off > leave,
    sick ill illness sickness unwell, doctor gp medical physician, note certificate,
    baby pregnant > maternity paternity parental birth, kid child, dad mum mom > parent relative,
    wife husband spouse partner, die death funeral bereavement, quit resign resignation,
    fired sacked > dismissal dismiss termination, boss manager supervisor, hire recruit,
    promote promotion, probation probationary, coworker colleague, customer client,
    wfh remote remotely work_from_home, rota roster schedule, lunch dinner > meal lunch dinner,
    canteen cafeteria, clock_in > attendance, approve approval authorise authorize authorisation,
    reimburse reimbursement, refund money_back, receipt invoice, buy purchase, cost price fee,
    cap limit max, deadline due, hotel accommodation lodging, fly flight plane airfare,
    taxi cab uber, car vehicle, bike bicycle, laptop computer pc, phone telephone mobile cellphone,
    wifi wireless, broken faulty damaged, fix repair, lose missing,
    wrong error mistake incorrect, hurt injury injured, complain complaint grievance,
    clothes clothing attire dress, dog cat > pet animal, shipping delivery deliver postage,
    licence license, course training, cancel cancellation, book reserve reservation
"""


# MERGED from knowledge.rewording: From a question as people say it to the words that a document would have.
Wordings = tuple[tuple[str, ...], ...]
"""Each is the terms that a text must all hold, to say the same in other words."""

_RUN = re.compile(f"[{UNSPACED}]+")
_ASKING = re.compile("|".join(CHINESE_ASKING))
_MAX_LEFT_OUT = 2


def without_asking(text: str) -> str:
    """Of a Chinese question, what it is about: 年假 of 年假有几天."""
    if text.isascii():
        return text
    return _RUN.sub(lambda run: _ASKING.sub(" ", run[0]), fold(text))


def chinese_pieces(run: str) -> Iterator[tuple[str, Wordings | None]]:
    """The run, cut around the words that are known, so that no pair straddles their edges."""
    known, pattern = _chinese()
    return ((piece, known.get(piece)) for piece in pattern.split(run) if piece)


def english_wordings(text: str) -> dict[str, Wordings]:
    """By each term of a word or phrase in the text that has synonyms."""
    known, said = _english(), terms(text)
    phrases = (*said, *map(" ".join, pairwise(said)))
    return {term: known[phrase] for phrase in phrases if phrase in known for term in phrase.split()}


def spelled_out(pairs: Iterable[str], text: str) -> dict[str, str]:
    """Chinese shortens a word by leaving characters out, as 社保 for 社会保险. For each pair that
    may be short for something in the text, that."""
    text, found = fold(text), {}
    for pair in pairs:
        start = text.find(pair[0])
        while start >= 0 and pair not in found:
            end = text.find(pair[1], start + 2, start + 2 + _MAX_LEFT_OUT)
            if end > 0 and _RUN.fullmatch(text, start, end):
                found[pair] = text[start : end + 1]
            start = text.find(pair[0], start + 1)
    return found


@cache
def _chinese() -> tuple[dict[str, Wordings], re.Pattern[str]]:
    known = _groups(CHINESE, str, lambda word: tuple(map("".join, pairwise(word))))
    return known, re.compile(f"({'|'.join(sorted(known, key=len, reverse=True))})")


@cache
def _english() -> dict[str, Wordings]:
    return _groups(ENGLISH, lambda word: " ".join(terms(word)), lambda w: tuple(terms(w)))


def _groups(
    text: str, key: Callable[[str], str], wording: Callable[[str], tuple[str, ...]]
) -> dict[str, Wordings]:
    known: dict[str, Wordings] = defaultdict(tuple)
    for group in text.split(","):
        asked, _, answers = group.partition(">")
        for word in asked.split():
            known[key(word)] += tuple(wording(w) for w in (answers or asked).split() if w != word)
    return dict(known)


# MERGED from knowledge.query: A question, and how much of it a passage covers.
# Of a longer message only the two ends are read: that is where people put the question.
MAX_CHARACTERS = 2000
_MAX_QUESTIONS = 4
_WEAK_TERMS = frozenset(term for word in WEAK_WORDS | FILLERS for term in word_terms(word))
_WEAK_CHINESE = CHINESE_WEAK_WORDS | CHINESE_FILLERS
_WEAK = 0.25
# A Chinese word has about two characters.
_CHARACTER = 0.6
_REWORDED = 0.9
_CODE = re.compile(r"(?<![\w.#-])(?=[\w.#-]*\d)[\w.#-]{3,}", re.ASCII)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SPACED_WORD = re.compile(r"[^\W\d]{2,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Word:
    """An English word, or a Chinese character with the pairs that it is part of."""

    term: str
    weight: float
    pairs: tuple[str, ...] = ()
    others: Wordings = ()
    """Other ways to say the word that it is, or is part of."""

    @property
    def is_weak(self) -> bool:
        return self.weight <= _WEAK

    def found_in(self, held: Container[str]) -> float:
        if self.term in held and (not self.pairs or any(pair in held for pair in self.pairs)):
            return 1
        if any(all(term in held for term in other) for other in self.others):
            return _REWORDED
        return 0.4 if self.term in held else 0


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    emphasis: Mapping[str, float]
    """By term: more for one in a question within the message, and less for a weak word."""
    readings: tuple[tuple[Word, ...], ...]
    """The words of the whole message, then of each question in it."""

    @property
    def other_terms(self) -> set[str]:
        """Those of its words' synonyms, less its own."""
        others = (other for word in self.readings[0] for other in word.others)
        return {term for other in others for term in other} - self.emphasis.keys()

    @property
    def is_identifier(self) -> bool:
        """Little more than a code such as PO-42 or v1.2, whose meaning no model knows."""
        rest, codes = _CODE.subn(" ", self.text)
        return codes > 0 and sum(word.weight for word in _words(rest)) < 1


def parse(text: str) -> Query:
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n\n{text[-MAX_CHARACTERS // 2 :]}"
    text = storable(text)
    sentences = split_sentences(text)
    asked = [s for s in sentences if len(sentences) > 1 and s.rstrip().endswith(("?", "？"))]
    parts = [text, *asked[-_MAX_QUESTIONS:]]
    counts = Counter(term for part in parts for term in set(terms(part)))
    emphasis = {term: n / 2 if term in _WEAK_TERMS else n for term, n in counts.items()}
    return Query(text, emphasis, tuple(_words(part) for part in parts))


def is_chinese(text: str) -> bool:
    """Chinese holds English names far more often than English holds Chinese."""
    if text.isascii():
        return False
    return len(_UNSPACED.findall(text)) > len(_SPACED_WORD.findall(text)) / 2


def idf(frequency: int, sections: int) -> float:
    return math.log(1 + (sections - frequency + 0.5) / (frequency + 0.5))


def _words(text: str) -> tuple[Word, ...]:
    words: list[Word] = []
    text = without_asking(text)
    others = english_wordings(text)
    for token, unspaced in tokens(text):
        if unspaced:
            words += (word for piece in chinese_pieces(token) for word in _characters(*piece))
        else:
            for term in word_terms(token):
                weight = _WEAK if term in _WEAK_TERMS else 1
                words.append(Word(term, weight, others=others.get(term, ())))
    return tuple(dict.fromkeys(words))


def _characters(run: str, others: Wordings | None) -> Iterator[Word]:
    """`others` is None for a run that is not known to be one word."""
    indexed = set(run_terms(run))
    for at, character in enumerate(run):
        if character in CHINESE_STOP_CHARACTERS:
            continue
        around = (run[max(at - 1, 0) : at + 1], run[at : at + 2])
        pairs = tuple(pair for pair in around if len(pair) == 2 and pair in indexed)
        weak = not _WEAK_CHINESE.isdisjoint((character, *pairs) if others is None else (run,))
        alone = others is None and all(not CHINESE_STOP_CHARACTERS.isdisjoint(p) for p in pairs)
        weight = _CHARACTER * (_WEAK if weak else 1)
        yield Word(character, weight, () if alone else pairs, others or ())
