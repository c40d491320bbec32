"""The report as Markdown."""

from collections.abc import Sequence

from benchmarks.gpu_report.running import Outcome

_MOST_LINES = 300


def render(outcomes: Sequence[Outcome], rehearses: bool) -> str:
    lines = ["# recio's GPU report", ""]
    if rehearses:
        lines += [
            "**A rehearsal at toy size, on an imitation of CUDA if there is no GPU. No figure means anything.**",
            "",
        ]
    lines += ["| Part | Result | Seconds | Last line |", "| --- | --- | ---: | --- |"]
    lines += [f"| {each.part.title} | {each.status} | {each.seconds:.0f} | {_last_line(each)} |" for each in outcomes]
    for each in outcomes:
        lines += ["", f"## {each.part.title}", "", _quoted(each.output) if each.part.is_pytest else each.output]
        if each.is_bad and each.errors:
            lines += ["", _quoted(each.errors)]
    return "\n".join(lines) + "\n"


def _last_line(outcome: Outcome) -> str:
    text = outcome.errors if outcome.status == "failed" and not outcome.part.is_pytest else outcome.output
    return (text or outcome.errors).rpartition("\n")[2].strip("= ").replace("|", "/")


def _quoted(text: str) -> str:
    lines = text.splitlines()
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["[...]"]
    return "\n".join(["```", *lines, "```"])
