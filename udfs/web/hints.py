"""Words by which pages commonly name their parts. The model learns what each group is worth; none names a site."""

from udfs.web.phrases import Phrases

# Sought in `class`, `id`, `role` and `itemprop`.
_NAMES = {
    "body": (
        "articlebody article_body article__body article_content articlecontent article__content article_text "
        "entry_content entry__content entry_body post_content postcontent post__content post_body postbody post_text "
        "story_body story_content storybody rich_text richtext markdown _prose_ wysiwyg body_text body_copy "
        "news_content blog_content zhengwen"
    ),
    "content": "content _cont_ _con_",
    "article": "article story _entry hentry _blog _news _art_",
    "post": "_post_ _message _msg _thread _topic _answer _question _cooked",
    "main": "_main primary",
    "text": "_text_ _txt _body paragraph _copy_ _detail",
    "comment": "comment disqus _repl _respond _discuss _cmt",
    "review": "review testimonial rating _stars",
    "navigation": "_nav navbar navigation menu _toolbar topbar _tabs_ dropdown",
    "trail": "crumb pagination _pager _paging _prev_ _previous _next_ _skip _toc_ of_contents",
    "side": "sidebar _side_ _aside _rail complementary secondary _right_",
    "widget": "widget _module",
    "footer": "footer _foot_ contentinfo copyright colophon _bottom",
    "header": "header _head_ masthead _banner _top_",
    "title": "title headline heading",
    "lead": "_lead _intro _summary excerpt standfirst subtitle subhead _dek_ _deck_ abstract _hero",
    "related": "related recommend popular trending _more_ _similar _latest _recent teaser _hot upsell _also _rank",
    "share": "share sharing social follow _like facebook twitter",
    "advert": "_ad_ _ads advert sponsor promo _cta_ _dfp affiliate",
    "signup": "newsletter subscri signup sign_up login register paywall _search _form_ contact",
    "overlay": "cookie consent gdpr modal popup _dialog overlay _tooltip drawer lightbox _alert _notice",
    "byline": "author byline _bio_ profile avatar _user signature",
    "meta": "_meta _date _time publish _info_ _source _stats _count",
    "tags": "_tags _tag_list _categories _keyword _label _badge",
    "caption": "caption _credit",
    "media": "_image _img _photo gallery _video _player _figure _media _thumb",
    "slides": "carousel _slide swiper _slick",
    "card": "_card _item _tile _grid _list",
    "product": "product _price _cart_ _shop",
    "description": "_desc _spec _feature _faq accordion _overview",
    "button": "_btn button _action _control _filter _sort",
    "quote": "quote _tweet _embed",
    "note": "footnote _reference disclaimer disclosure _note_ _legal",
    "hidden": "_hidden _hide_ _d_none _collapse _mobile noprint no_print nocontent",
    "unseen": "_sr_only visually_hidden visuallyhidden screen_reader screenreader _headerlink _editsection",
    "line_numbers": "lineno linenum line_number _gutter _lnt_ _ln_",
    "code": "syntaxhighlighter codeblock code_block _highlight_ _hljs prettyprint _language_ sourcecode",
}
# Sought in the text itself.
_WORDS = {
    "legal": "© copyright rights_reserved privacy terms_of cookie disclaimer 版权 版權 转载 轉載 声明 聲明 备案 隐私",
    "signup": "subscribe newsletter sign_up sign_in log_in _login register your_email your_inbox 登录 登入 注册 订阅",
    "share": "_share_ facebook twitter pinterest linkedin whatsapp follow_us 分享 微信 微博 扫码 二维码 收藏 关注",
    "more": (
        "_related read_more read_also also_read see_also also_like more_from learn_more click_here recommended "
        "_popular _trending _latest _previous read_next 相关 相關 推荐 推薦 更多 上一 下一 热门 点击 延伸"
    ),
    "comment": "_comment _reply _replies 评论 回复 回覆 留言 发表",
    "credit": (
        "_posted _published _updated _written_by _author _ago_ min_read _tags_ _photo _image_ _source_ _credit "
        "编辑 編輯 来源 來源 作者 责编 原标题"
    ),
    "advert": "advertis sponsored affiliate javascript _browser _loading _cart_ 广告 廣告 加载",
    "reader": "_you_ _your_ _our_ _us_ 您",
}

NAME_GROUPS, WORD_GROUPS = tuple(_NAMES), tuple(_WORDS)
NAMES, WORDS = Phrases(_NAMES.values()), Phrases(_WORDS.values())
UNSEEN, LINE_NUMBERS, CODE = (1 << NAME_GROUPS.index(name) for name in ("unseen", "line_numbers", "code"))

ELLIPSIS = Phrases(["... …"])
# Sought in `og:type` and the types of schema.org.
GENRE_GROUPS = (
    "article posting", "newsarticle", "product offer", "forum qapage discussion", "website",
    "faq service collection itemlist",
)  # fmt: skip
GENRES = Phrases(GENRE_GROUPS)

STYLES = Phrases(
    ["display_none display__none visibility_hidden visibility__hidden", "white_space_pre white_space__pre"]
)
NOT_SHOWN, KEEPS_SPACES = 1, 2
