"""One scheme for the labels of every language identifier: ISO 639-1 where there is a code, else ISO 639-3."""

import functools
import re
from typing import NamedTuple

UNDETERMINED = "und"
NO_LANGUAGE = "zxx"
SINITIC = frozenset({"zh", "yue", "wuu", "lzh", "hak", "nan", "gan", "hsn", "cdo"})

_ISO_639 = """
aar:aa abk:ab afr:af aka:ak amh:am ara:ar arg:an asm:as ava:av ave:ae aym:ay aze:az bak:ba bam:bm bel:be ben:bn
bis:bi bod:bo bos:bs bre:br bul:bg cat:ca ces:cs cha:ch che:ce chu:cu chv:cv cor:kw cos:co cre:cr cym:cy dan:da
deu:de div:dv dzo:dz ell:el eng:en epo:eo est:et eus:eu ewe:ee fao:fo fas:fa fij:fj fin:fi fra:fr fry:fy ful:ff
gla:gd gle:ga glg:gl glv:gv grn:gn guj:gu hat:ht hau:ha hbs:sh heb:he her:hz hin:hi hmo:ho hrv:hr hun:hu hye:hy
ibo:ig ido:io iii:ii iku:iu ile:ie ina:ia ind:id ipk:ik isl:is ita:it jav:jv jpn:ja kal:kl kan:kn kas:ks kat:ka
kau:kr kaz:kk khm:km kik:ki kin:rw kir:ky kom:kv kon:kg kor:ko kua:kj kur:ku lao:lo lat:la lav:lv lim:li lin:ln
lit:lt ltz:lb lub:lu lug:lg mah:mh mal:ml mar:mr mkd:mk mlg:mg mlt:mt mon:mn mri:mi msa:ms mya:my nau:na nav:nv
nbl:nr nde:nd ndo:ng nep:ne nld:nl nno:nn nor:no nya:ny oci:oc oji:oj ori:or orm:om oss:os pan:pa pli:pi pol:pl
por:pt pus:ps que:qu roh:rm ron:ro run:rn rus:ru sag:sg san:sa sin:si slk:sk slv:sl sme:se smo:sm sna:sn snd:sd
som:so sot:st spa:es sqi:sq srd:sc srp:sr ssw:ss sun:su swa:sw swe:sv tah:ty tam:ta tat:tt tel:te tgk:tg tgl:tl
tha:th tir:ti ton:to tsn:tn tso:ts tuk:tk tur:tr twi:tw uig:ug ukr:uk urd:ur uzb:uz ven:ve vie:vi vol:vo wln:wa
wol:wo xho:xh yid:yi yor:yo zha:za zho:zh zul:zu
"""
# NLLB and GlotLID name the standard variety where other models name its macrolanguage.
_STANDARD_VARIETIES = """
als:sq arb:ar ayr:ay azj:az cmn:zh ekk:et fil:tl fuv:ff gaz:om gug:gn khk:mn kmr:ku knc:kr kng:kg kpv:kv lvs:lv
nob:no npi:ne ory:or pbt:ps pes:fa plt:mg prs:fa quy:qu swh:sw uzn:uz ydd:yi zsm:ms
"""
_SHORT = dict(pair.split(":") for pair in (_ISO_639 + _STANDARD_VARIETIES).split())
# Labels without a script are Wikipedia's or CLD2's, some of which are retired or mean something else in ISO 639.
_BARE = {"als": "gsw", "bh": "bho", "eml": "egl", "iw": "he", "jw": "jv", "nb": "no"}
_BARE |= dict.fromkeys(["un", "xx", "xxx", "zzp"], UNDETERMINED)

_WRITTEN_IN = {
    "Arab": "ar arz az azb ckb fa ha kk ks ku ky lrc ms mzn pa pnb ps sd ug ur uz",
    "Armn": "hy",
    "Beng": "as bn bpy",
    "Cans": "cr iu oj",
    "Cyrl": "ab av az ba be bg bs bxr ce cu cv kk krc ku kv ky lez mhr mk mn mrj myv os ru rue sah sh sr tg tk tt "
    "tyv uk uz xal",
    "Deva": "bho dty gom hi ks mai mr ne new pi sa sd",
    "Ethi": "am ti",
    "Geor": "ka xmf",
    "Grek": "el",
    "Gujr": "gu",
    "Guru": "pa",
    "Hani": " ".join(SINITIC),
    "Hebr": "he yi",
    "Jpan": "ja",
    "Khmr": "km",
    "Knda": "kn",
    "Kore": "ko",
    "Laoo": "lo",
    "Mlym": "ml",
    "Mong": "mn",
    "Mymr": "my",
    "Orya": "or",
    "Sinh": "si",
    "Taml": "ta",
    "Telu": "te",
    "Thaa": "dv",
    "Thai": "th",
    "Tibt": "bo dz",
    "Yiii": "ii",
}
_ALSO_LATIN = "az bs cr gom ha iu kk ku ms nan oj pi sh sr tk tt uz"
_SCRIPT_FAMILIES = {"Hans": "Hani", "Hant": "Hani", "Hang": "Kore", "Hira": "Jpan", "Kana": "Jpan", "Aran": "Arab"}
_LABEL = re.compile(r"(?:__label__)?([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_][a-z]{2})?", re.IGNORECASE)


class Label(NamedTuple):
    language: str
    scripts: frozenset[str]  # those that a text with this label may be in; empty if that is not known

    def fits(self, script: str) -> bool:
        return not self.scripts or _SCRIPT_FAMILIES.get(script, script) in self.scripts


def _scripts_of(language: str) -> frozenset[str]:
    scripts = {script for script, languages in _WRITTEN_IN.items() if language in languages.split()}
    is_latin = language in _ALSO_LATIN.split() or (not scripts and language in _SHORT.values())
    return frozenset(scripts | {"Latn"} if is_latin else scripts)


@functools.cache
def read_label(label: str) -> Label:
    """Of `en`, `zh-Hant`, `pt_BR` or `__label__cmn_Hani`. Any other form is undetermined."""
    if not (parts := _LABEL.fullmatch(label)):
        return Label(UNDETERMINED, frozenset())
    code = parts[1].lower()
    if parts[2]:
        script = parts[2].title()
        language = UNDETERMINED if code in ("xx", NO_LANGUAGE) else _SHORT.get(code) or _BARE.get(code, code)
        return Label(language, frozenset({_SCRIPT_FAMILIES.get(script, script)}))
    language = _BARE.get(code) or _SHORT.get(code, code)
    return Label(language, _scripts_of(language))


def names_languages(labels: list[str]) -> bool:
    """A quality classifier's `hq` and `cc` look like codes too, but are not known ones."""
    return 2 * sum(bool(read_label(label).scripts) for label in labels) > len(labels)
