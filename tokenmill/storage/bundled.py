"""Where the files that come with Tokenmill lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "conf" / "spark" / "common.conf").exists() else _PACKAGE / "_bundled"

CONF = _ROOT / "conf"
EXAMPLES = _ROOT / "examples"
