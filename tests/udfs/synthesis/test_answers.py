import pytest
from hypothesis import given
from hypothesis import strategies as st

from udfs.synthesis.agreement import final_result, majority
from udfs.synthesis.answers import fault_of, without_preamble

LESSON = "A lever trades distance for force, so a long arm lets a small push lift a heavy stone. "


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("I'm sorry, but I can't help with that.", "refused_answer"),
        ("I cannot provide that content.", "refused_answer"),
        ("As an AI language model, I have no opinions.", "refused_answer"),
        ("Unfortunately, I am unable to transcribe this image.", "refused_answer"),
        ("抱歉，我无法完成这个请求。", "refused_answer"),
        ("作为一个人工智能，我不能这样做。", "refused_answer"),
        ("I can't help thinking of the sea.", None),
        ("As an AI winter set in, funding dried up.", None),
        ("他说：抱歉，我不能来。", None),
        (LESSON * 2, None),
        (LESSON * 5, "looping_answer"),
        ("杠杆用距离换取力量。" + "这就是杠杆。" * 30, "looping_answer"),
        (LESSON + "a" * 3000, "looping_answer"),
        ("".join(f"assert double({n}) == {2 * n}\n" for n in range(50)), None),
        (f"| a | b |\n|{'-' * 70}|{'-' * 70}|\n| 1 | 2 |", None),
        (" \n", "empty_answer"),
    ],
)
def test_faults(text, reason):
    assert fault_of(text, "stop") == reason


def test_the_server_and_the_seed_have_their_say():
    assert (fault_of(LESSON, "length"), fault_of("", "refused")) == ("truncated_answer", "refused_answer")
    assert fault_of(LESSON * 5, "stop", seed=LESSON * 6) is None
    assert fault_of("I cannot write to you today.", "stop", seed="I can't write much, mother.") is None


def test_a_preamble_goes():
    for start in (
        "Sure! Here is the rewritten text:\n\n",
        "Here's a lesson:\n---\n",
        "好的，以下是改写后的文章：\n",
        "",
    ):
        assert without_preamble(start + LESSON) == LESSON.strip()
    assert without_preamble("Here is a town where: nothing happens.\nEver.").startswith("Here")


@pytest.mark.parametrize(
    ("solutions", "result"),
    [
        ([r"\boxed{0.5}", r"\boxed{\dfrac{1}{2}}", r"\boxed{7} no: \boxed{x = 2/4}", "The answer is 0.50."], "1/2"),
        (
            [r"\boxed{\$1{,}200}", r"\boxed{1200 \text{ cm}}", "Answer: **1,200** apples.", "答案是：１２００元。"],
            "1200",
        ),
        ([r"\boxed{2\sqrt{3}}", r"The answer is $2 \sqrt{3}$."], r"2\sqrt{3}"),
        ([r"\boxed{3万}"], "3万"),
        (["It takes 3 steps.", r"\boxed{12", r"\boxed{}"], None),
    ],
)
def test_spellings_of_one_result(solutions, result):
    assert {final_result(solution) for solution in solutions} == {result}


@given(st.text("0123456789/.,-{}\\frac ", max_size=12))
def test_any_result_agrees_with_itself(result):
    solution = f"\\boxed{{{result}}}"
    assert majority([solution] * 2, 2) == ((solution, 2) if final_result(solution) else (None, 0))


def test_a_majority_is_of_all_that_were_asked():
    solutions = [r"a \boxed{5}", r"b \boxed{4}", r"c \boxed{4.0}"]
    assert (majority(solutions, 3), majority(solutions, 4)) == ((solutions[1], 2), (None, 2))
