"""The public functions, where paths and frames are accepted."""

from traitnet.data.dataset import Dataset
from traitnet.errors import InputError
from traitnet.formats.networks import load, save
from traitnet.network.network import Network

__all__ = ["Dataset", "InputError", "Network", "load", "save"]
