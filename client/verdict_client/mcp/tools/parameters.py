"""Parameters that several tools take."""

from typing import Annotated, Any

from msgspec import Meta

INPUT_FORMS = (
    'A string is text. An object is {"type": "text", "text": …}, {"type": "json", "data": …}, '
    '{"type": "url", "url": …}, {"type": "youtube", "url": …}, or {"type": "file"} or {"type": "image"} with either '
    '"path" (where files may be read) or "base64" and "filename". An object may have "label" and "tags", by which a '
    "criterion's `inputs` selects it. Any other object is itself judged, as JSON data."
)

RubricGiven = Annotated[
    str | dict[str, Any],
    Meta(
        description="A name or path from find_rubrics, a version id (rv_…), the path of a .yaml or .json file (where "
        "files may be read), or a whole rubric as an object or as YAML text. A name means its frozen version: to "
        "use edits to a file, give its path."
    ),
]
Environment = Annotated[
    str | None, Meta(description="Use the version that this environment, such as prod, runs under the name `rubric`.")
]
