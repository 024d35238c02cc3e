"""Networks in and out, in the format that the extension names."""

from traitnet.formats.model_files import check_model_path, load
from traitnet.formats.model_files import save_model as save

__all__ = ["check_model_path", "load", "save"]
