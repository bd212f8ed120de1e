"""What the routes of every area share: parameters, strict bodies, problem replies and the OpenAPI document."""
