# The Chinese for each message of translate/checks.py.
loop: 译文出现重复，或者停不下来
too_short: 译文比原文短得多
untranslated: 有内容没有翻译
doubled: 有词语重复了
numbers: 数字可能有变：{}
not_copied: 译文中缺少：{}
dropped_words: 这些词可能漏译了：{}
placement: 模型没有放对 {}，现在的位置是按规则定的，请核对
unknown_words: 模型没有见过这些词：{}
invalid_text: 已略去不是有效文本的字节
wrong_language: 原文不是此模型的源语言，已原样保留
breaks_markup: 翻译会破坏标记，因此保留了原文
unedited_match: 译文沿用了记忆库中的相似句，但两句原文在这些词上不同：{}
