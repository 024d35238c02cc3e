"""The figures of `mediate`."""
