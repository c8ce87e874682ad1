"""The built-in prompts, in English and Chinese. Editing one takes a new version of the job."""

import re
from typing import Literal

Template = Literal["rephrase", "textbook", "qa", "math", "code"]

_SAME_LANGUAGE = " Write in the language of the material above. Give only the text itself, with no remarks about it."
_SAME_SCRIPT = "用中文写，简繁体与上面的材料一致。只输出正文，不要附加说明。"
_TASKS = {
    "rephrase": {
        "en": "Rewrite this in clear, well-ordered prose for {audience}. Keep every fact, name and number, and add "
        "none. Leave out menus and advertising." + _SAME_LANGUAGE,
        "zh": "请面向{audience}，把以上内容改写成条理清晰的文章。保留全部事实、名称和数字，不要添加新的事实，"
        "略去导航和广告。" + _SAME_SCRIPT,
    },
    "textbook": {
        "en": "Write a section of a textbook on this subject for {audience}. Take one idea, explain it in depth, and "
        "work through a concrete example. The section must stand on its own." + _SAME_LANGUAGE,
        "zh": "请面向{audience}，围绕以上内容写一节教材。选取一个要点深入讲解，并给出具体的例子。这一节要能独立阅读。"
        + _SAME_SCRIPT,
    },
    "qa": {
        "en": "Write up to eight questions on this that {audience} might ask, each followed by a full answer. Begin "
        'them with "Question:" and "Answer:". Each must make sense without the material.' + _SAME_LANGUAGE,
        "zh": "请就以上内容写出{audience}可能提出的问题，最多八个，每个问题后给出完整的回答，分别以“问：”和“答：”开头。"
        "问答要在脱离材料时也能看懂。" + _SAME_SCRIPT,
    },
    "math": {
        "en": "Inspired by this, write one maths problem for {audience} that takes several steps and has a single "
        "number as its result. State all that is needed to solve it, and do not solve it." + _SAME_LANGUAGE,
        "zh": "请受以上内容启发，为{audience}出一道数学题，需要多步求解，结果是唯一的一个数。"
        "题目条件要完整，不要给出解答。" + _SAME_SCRIPT,
    },
    "code": {
        "en": "Inspired by this, write a programming exercise for {audience}: state the task, solve it with complete, "
        "commented code, and add a few tests. Use the programming language above, or Python if there is none. Give "
        "only the exercise, with no remarks about it.",
        "zh": "请受以上内容启发，为{audience}写一道编程练习：先说明任务，再给出完整且带注释的代码，并附上几个测试。"
        "使用上面出现的编程语言，没有则用 Python。" + _SAME_SCRIPT,
    },
}
_MATERIAL = {
    "en": ('Text:\n"""\n{text}\n"""\n\n', "Topic: {topic}\n\n"),
    "zh": ('材料：\n"""\n{text}\n"""\n\n', "主题：{topic}\n\n"),
}
# A model given one prompt many times writes much the same each time.
_AUDIENCES = {
    "en": ("children of ten", "high-school students", "university students", "curious adults", "professionals"),
    "zh": ("小学生", "中学生", "大学生", "普通读者", "专业人士"),
}
_SOLVE = {
    "en": "Solve this step by step, in the language of the problem. End with the result in \\boxed{}.",
    "zh": "请逐步解答这道题，最后把结果写在 \\boxed{} 中。",
}
READ_PAGE = (
    "Transcribe the text of this page exactly, in its own language and in reading order. Write tables in Markdown and "
    "formulas in LaTeX. Leave out page numbers and running heads. Give only the text, or nothing if there is none."
)
PLACEHOLDER = re.compile(r"\{(text|topic|audience)\}")


def _known(language: str) -> str:
    return "zh" if language == "zh" else "en"


def builtin_prompt(template: Template, language: str, has_text: bool) -> str:
    return _MATERIAL[_known(language)][not has_text] + _TASKS[template][_known(language)]


def filled(prompt: str, language: str, text: str, topic: str, turn: int) -> str:
    """In one pass, so that braces in a document stay as they are."""
    audiences = _AUDIENCES[_known(language)]
    values = {"text": text, "topic": topic, "audience": audiences[turn % len(audiences)]}
    return PLACEHOLDER.sub(lambda match: values[match[1]], prompt)


def solving_prompt(problem: str, language: str) -> str:
    return f"{problem}\n\n{_SOLVE[_known(language)]}"
