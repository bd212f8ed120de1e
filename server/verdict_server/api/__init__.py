"""What every area's routes share: parameters, strict bodies, problems, rate limits and the OpenAPI document."""
