"""What `verdict swap` prints."""

from verdict_client.records.usage import describe_usage
from verdict_client.swap.advice import SwapAdvice
from verdict_shared.formatting import Output, Table, counted


def advice_output(advice: SwapAdvice) -> Output:
    yield f"{advice.verdict}: {advice.label}."
    yield f"It asks for a decision: {advice.answers['decides']:.0%}. It needs new text: {advice.answers['writes']:.0%}."
    if not advice.sure:
        yield "The model is unsure, so this is the cautious answer. --usage can tell it how the reply is used."
    if advice.suggestions:
        yield ""
        rows = ([each.template, f"{each.score:.0%}", each.description] for each in advice.suggestions)
        yield Table(["Template", "Fit", "What it does"], rows)
        yield f"\nStart from the first with `verdict init --template {advice.suggestions[0].template}`."
    elif advice.verdict != "keep":
        yield "\nNo template fits. Start a rubric of your own with `verdict init`."
    hidden = f" {counted(advice.redacted, 'likely secret')} stayed on this machine." if advice.redacted else ""
    yield f"\n{counted(advice.judgments, 'judgment')}: {describe_usage(advice.usage)}.{hidden}"
