"""Decision models: an adapter for each service, the keyless local model, and plug-ins."""
