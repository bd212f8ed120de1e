"""What a service takes. Whatever is over is an error that names the input, and is never cut or dropped."""

from dataclasses import dataclass

from verdict_client.engine.inputs.evidence import Evidence, Exhibit, Image
from verdict_client.engine.providers.protocol import ModelQuestion
from verdict_client.records import Fault
from verdict_shared.errors import InvalidInput, TooLarge

MIB = 2**20


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """None is no limit that the service states."""

    questions: int | None = None
    options: int = 255
    levels: int = 10
    body_bytes: int | None = None
    image_formats: tuple[str, ...] = ("png", "jpeg", "webp")
    images: int | None = None
    image_bytes: int | None = None
    image_pixels: int | None = None
    all_image_bytes: int | None = None

    def fault_of(self, question: ModelQuestion, service: str) -> Fault | None:
        most, noun = (self.levels, "levels") if question.kind == "score" else (self.options, "options")
        if len(question.options) <= most:
            return None
        message = f"this question has {len(question.options)} {noun}, and {service} takes at most {most}"
        return Fault(code="too_many_options", message=message)

    def require_images_fit(self, evidence: Evidence, service: str) -> None:
        total = 0
        pictures = [(exhibit.source, exhibit.image) for exhibit in evidence.exhibits if exhibit.image]
        for number, (source, image) in enumerate(pictures, start=1):
            if format_of(image) not in self.image_formats:
                raise InvalidInput(
                    f"{source} is {format_of(image).upper()}, and {service} takes only "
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


def format_of(image: Image) -> str:
    return image.media_type.removeprefix("image/")


def too_much(evidence: Evidence, reason: str) -> TooLarge:
    if not evidence.exhibits:
        return TooLarge(reason)
    longest = max(evidence.exhibits, key=_size)
    remedy = "shorten it" + ", or use the criterion's `inputs` to leave it out" * (len(evidence.exhibits) > 1)
    return TooLarge(
        f"{reason}; the longest input is {longest.source}, at {_size(longest):,} "
        f"{'bytes' if longest.image else 'characters'}: {remedy}"
    )


def _size(exhibit: Exhibit) -> int:
    return len(exhibit.image.content if exhibit.image else exhibit.text)
