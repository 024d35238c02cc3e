"""Beliefs from draws of ordered nodes, where several liabilities share unobserved causes."""
