"""`verdict cases export`: turns stored evaluations and their ratings into cases that `verdict check` reads.

Start at `export.gather_cases`. `selection` chooses one rubric's evaluations, `case_inputs` writes their inputs exactly
or says why it cannot, and `case_labels` turns their ratings into labels.
"""

# The modules that other packages may use.
__all__ = ["export", "export_text", "records", "selection"]
