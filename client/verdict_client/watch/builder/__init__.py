"""The builder: edits a rubric file in forms.

The server keeps no draft. Each request carries the file as it was opened and the whole form (`form.py`).
`reading.py` fills the form from a file, and `writing.py` edits that file where the form differs.
"""
