"""A service's limits. A request over one is an error that names the input, and is never truncated.

Some services truncate a long request without saying so. Only the number of tokens that they bill shows it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from verdict_client.engine.inputs.exhibits import Exhibit, Image, JudgeInputs
from verdict_client.engine.providers.hosted.examples import example_texts
from verdict_client.engine.providers.protocol import ModelQuestion
from verdict_client.engine.text.counting import fewest_tokens, is_too_few_tokens
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput, TooLarge
from verdict_shared.formatting import counted

MIB = 2**20

# In tokens, as Cloudflare hosts them.
_CLEF_WINDOWS = {"clef": 65_536, "clef-flash": 24_576}
# The fewest that Cloudflare has been seen to read.
_MIN_TOKENS_READ = 2_048


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """None means that the service states no limit."""

    questions: int | None = None
    options: int = 255
    levels: int = 10
    body_bytes: int | None = None
    image_formats: tuple[str, ...] = ("png", "jpeg", "webp")
    images: int | None = None
    image_bytes: int | None = None
    image_pixels: int | None = None
    all_image_bytes: int | None = None

    def question_fault(self, question: ModelQuestion, service: str) -> Fault | None:
        most, noun = (self.levels, "levels") if question.kind == "score" else (self.options, "options")
        if len(question.options) <= most:
            return None
        message = f"this question has {len(question.options)} {noun}, and {service} takes at most {most}"
        return Fault(code="too_many_options", message=message)

    def require_images_fit(self, inputs: JudgeInputs, service: str) -> None:
        total = 0
        pictures = [(exhibit.source, exhibit.image) for exhibit in inputs.exhibits if exhibit.image]
        for number, (source, image) in enumerate(pictures, start=1):
            if image_format(image) not in self.image_formats:
                raise InvalidInput(
                    f"{source} is {image_format(image).upper()}, and {service} takes only "
                    f"{' and '.join(map(str.upper, self.image_formats))}; convert it",
                    code="image_not_supported",
                )
            total += len(image.content)
            for amount, limit, unit in (
                (number, self.images, "images in a request"),
                (len(image.content), self.image_bytes, "bytes in an image"),
                (image.width * image.height, self.image_pixels, "pixels in an image"),
                (total, self.all_image_bytes, "bytes of images in a request"),
            ):
                if limit and amount > limit:
                    raise TooLarge(
                        f"{source} makes {amount:,} {unit}, and {service} takes at most {limit:,}; "
                        "send less, or use the criterion's `inputs` to leave it out"
                    )


def image_format(image: Image) -> str:
    return image.media_type.removeprefix("image/")


def too_large_error(inputs: JudgeInputs, reason: str, examples: Sequence[str] = ()) -> TooLarge:
    """Names the `examples` that were sent if they are the larger part, and otherwise the longest input."""
    if (size := sum(map(len, examples))) > inputs.size:
        return TooLarge(f"{reason}; {_too_many(len(examples), size)}")
    if not inputs.exhibits:
        return TooLarge(reason)
    longest = max(inputs.exhibits, key=_size)
    remedy = "shorten it" + ", or use the criterion's `inputs` to leave it out" * (len(inputs.exhibits) > 1)
    return TooLarge(
        f"{reason}; the longest input is {longest.source}, at {_size(longest):,} "
        f"{'bytes' if longest.image else 'characters'}: {remedy}"
    )


def _too_many(examples: int, size: int) -> str:
    return (
        f"with {counted(examples, 'example')}, the rubric adds {size:,} characters to each request: "
        "keep fewer, or use the `local` model, which takes them all"
    )


def examples_fault(windows: Sequence[int], question: ModelQuestion, service: str) -> Fault | None:
    """For a question whose examples alone overflow the model. The request's other questions can still be asked."""
    texts = example_texts(question)
    if not (texts and windows and fewest_tokens(texts) >= (most := usable_tokens(max(windows)))):
        return None
    reason = f"this question is over {most:,} tokens, so {service} would cut it"
    return Fault(code=TooLarge.code, message=f"{reason}; {_too_many(len(texts), sum(map(len, texts)))}")


def _size(exhibit: Exhibit) -> int:
    return len(exhibit.image.content if exhibit.image else exhibit.text)


def clef_windows(name: str) -> tuple[int, ...]:
    """A model that is not known here may have any of them."""
    return (_CLEF_WINDOWS[name],) if name in _CLEF_WINDOWS else tuple(_CLEF_WINDOWS.values())


def usable_tokens(window: int) -> int:
    """A bill this near to the window counts as truncation, which need not land on the window exactly."""
    return window * 125 // 128


def cannot_fit(windows: Sequence[int], inputs: JudgeInputs, examples: Sequence[str] = ()) -> bool:
    return bool(windows) and fewest_tokens([*_texts(inputs), *examples]) >= usable_tokens(max(windows))


def was_truncated(windows: Sequence[int], questions: Sequence[ModelQuestion], inputs: JudgeInputs, billed: int) -> bool:
    """`windows` are the sizes at which the model truncates. Text that questions share may be billed only once."""
    if windows and billed >= usable_tokens(max(windows)):
        return True
    if any(abs(window - billed) <= window - usable_tokens(window) for window in windows):
        return True
    if windows and not billed:  # nothing shows that it read them all
        examples = [text for question in questions for text in example_texts(question)]
        return fewest_tokens([*_texts(inputs), *examples]) > _MIN_TOKENS_READ
    longest = max(map(_question_text, questions), key=len)
    return is_too_few_tokens(billed, [*_texts(inputs), longest])


def _texts(inputs: JudgeInputs) -> list[str]:
    return [exhibit.text for exhibit in inputs.exhibits]


def _question_text(question: ModelQuestion) -> str:
    return " ".join([question.instructions, *(option.description or "" for option in question.options)])
