"""Files merged from lists of each person's variants, where a gap means the reference."""

from traitnet._core.errors import log
from traitnet.io.cohort.calls import CallBlock, Fault

_GAPS_FOR_EACH_REFERENCE = 10


class MergedGaps:
    """Judges by the whole file so far, since one site may just be badly called."""

    def __init__(self, source: str, people: int) -> None:
        self._source, self._people = source, people
        self._gaps = self._references = 0
        self._told = False

    def filled(self, block: CallBlock) -> CallBlock:
        called = block.first >= 0
        sites = len(block.sites) - block.faults.count(Fault.UNCALLED)
        self._gaps += int((~called).sum())
        self._references += sites * self._people - len(called)
        if self._gaps <= _GAPS_FOR_EACH_REFERENCE * self._references or called.all():
            return block
        if not self._told:
            self._told = True
            log.info(
                "%s has hardly any 0/0 calls, as after `bcftools merge`, so ./. is taken for 0/0.",
                self._source,
            )
        return CallBlock(block.sites, block.infos, block.faults, *(x[called] for x in block[3:]))
