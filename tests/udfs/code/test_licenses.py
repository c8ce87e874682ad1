import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.licenses import canonicalize_license_expression

from tests.repositories import APACHE, BSD, MIT
from udfs.code.documents import describe_file
from udfs.code.licenses import expression_of, license_in
from udfs.code.notices import Notices
from udfs.records.records import Record

DEBIAN = f"""Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/

Files: *
License: Mill

Files: mill/stones/* mill/sail?.py
 mill/[odd].py
License: GPL-2+ or Expat

Files: mill/stones/own.py
License: house rules
 Ask first.

License: Mill
 {BSD}"""


def license_of(path, text="x = 1\n", notices=None):
    texts = {name: (lambda content=content: content) for name, content in (notices or {}).items()}
    return describe_file(Record(1, text=text), "mill", path, Notices(texts)).meta["license"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MIT, "MIT"),
        (MIT + "The Software shall be used for Good, not Evil.", "JSON"),
        (APACHE + "The Commons Clause applies.", "Apache-2.0 AND LicenseRef-Commons-Clause"),
        (APACHE + "Bundled code:\n" + MIT, "Apache-2.0"),
        (BSD, "BSD-2-Clause"),
        (BSD + "No name may endorse or promote anything.", "BSD-3-Clause"),
        ("GNU GENERAL PUBLIC LICENSE\nVersion 3, 29 June 2007", "GPL-3.0-only"),
        ("under the GNU Lesser General Public License, version 2.1 or any later version", "LGPL-2.1-or-later"),
        ("under version 2 of the GNU General Public License", "GPL-2.0-only"),
        ("License: AGPLv3", "AGPL-3.0-only"),
        ("Released under the GPL.", "GPL-1.0-or-later"),
        ("It is not under the GPL. Mozilla Public License, v. 2.0", "MPL-2.0"),
        ("Licensed under the Apache License, Version 2.0, or the MIT license", "Apache-2.0 OR MIT"),
        ("Attribution-NonCommercial-ShareAlike 4.0 International", "CC-BY-NC-SA-4.0"),
        ("Use is governed by a BSD-style license in the LICENSE file.", None),
        ("Submit licenses to the office.", None),
    ],
)
def test_a_text_names_its_license(text, expected):
    assert license_in(text) == license_in(text.replace("\n", "\r\n * ").upper()) == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("mit", "MIT"),
        ("GPL-2.0+", "GPL-2.0-or-later"),
        ("LGPL-3", "LGPL-3.0-only"),
        ("MIT/Apache-2.0", "MIT OR Apache-2.0"),
        ("(mit or isc) and Zlib", "(MIT OR ISC) AND Zlib"),
        ("Apache License 2.0", "Apache-2.0"),
        ("UNLICENSED", "LicenseRef-proprietary"),
        ("BSD", None),
        ("SEE LICENSE IN terms.txt", None),
    ],
)
def test_names_become_spdx(written, expected):
    assert expression_of(written) == expected


def test_a_tag_comes_before_a_header_and_a_header_before_a_file():
    notices, header = {"LICENSE": APACHE}, "".join(f"# {line}\n" for line in MIT.splitlines())
    assert (
        license_of("a.c", "/* SPDX-License-Identifier: GPL-2.0 OR ISC */\n" + header, notices) == "GPL-2.0-only OR ISC"
    )
    assert license_of("a.py", "#!/bin/python\n" + header + "x = 1\n", notices) == "MIT"
    assert license_of("a.py", notices=notices) == "Apache-2.0"
    assert license_of("a.py") is None


def test_code_that_speaks_of_licenses_is_not_under_them():
    text = 'tags = [\n    "SPDX-License-Identifier: ISC",\n]\n# The MIT License is the commonest.\n'
    assert license_of("a.py", text, {"COPYING": APACHE}) == "Apache-2.0"


@pytest.mark.parametrize(
    ("notices", "expected"),
    [
        ({"LICENSE": APACHE, "lib/LICENCE.md": MIT, "library/LICENSE": BSD}, "MIT"),
        ({"LICENSE": APACHE, "lib/LICENSE": "Ask me first."}, "LicenseRef-unknown"),
        ({"LICENSE-MIT": MIT, "LICENSE-APACHE": APACHE}, "Apache-2.0 AND MIT"),
        ({"LICENSE-MIT": MIT, "Cargo.toml": '[package]\nlicense = "MIT OR Apache-2.0"'}, "MIT OR Apache-2.0"),
        ({"COPYING": "GNU GPL version 3", "COPYING.LESSER": "GNU LGPL version 3"}, "LGPL-3.0-only"),
        ({"package.json": '{"licenses": [{"type": "MIT"}, {"type": "ISC"}]}'}, "MIT OR ISC"),
        ({"pyproject.toml": '[project]\nlicense = {text = "BSD"}', "LICENSE": BSD}, "BSD-2-Clause"),
        ({"pyproject.toml": '[project]\nclassifiers = [\n  "License :: OSI Approved :: MIT License",\n]'}, "MIT"),
        ({"setup.cfg": "[metadata]\nlicense = ISC\n"}, "ISC"),
        ({"LICENSE": MIT, "lib/package.json": "[{", "lib/pyproject.toml": "project = 3"}, "MIT"),
        ({"lib/license.py": MIT, "lib/check-license": MIT}, None),
        ({"MIT-LICENSE.txt": MIT, "lib/license.rst": ".. include:: ../LICENSE"}, "MIT"),
    ],
)
def test_the_nearest_notice_holds(notices, expected):
    assert license_of("lib/deep/a.py", notices=notices) == expected


@pytest.mark.parametrize(("notice", "start"), [("debian/copyright", ""), ("usr/share/doc/mill/copyright", "usr/lib/")])
def test_debian_lists_name_each_file(notice, start):
    expected = {
        "mill/wheel.py": "BSD-2-Clause",
        "mill/stones/a/b.py": "GPL-2.0-or-later OR MIT",
        "mill/sails.py": "GPL-2.0-or-later OR MIT",
        "mill/[odd].py": "GPL-2.0-or-later OR MIT",
        "mill/stones/own.py": "LicenseRef-house-rules",
        "windmill/sails.py": "BSD-2-Clause",
    }
    notices = {notice: DEBIAN, f"{start}mill/stones/LICENSE": APACHE}
    assert {path: license_of(start + path, notices=notices) for path in expected} == expected


PIECES = [
    "License: ",
    "Files: *",
    "\n",
    " ",
    "(",
    ")",
    " or ",
    " and ",
    "GPL-2",
    "+",
    "mit",
    "WITH",
    "é",
    '"',
    "{",
    "/",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_notice_gives_a_valid_expression_or_none(text):
    for name in ("LICENSE", "debian/copyright", "package.json", "pyproject.toml", "PKG-INFO"):
        for found in license_of("a.py", notices={name: text}), license_of("a.py", f"# SPDX-License-Identifier: {text}"):
            assert found is None or canonicalize_license_expression(found) == found
