"""Beliefs from draws of the discrete nodes, where exact tables would not fit."""
