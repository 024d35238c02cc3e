"""What a variant does to its gene, in the words of VEP, SnpEff, ANNOVAR and MAF files."""

import re
from enum import IntEnum
from functools import lru_cache

from traitnet.errors import InputError


class Effect(IntEnum):
    SILENT = 0
    UNSPECIFIED = 1  # in a gene, and no more is known
    MISSENSE = 2
    LOSS = 3

    @property
    def label(self) -> str:
        return ("silent", "unspecified", "missense", "loss of function")[self]


# Matched against a term in lower case, without punctuation or a final "variant".
_TERMS = {
    Effect.LOSS: re.compile(
        r"p?lof|ptv|high|lossoffunction|(?:protein)?truncating|nonsense(?:mutation)?|frameshift\w*"
        r"|stopgain(?:ed|snv)?|startlos[st]|translationstartsite|splic(?:e|ing)|(?:essential)?"
        r"splice(?:site)?(?:acceptor|donor)?|transcriptablation|exon(?:loss|deleted)|lossofexon"
        r"|featureablation|chromosomenumbervariation|(?:bidirectional)?genefusion"
    ),
    Effect.MISSENSE: re.compile(
        r"moderate|(?:damaging|deleterious)?missense\w*|nonsynonymous\w*|nonframeshift\w*"
        r"|(?:conservative|disruptive)?inframe\w*|proteinaltering|stoplos[st](?:snv)?"
        r"|nonstop(?:mutation)?|initiatorcodon|rareaminoacid|codon(?:change|insertion|deletion)\w*"
        r"|transcriptamplification|feature(?:elongation|truncation)|proteinproteincontact"
        r"|structuralinteraction|denovostart\w+|startcodon(?:snp|ins|del)|stopcodon(?:ins|del)"
        r"|duplication|inversion|rearrangedatdnalevel"
    ),
    Effect.UNSPECIFIED: re.compile(r"|na|nan|none|unknown|unspecified|exonic|coding(?:sequence)?"),
    Effect.SILENT: re.compile(
        r"low|modifier|silent|synonymous\w*|intron(?:ic)?|\w*utr\w*|[35]flank|igr|\w*rna\w*"
        r"|(?:up|down)stream\w*|int(?:er|ra)genic\w*|(?:stop|start)retained|noncoding\w*|nc\w+"
        r"|splice(?:site)?region|splicedonor(?:5thbase|region)|splice(?:polypyrimidine|branch)\w*"
        r"|splicesitebranch\w*|incompleteterminalcodon|(?:nmd|coding)?transcript|regulatory\w*"
        r"|tfb\w+|sequence(?:feature)?|conserved\w+|gene|exon(?:region)?|targetedregion|custom"
        r"|startgained|motif|nextprot|chromosome"
    ),
}


@lru_cache(maxsize=4096)
def effect_of(consequence: str) -> Effect:
    """The most severe of the terms. An unknown one is an error, as a guess could hide a gene."""
    effects = []
    for term in re.split(r"[&,;+|]|\\x3b", consequence):
        key = re.sub(r"[\W_]+", "", term).lower().removesuffix("variant")
        known = (effect for effect, words in _TERMS.items() if words.fullmatch(key))
        if (effect := next(known, None)) is None:
            raise InputError(
                f"The consequence {term.strip()[:60]!r} is not known. Use Sequence Ontology terms "
                "such as stop_gained, missense_variant and synonymous_variant."
            )
        effects.append(effect)
    specific = [effect for effect in effects if effect != Effect.UNSPECIFIED]
    return max(specific, default=Effect.UNSPECIFIED)
