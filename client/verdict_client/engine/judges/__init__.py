"""The judges that run. Each gives an `Answer`, or raises a `VerdictError` that becomes its criterion's error."""
