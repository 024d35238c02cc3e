"""What a variant does to its gene, in the words of VEP, SnpEff, ANNOVAR and MAF files."""

import re
from enum import IntEnum
from functools import lru_cache

from traitnet._core.errors import InputError


class Consequence(IntEnum):
    SILENT = 0
    UNSPECIFIED = 1  # in a gene, and no more is known
    MISSENSE = 2
    LOSS = 3

    @property
    def label(self) -> str:
        return ("silent", "unspecified", "missense", "loss of function")[self]


# Matched against a term in lower case, without punctuation or a final "variant".
_TERMS = {
    Consequence.LOSS: re.compile(
        r"p?lof|ptv|high|lossoffunction|(?:protein)?truncating|nonsense(?:mutation)?|frameshift\w*"
        r"|stopgain(?:ed|snv)?|startlos[st]|translationstartsite|splic(?:e|ing)|(?:essential)?"
        r"splice(?:site)?(?:acceptor|donor)?|transcriptablation|exon(?:loss|deleted)|lossofexon"
        r"|featureablation|chromosomenumbervariation|(?:bidirectional)?genefusion"
    ),
    Consequence.MISSENSE: re.compile(
        r"moderate|(?:damaging|deleterious)?missense\w*|nonsynonymous\w*|nonframeshift\w*"
        r"|(?:conservative|disruptive)?inframe\w*|proteinaltering|stoplos[st](?:snv)?"
        r"|nonstop(?:mutation)?|initiatorcodon|startgain|rareaminoacid|codon(?:change|insertion|deletion)\w*"
        r"|transcriptamplification|feature(?:elongation|truncation)|proteinproteincontact"
        r"|structuralinteraction|denovostart\w+|startcodon(?:snp|ins|del)|stopcodon(?:ins|del)"
        r"|(?:(?:internal)?tandem)?duplication|itd|inversion|rearrangedatdnalevel"
    ),
    Consequence.UNSPECIFIED: re.compile(
        r"|na|nan|none|unknown|unspecified|exonic|coding(?:sequence)?"
    ),
    # No open-ended patterns here: a term that is wrongly taken for silent hides its gene.
    Consequence.SILENT: re.compile(
        r"low|modifier|silent|synonymous(?:snv|coding|start|stop)?|intron(?:ic)?|[35]flank|igr"
        r"|(?:[35](?:prime)?|(?:three|five)prime)?utr|utr[35](?:prime|deleted)?"
        r"|[35]primeutr(?:truncation|exon|intron|prematurestartcodongain)"
        r"|(?:l?i?nc|(?:mature)?mi|sno?|[rt])?rna|ncrna(?:exonic|intronic|splicing|utr[35])"
        r"|(?:nc|noncoding)(?:transcript)?(?:exon|intron)?|(?:up|down)stream(?:gene|transcript)?"
        r"|(?:conserved)?(?:intergenic(?:region)?|intron)|(?:intergenic|intron)conserved|intragenic"
        r"|(?:stop|start)retained|splice(?:site)?region|splicedonor(?:5thbase|region)"
        r"|splicepolypyrimidinetract|splice(?:site)?branch(?:u12)?|incompleteterminalcodon"
        r"|(?:nmd|coding)?transcript|regulatory(?:region(?:ablation|amplification)?)?"
        r"|tfbindingsite|tfbs(?:ablation|amplification)?|sequence(?:feature)?|gene|exon(?:region)?"
        r"|targetedregion|custom|startgained|motif(?:deleted)?|nextprot|chromosome|featurefusion"
        r"|noncanonicalstartcodon"
    ),
}
_NON_CODING = {"noncodingtranscript", "nctranscript", "noncodingtranscriptexon", "noncodingexon"}
_SAME_PROTEIN = re.compile("synonymous|retained|incomplete")
_RESIZED = {"featuretruncation", "featureelongation"}


@lru_cache(maxsize=4096)
def effect_of(consequence: str) -> Consequence:
    """The most severe of the terms. An unknown one is an error, as a guess could hide a gene."""
    effects = {}
    for term in re.split(r"[&,;+|]|\\x3b", consequence):
        key = re.sub(r"[\W_]+", "", term).lower().removesuffix("variant")
        known = (effect for effect, words in _TERMS.items() if words.fullmatch(key))
        if (effect := next(known, None)) is None:
            raise InputError(
                f"The consequence {term.strip()[:60]!r} is not known. Use Sequence Ontology terms "
                "such as stop_gained, missense_variant and synonymous_variant."
            )
        effects[key] = effect
    # Some terms say where the others apply: a lost exon may be a UTR, a splice site non-coding.
    if not _NON_CODING.isdisjoint(effects):
        effects = {key: x for key, x in effects.items() if not key.startswith("splice")}
    if any(key.endswith("utrtruncation") for key in effects) and "exonloss" in effects:
        effects["exonloss"] = Consequence.MISSENSE
    if Consequence.SILENT in effects.values() and "codingsequence" not in effects:
        effects = {key: x for key, x in effects.items() if key not in _RESIZED}
    # Coding bases are changed too, although the terms say only what lies beside them.
    if "codingsequence" in effects and not any(map(_SAME_PROTEIN.search, effects)):
        return max(effects.values())
    specific = [effect for effect in effects.values() if effect != Consequence.UNSPECIFIED]
    return max(specific, default=Consequence.UNSPECIFIED)
