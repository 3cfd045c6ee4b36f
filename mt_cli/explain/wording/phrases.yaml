# Each entry: [English, Chinese], with fields for str.format.
shape:
  - Width {config.width}, with {config.heads} heads. The encoder's depth is {config.encoder_layers}, and the decoder's {config.decoder_layers}.
  - 模型宽度 {config.width}，{config.heads} 个注意力头，编码器 {config.encoder_layers} 层，解码器 {config.decoder_layers} 层。
untrained:
  - "This model is untrained: the shapes and formulas are right, but its weights are random."
  - 此模型未经训练：形状和公式是对的，但权重是随机的。
teacher_forced:
  - The decoder is fed your translation. The search and any warnings are about the model's own, “{text}”.
  - 输入解码器的是你给出的译文。束搜索和各条警告，说的都是模型自己的译文“{text}”。
exact_match:
  - The translation memory has “{match.source}” ({match.origin}), so mt translate gives “{text}” and does not run the model. What follows is what the model would write by itself.
  - 翻译记忆库中已有“{match.source}”（{match.origin}），所以 mt translate 不运行模型，直接给出“{text}”。下面是模型自己会怎么译。

# What is wrong with a hypothesis
misplaced: ["placeholder missing or misplaced: {spans}", "占位符缺失或错位：{spans}"]
lost: ["lost: {literals}", "丢失：{literals}"]
lost_pairs: [lost a pair of quotation marks or brackets, 丢失了成对的引号或括号]
empty: [it has no text, 没有文字]

# Why one won
won_alone:
  - The search kept only one hypothesis, so there was nothing to choose from.
  - 搜索只保留了一条候选，无需挑选。
won_by_score:
  - Hypothesis {winner} wins on its score alone, as decoding.rerank is off.
  - decoding.rerank 已关闭，只看得分，所以选第 {winner} 条。
won_by_both:
  - Hypothesis 1 wins. It has the best score and the highest expected chrF.
  - 选第 1 条：它的得分和期望 chrF 都是最高的。
won_by_chrf:
  - Hypothesis {winner} wins, though hypothesis 1 has a better score. It agrees most with the others, with an expected chrF of {chrf:.2f} against {rival:.2f}.
  - 第 1 条得分更高，但选的是第 {winner} 条：它与其他候选最一致，期望 chrF 为 {chrf:.2f}，第 1 条为 {rival:.2f}。
won_by_checks:
  - Hypothesis {favourite} has the highest expected chrF, but fails a check ({faults}). Hypothesis {winner} wins, as it has the best score of those with the fewest faults.
  - 第 {favourite} 条的期望 chrF 最高，但没有通过检查（{faults}）。在问题最少的候选中，第 {winner} 条得分最高，所以选它。
near_match:
  - The translation memory has a {match.similarity:.0%} match ({match.origin}), “{match.source}” → “{match.text}”. Edits of it compete with the hypotheses. Of those with the fewest faults, the one most like both the match and the hypotheses wins.
  - 翻译记忆库中有相似度 {match.similarity:.0%} 的句子（{match.origin}）：“{match.source}” → “{match.text}”。由它改写出的译文与各条候选一起比较，在问题最少的当中，选与它和各条候选都最接近的。
won_by_match:
  - That is hypothesis {winner}.
  - 结果是第 {winner} 条。
won_by_edit:
  - That is an edit of the match, and none of the hypotheses. The model's numbers are shown for hypothesis 1.
  - 结果是由相似句改写的译文，不是任何一条候选。本页的模型数值取自第 1 条。
none_won:
  - No hypothesis has any text, so the source is kept. The model's numbers are shown for hypothesis 1.
  - 所有候选都没有文字，因此保留原文。本页的模型数值取自第 1 条。

# What the pipeline did next
retried:
  - Every hypothesis of the search with a beam of {beam} lost or misplaced something, so it was run again with a beam of {wider}.
  - 束宽为 {beam} 时，每条候选都有内容丢失或错位，于是改用束宽 {wider} 重新搜索。
no_better:
  - The wider search found nothing better than the one before it.
  - 加宽后的搜索没有找到比上一次更好的候选。
masked:
  - The best hypothesis still lost {literals}, so the sentence was translated again with placeholders for what was lost.
  - 最好的候选也丢失了 {literals}，于是把丢失的内容换成占位符，重新翻译。
masked_pairs:
  - The best hypothesis lost quotation marks or brackets, so the sentence was translated again with placeholders for them.
  - 最好的候选也丢失了引号或括号，于是把它们换成占位符，重新翻译。
split:
  - No hypothesis had every placeholder in its place. So the words inside each pair of marks were translated by themselves, and then the sentence around them.
  - 没有一条候选把占位符全部放对，于是先单独翻译每对标记里面的内容，再翻译外面的句子。
respelled:
  - The model miscopied a number or a name, which was corrected from the source.
  - 模型抄错了数字或名称，已按原文改正。
undoubled:
  - A doubled word was written once.
  - 重复的词语已去掉一个。
placed:
  - The model gave no proper place to {spans}, so a rule chose one.
  - 模型没有放对 {spans}，改由规则放入。
filled:
  - With its placeholders filled in, it reads “{text}”.
  - 把占位符换回原来的内容，得到“{text}”。
tidied:
  - After the rules for spaces and punctuation, it reads “{text}”.
  - 整理空格和标点后，得到“{text}”。
