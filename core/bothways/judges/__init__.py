"""The prompt, reply parsing, and one module for each provider."""
