import pytest

from udfs.text.urls import UrlList, canonical_url


def test_spellings_of_one_address_agree():
    same = ["https://www.Example.org/a/?b=1#top", "http://example.org:80/a?b=1", "example.org/a?b=1"]
    assert set(map(canonical_url, same)) == {"example.org/a?b=1"}
    assert canonical_url("http://example.org/A") != canonical_url("http://example.org/a")
    assert canonical_url("http://[broken") == "http://[broken"


@pytest.mark.parametrize(
    ("url", "is_listed"),
    [
        ("https://spam.example/x", True),
        ("https://a.b.SPAM.example:8080", True),
        ("https://notspam.example/", False),
        ("https://good.example/?from=spam.example", False),
        ("https://spam.example@good.example/", False),
        ("https://good.example/ads/1", True),
        ("https://good.example/adsorption", False),
        ("https://xn--fsqu00a.example/", True),
    ],
)
def test_a_list_covers_subdomains_and_whole_path_segments(url, is_listed):
    entries = ["# a comment", "", "spam.example\r\n", "http://good.example/ads/", "*.例子.example"]
    assert bool(UrlList(entries).match(url)) == is_listed
