import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.readings import rows_of
from udfs.licensing.policy import LicensePolicy, opt_out
from udfs.licensing.takedown import Takedown
from udfs.records.lists import lines_of

MANY = " AND ".join(["(MIT OR ISC)", *(f"LicenseRef-{number}" for number in range(40)), "GPL-2.0-only"])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"license": "mit"}, "MIT"),
        ({"Licence": "CC BY-SA 4.0"}, "CC-BY-SA-4.0"),
        ({"metadata": {"license": "http://creativecommons.org/licenses/by-nc/4.0/"}}, "CC-BY-NC-4.0"),
        ({"license": "cc-by-nc"}, "CC-BY-NC"),
        ({"license": "Public Domain"}, "LicenseRef-public-domain"),
        ({"licenses": ["MIT", "apache-2.0"]}, "Apache-2.0 AND MIT"),
        ({"license": "Apache-2.0, cc-by-nc-4.0"}, "Apache-2.0 AND CC-BY-NC-4.0"),
        ({"license": "Apache License, Version 2.0"}, "Apache-2.0"),
        ({"license": "CC-BY AND GPL-3.0-only"}, "CC-BY AND GPL-3.0-only"),
        ({"license": MANY}, MANY),
        ({"license": "All rights reserved"}, "LicenseRef-unknown"),
        ({"license": "unknown"}, "ODC-By-1.0"),
        ({}, "ODC-By-1.0"),
    ],
)
def test_a_documents_own_licence_comes_before_its_sources(fields, expected):
    assert rows_of("a.jsonl", json.dumps({"text": "a"} | fields), license="ODC-By-1.0")[0]["license"] == expected


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        *((each, None) for each in ("MIT", "CC-BY-4.0", "CC-BY", "BSD-3-Clause", "Apache-2.0 WITH LLVM-exception")),
        *((each, None) for each in ("GPL-3.0-only OR MIT", "MIT AND (GPL-2.0-only OR Apache-2.0)")),
        *((each, "license_not_allowed") for each in ("MIT-0", "CC-BY-NC-4.0", "LGPL-2.1-only", "LicenseRef-unknown")),
        *((each, "license_denied") for each in ("GPL-3.0-or-later", "MIT AND GPL-2.0-only", "BSD-4-Clause")),
        (None, "license_missing"),
    ],
)
def test_lists_of_licences(expression, reason):
    policy = LicensePolicy(["mit", "CC-BY", "BSD-*", "Apache 2.0"], ["GPL", "BSD-4-Clause"], drop_unlicensed=True)
    assert policy.drop_reason(expression) == reason


@given(
    st.recursive(
        st.sampled_from(["MIT", "ISC"]),
        lambda inner: (
            st.builds("{} {} {}".format, inner, st.sampled_from(["AND", "OR"]), inner) | inner.map("({})".format)
        ),
    )
)
def test_expressions_are_read_as_python_reads_them(expression):
    passes = eval(expression.lower(), {"mit": True, "isc": False})
    assert (LicensePolicy([], ["ISC"], drop_unlicensed=False).drop_reason(expression) is None) == passes


@pytest.mark.parametrize("entry", ["Apach-2.0", "permissive", "MIT OR ISC", "MIT, ISC", ""])
def test_an_entry_that_names_no_one_licence_is_refused(entry):
    with pytest.raises(ValueError, match="is not one SPDX id"):
        LicensePolicy([], [entry], drop_unlicensed=False)


@pytest.mark.parametrize(
    ("robots", "tdm", "reason"),
    [
        ('["noai","noimageai"]', None, "opt_out_robots"),
        ("index, GPTBot: noindex", None, "opt_out_robots"),
        ('["noindex","googlebot:none","noimageai","ccbot:nofollow"]', "false", None),
        (None, "true", "opt_out_tdm"),
    ],
)
def test_opt_out_signals(robots, tdm, reason):
    assert opt_out(robots, tdm) == reason


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_takedown_list_as_people_save_it(tmp_path, encoding):
    lines = [
        "URL",
        "# 这些是权利人要求删除的内容",
        "",
        '"https://www.example.org/新闻/1";',
        "spam.example  # asked twice",
    ]
    (tmp_path / "list.txt").write_text("\r\n".join([*lines, "AB" * 16, "news:1", "owner/name", "1"]), encoding)
    takedown = Takedown(lines_of(tmp_path / "list.txt"))

    def naming(id="0", source="web", source_id=None, repository=None, url=None):
        return takedown.lines_naming(id, source, source_id, "a.jsonl#1", repository, url)

    assert naming(url="http://example.org/%E6%96%B0%E9%97%BB/1?page=2") == [4]
    assert naming(url="https://blog.spam.example/a") == [5]
    assert naming(id="ab" * 16) == [6]
    assert naming(source="news", source_id="1") == [7, 9]
    assert naming(repository="Owner/Name") == [8]
    assert naming(url="http://example.org/新闻/12") == naming(url="http://10.0.0.1/") == []
