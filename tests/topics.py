"""Sentences on two topics in two languages, from a small model-written grammar."""

import random

_SLOTS = {
    ("en", "science"): (
        "In the laboratory,|After the experiment,|By this theorem,|Under high pressure,|According to the model,",
        "the electron|each molecule|the matrix|a prime number|the enzyme|this equation|the crystal",
        "determines|absorbs|approaches|divides|transforms|preserves",
        "the energy of the field.|a finite limit.|the mass of the particle.|its own symmetry.|the rate of reaction.",
    ),
    ("en", "shop"): (
        "Only today,|Hurry up,|For our members,|With this coupon,|While stocks last,",
        "our store|the casino|your order|this handbag|every customer|the hotel|our website",
        "offers|wins|includes|unlocks|ships with|guarantees",
        "a huge discount!|free delivery!|the best bonus online!|cheap luxury watches!|an amazing gift card!",
    ),
    ("zh", "science"): (
        "在实验室里，|实验结束以后，|根据这个定理，|在高压之下，|按照这个模型，",
        "电子|每个分子|这个矩阵|一个素数|蛋白酶|上述方程|晶体",
        "决定了|吸收了|趋近于|整除|改变了|保持着",
        "磁场的能量。|有限的极限。|粒子的质量。|自身的对称性。|反应的速率。",
    ),
    ("zh", "shop"): (
        "仅限今天，|赶快行动，|会员朋友们，|凭此优惠券，|售完即止，",
        "本店|娱乐城|您的订单|这款手提包|每位顾客|酒店|我们的网站",
        "提供|赢得|包含|解锁|附赠|保证",
        "超大折扣！|免费送货！|最高彩金！|便宜名表！|惊喜礼品卡！",
    ),
}


def article(draw: random.Random, language, topic, sentences=8):
    space = " " if language == "en" else ""
    slots = [slot.split("|") for slot in _SLOTS[language, topic]]
    lines = [space.join(map(draw.choice, slots)) + draw.choice([space, space, "\n"]) for _ in range(sentences)]
    return "".join(lines).strip()


def articles(language, topic, count, seed=0):
    draw = random.Random(seed)
    return [article(draw, language, topic, draw.randint(3, 12)) for _ in range(count)]


def jumbled(draw: random.Random, text, language):
    """Its words, or in Chinese its characters, in another order."""
    parts = text.split() if language == "en" else list("".join(text.split()))
    return (" " if language == "en" else "").join(draw.sample(parts, len(parts)))
