"""Zip files, which are only ever unpacked into memory."""

from io import BytesIO
from zipfile import ZipFile

from traitnet.io.extras import reading_as
from traitnet.io.text import check_size


class Archive:
    def __init__(self, content: bytes, source: str) -> None:
        self._source = source
        with reading_as("a zip file", source):
            self._zip = ZipFile(BytesIO(content))
        members = self._zip.infolist()
        check_size(f"{source}, once unpacked,", sum(member.file_size for member in members))
        self.names = [
            member.filename
            for member in members
            if not member.is_dir()
            and not member.filename.startswith("__MACOSX/")
            and not member.filename.endswith(".DS_Store")
        ]

    def read(self, name: str) -> bytes:
        with reading_as("a zip file", self._source), self._zip.open(name) as member:
            # Asking for the declared size keeps a member that understates it from filling memory.
            return member.read(self._zip.getinfo(name).file_size + 1)
