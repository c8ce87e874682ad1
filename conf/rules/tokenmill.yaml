# Menus and boilerplate are trimmed first, and the rules judge what is left.
# Each bound spares about 99% of edited prose, or more: python -m benchmarks.bounds
en:
  trim_menus: true
  trim_boilerplate: [
    all rights reserved, "©", powered by, terms of use, terms of service, privacy policy, cookie policy, uses cookies, use cookies,
    skip to content, skip to main content, enable javascript, share this, share on facebook, subscribe to our newsletter,
    sign up for our newsletter, leave a reply, your email address will not be published,
  ]
  tokenmill_min_prose_chars: 200
  basic_min_punctuation: 0.008
  basic_max_duplicate_lines: 0.4
  gopher_max_duplicate_line_chars: 0.25
  gopher_max_top_2gram_chars: 0.16
  gopher_max_top_4gram_chars: 0.18
  gopher_max_duplicate_5gram_chars: 0.35
  gopher_max_duplicate_10gram_chars: 0.25
  gopher_min_word_length: 3
  gopher_max_word_length: 10
  gopher_min_alphabetic_words: 0.6
  gopher_min_stop_words: 2
  stop_words: [the, be, to, of, and, that, have, with, is, in, a, for]
  tokenmill_min_prose: 0.3
zh:
  segmenter: jieba
  trim_menus: true
  trim_boilerplate: [
    版权所有, 版權所有, all rights reserved, "©", powered by, icp备, icp证, 公网安备, 设为首页, 設為首頁, 加入收藏, 友情链接, 友情連結,
    免责声明, 免責聲明, 上一篇, 下一篇, 当前位置, 當前位置, 您的位置, 分享到, 扫一扫, 返回顶部, 关闭窗口, 打印本页, 技术支持：, 隱私權政策,
    本站, 本网站, 本網站, 版权归, 版權歸,
  ]
  tokenmill_min_prose_chars: 100
  basic_min_punctuation: 0.02
  basic_max_duplicate_lines: 0.35
  gopher_max_duplicate_line_chars: 0.22
  gopher_max_top_2gram_chars: 0.18
  gopher_max_top_4gram_chars: 0.27
  gopher_max_duplicate_5gram_chars: 0.41
  gopher_max_duplicate_10gram_chars: 0.29
  gopher_min_alphabetic_words: 0.4
  tokenmill_min_prose: 0.3
# Nothing here counts words, and not every script has the punctuation or the small letters that tell prose from a menu.
other:
  basic_min_chars: 200
  basic_max_duplicate_lines: 0.5
